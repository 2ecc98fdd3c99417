"""Board features, column by column, so that a placement recounts only the columns it touches.

A column's features are packed into two numbers. Its counts add up over the board:

    bits 48..62   36..47       24..35   12..23               0..11
    wells         hole depth   holes    column transitions   row transitions

and its marks are joined by OR:

    bits 48..52                                     0..39
    which of -2..2 is its step from its left neighbour   the rows in which it has a hole
"""

from typing import Any

import numpy as np

from ...jit.compiled import inline, jitable
from ...jit.primitives import bit_length, count_bits, stack_array
from .pieces import COLUMNS, DISTINCT_TURNS, HEIGHTS, MAX_SPAN, TURNS, WIDTHS
from .rules import (
    PADDED_WIDTH,
    TetrisRules,
    clear_rows,
    full_rows,
    landing_row,
    rests_inside,
    stamp,
)
from .surface import write_surface

FEATURES = (
    "landing height",
    "eroded cells",
    "row transitions",
    "column transitions",
    "holes",
    "wells",
    "hole depth",
    "rows with holes",
    "diversity",
)
_FEATURE_COUNT = len(FEATURES)
MOVE_FEATURES = 2  # the first describe the placement; the rest, the board that it leaves

ROW_TRANSITIONS, COLUMN_TRANSITIONS, HOLES, HOLE_DEPTH, WELLS = 0, 12, 24, 36, 48
_COUNT = (1 << 12) - 1
_STEPS = 48


@inline
def unpack(counts: int, place: int) -> int:
    return (counts >> place) & _COUNT


@inline
def column_features(left: int, cells: int, right: int) -> tuple[int, int]:
    """The counts and marks of a column between two others, the border with its left included."""
    height = bit_length(cells)
    holes = ~cells & ((1 << height) - 1)
    above_a_hole = cells & -(holes & -holes)
    wells, well_cells = 0, ~cells & left & right
    while True:
        # Each pass slides the well cells down their empty runs. Three at a time, since a branch
        # that depends on the board is expensive.
        for _ in range(3):
            wells += count_bits(well_cells)
            well_cells = (well_cells >> 1) & ~cells
        if not well_cells:
            break
    counts = (
        count_bits(cells ^ left) << ROW_TRANSITIONS
        | count_bits(cells ^ (cells << 1 | 1)) << COLUMN_TRANSITIONS
        | count_bits(holes) << HOLES
        | count_bits(above_a_hole) << HOLE_DEPTH
        | wells << WELLS
    )
    step = height - bit_length(left) + 2
    return counts, holes | (1 << (_STEPS + step) if 0 <= step <= 4 else 0)


@inline
def span_features(rules: Any, columns: np.ndarray, first: int, stop: int) -> tuple[int, int]:
    """The counts and marks of columns `first..stop - 1`. `rules` gives the width and height."""
    wall = (1 << rules.height) - 1
    counts = marks = 0
    left, cells = columns[first - 1] if first > 0 else wall, columns[first]
    for column in range(first, stop):
        right = columns[np.uint64(column + 1)] | (0 if column + 1 < rules.width else wall)
        own_counts, own_marks = column_features(left, cells, right)
        left, cells = cells, right
        counts += own_counts
        marks |= own_marks if column > 0 else own_marks & wall  # a wall makes no step
    if stop == rules.width:
        counts += count_bits(left ^ wall) << ROW_TRANSITIONS
    return counts, marks


@inline
def write_board_features(counts: int, marks: int, out: np.ndarray) -> None:
    out[2] = unpack(counts, ROW_TRANSITIONS)
    out[3] = unpack(counts, COLUMN_TRANSITIONS)
    out[4] = unpack(counts, HOLES)
    out[5] = counts >> WELLS
    out[6] = unpack(counts, HOLE_DEPTH)
    out[7] = count_bits(marks & ((1 << _STEPS) - 1))
    out[8] = count_bits(marks >> _STEPS)


@jitable
def write_afterstates(rules: TetrisRules, columns: np.ndarray, piece: int, out: np.ndarray) -> None:
    """Fill the rows of `out` that belong to legal placements.

    They get the FEATURES and then, if they are longer, the SURFACE_FEATURES.
    """
    width = rules.width
    counts_before = stack_array(PADDED_WIDTH, np.int64)  # [i]: over the columns left of i
    marks_before = stack_array(PADDED_WIDTH, np.int64)
    marks_from = stack_array(PADDED_WIDTH, np.int64)  # [i]: over column i and those right of it
    filled_before = stack_array(PADDED_WIDTH, np.int64)  # the rows that are filled in all of them
    filled_from = stack_array(PADDED_WIDTH, np.int64)
    counts_before[0] = marks_before[0] = marks_from[width] = 0
    filled_before[0] = filled_from[width] = -1
    for column in range(width):
        counts, marks_from[column] = span_features(rules, columns, column, column + 1)
        counts_before[column + 1] = counts_before[column] + counts
        marks_before[column + 1] = marks_before[column] | marks_from[column]
        filled_before[column + 1] = filled_before[column] & columns[column]
    for column in range(width - 1, -1, -1):
        marks_from[column] |= marks_from[column + 1]
        filled_from[column] = filled_from[column + 1] & columns[column]

    after = stack_array(PADDED_WIDTH, np.int64)
    _restore(after, columns, 0, PADDED_WIDTH)
    for turns in range(DISTINCT_TURNS[piece]):
        shape = TURNS * piece + turns
        for left in range(width - WIDTHS[shape] + 1):
            row = landing_row(columns, shape, left)
            if not rests_inside(rules, shape, row):
                continue
            stamp(after, shape, left, row)
            beside = filled_before[np.uint64(left)] & filled_from[np.uint64(left + WIDTHS[shape])]
            full = full_rows(after, width) if beside >> row else 0
            first, stop = max(left - 1, 0), min(left + WIDTHS[shape] + 1, width)
            if full:
                clear_rows(after, width, full)
                first, stop = 0, width
            counts, marks = span_features(rules, after, first, stop)
            counts += counts_before[first] + counts_before[width] - counts_before[stop]
            features = out[TURNS * left + turns]
            features[0] = row + (HEIGHTS[shape] - 1) / 2
            write_board_features(counts, marks | marks_before[first] | marks_from[stop], features)
            if len(features) > _FEATURE_COUNT:
                write_surface(rules, after, features[_FEATURE_COUNT:])
            if full:
                features[1] = _eroded_cells(shape, row, full)
                _restore(after, columns, 0, PADDED_WIDTH)
            else:
                _restore(after, columns, left, MAX_SPAN)


@inline
def _restore(after: np.ndarray, columns: np.ndarray, first: int, count: int) -> None:
    for offset in range(count):
        after[np.uint64(first + offset)] = columns[np.uint64(first + offset)]


@inline
def _eroded_cells(shape: int, row: int, full: int) -> int:
    own_cells = 0
    for offset in range(MAX_SPAN):
        own_cells += count_bits((COLUMNS[shape, offset] << row) & full)
    return count_bits(full) * own_cells
