"""The `afterstates` observation: a row of hand-made features for the well that a placement leaves.

A row begins with categories, for a network to embed, and ends with the numbers of `NUMBERS`.
Each column has three categories:

    its *rim*     the four cells above its top, in both of its neighbours: a T's slot shows here
    its top       its height, and how deep its highest hole lies
    its gaps      how many cells are missing in the two rows above its top
"""

from typing import NamedTuple

import numpy as np

from ...core.rules import Record
from ...jit.compiled import inline, jitable
from ...jit.primitives import bit_length, count_bits, lowest_bit, stack_array
from ..tetris.features import (
    COLUMN_TRANSITIONS,
    HOLE_DEPTH,
    HOLES,
    ROW_TRANSITIONS,
    span_features,
    unpack,
)
from ..tetris.pieces import NUM_PIECES
from .srs import HEIGHT, I_PIECE, T_PIECE, VISIBLE_ROWS, WIDTH
from .well import NO_PIECE, QUEUE_LENGTH, end_of, lines_to_rise

NUMBERS = (
    "attack",
    "lines cleared for little attack",
    "ends the game",
    "height",
    "height past the middle",
    "holes",
    "cells over holes",
    "rows with holes",
    "row transitions",
    "column transitions",
    "bumpiness",
    "squared bumpiness",
    "rows ready for an I",
    "rows ready for a T-spin",
    "back-to-back",
    "holds a T",
)
MOVE_NUMBERS = 2  # the first describe the placement; the rest, the well that it leaves

_TOPS, _HOLE_DEPTHS, _GAPS = VISIBLE_ROWS + 2, 6, 6
_WAITS, _COMBOS, _INCOMING = 10, 8, 13
CATEGORIES = (
    *(256, _TOPS * _HOLE_DEPTHS, _GAPS**2) * WIDTH,
    2 * (NUM_PIECES + 1),  # the hold, and back-to-back
    *(_WAITS, _WAITS),  # the pieces until a T, and until an I
    _COMBOS,
    2 * _INCOMING,  # the garbage, and whether it rises now
)
FIRST_NUMBER = len(CATEGORIES)
ROW_LENGTH = FIRST_NUMBER + len(NUMBERS)
_HOLE_ROWS = (1 << HEIGHT) - 1


class _Size(NamedTuple):
    width: int
    height: int


_SIZE = _Size(WIDTH, HEIGHT)


@jitable
def describe(well: Record, attack: int, is_locked_out: bool, out: np.ndarray) -> None:
    """Write the row of a well in which a piece has just locked."""
    numbers, rising = out[FIRST_NUMBER:], lines_to_rise(well)
    top = _describe_columns(well.columns, out, numbers)
    counts, marks = span_features(_SIZE, well.columns, 0, WIDTH)
    rest = out[3 * WIDTH :]
    rest[0] = 2 * int(well.hold) + int(well.back_to_back)
    rest[1], rest[2] = _wait_for(well, T_PIECE), _wait_for(well, I_PIECE)
    rest[3] = min(well.combo, _COMBOS - 1)
    rest[4] = 2 * min(well.incoming, _INCOMING - 1) + int(rising > 0)
    numbers[0], numbers[1] = attack, max(0, int(well.cleared) - attack)
    numbers[2] = is_locked_out or end_of(well) != 0
    numbers[3], numbers[4] = top, max(0, top + well.incoming - VISIBLE_ROWS // 2)
    numbers[5], numbers[6] = unpack(counts, HOLES), unpack(counts, HOLE_DEPTH)
    numbers[7] = count_bits(marks & _HOLE_ROWS)
    numbers[8] = unpack(counts, ROW_TRANSITIONS) - 2 * (HEIGHT - top)
    numbers[9] = unpack(counts, COLUMN_TRANSITIONS) - WIDTH
    numbers[14], numbers[15] = well.back_to_back, well.hold == T_PIECE


@inline
def _describe_columns(columns: np.ndarray, out: np.ndarray, numbers: np.ndarray) -> int:
    """Their categories, and the numbers that follow from their tops. Returns the highest top."""
    gaps, tops = _count_gaps(columns), stack_array(WIDTH, np.int64)
    highest = lowest = spin_rows = 0
    for column in range(WIDTH):
        cells = columns[column]
        top = tops[column] = bit_length(cells)
        west = columns[column - 1] >> top & 15 if column > 0 else 15
        east = columns[column + 1] >> top & 15 if column < WIDTH - 1 else 15
        hole = bit_length(~cells & (1 << top) - 1)
        depth = min(top - hole, _HOLE_DEPTHS - 1) if hole else 0
        below, above = _gaps_in(gaps, top), _gaps_in(gaps, top + 1)
        out[3 * column] = west << 4 | east
        out[3 * column + 1] = min(top, _TOPS - 1) * _HOLE_DEPTHS + depth
        out[3 * column + 2] = (min(below, _GAPS) - 1) * _GAPS + min(above, _GAPS) - 1
        if min(west, east) == 0b0001 and max(west, east) & 0b0111 == 0b0101:  # under one overhang
            spin_rows = max(spin_rows, int(below == 1) + int(above == 3))
        highest, lowest = max(highest, top), column if top <= tops[lowest] else lowest

    bumpiness = squares = 0
    before = tops[int(lowest == 0)]
    for column in range(WIDTH):
        step = 0 if column == lowest else abs(tops[column] - before)  # the deepest is left open
        before = before if column == lowest else tops[column]
        bumpiness, squares = bumpiness + step, squares + step * step
    numbers[10], numbers[11] = bumpiness, squares
    numbers[12] = min(lowest_bit((gaps[1] | gaps[2] | gaps[3]) >> tops[lowest] | 16), 4)
    numbers[13] = spin_rows
    return highest


@inline
def _count_gaps(columns: np.ndarray) -> tuple[int, int, int, int]:
    """The empty cells of every row at once: four sets of rows, one for each binary digit."""
    ones = twos = fours = eights = 0
    for column in range(WIDTH):
        carry = ~columns[column]
        ones, carry = ones ^ carry, ones & carry
        twos, carry = twos ^ carry, twos & carry
        fours, eights = fours ^ carry, eights | fours & carry
    return ones, twos, fours, eights


@inline
def _gaps_in(gaps: tuple[int, int, int, int], row: int) -> int:
    count = 0
    for digit in range(4):
        count |= (gaps[digit] >> row & 1) << digit
    return count


@inline
def _wait_for(well: Record, piece: int) -> int:
    """How many pieces come before it: as the queue shows, or else as the bag leads one to hope."""
    place = 0
    while place < QUEUE_LENGTH - 1 and well.queue[place] != NO_PIECE:
        if well.queue[place] == piece:
            return place
        place += 1
    left = count_bits(well.bag)
    return min(place + (left // 2 if well.bag >> piece & 1 else left + 3), _WAITS - 1)
