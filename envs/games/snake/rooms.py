"""Rooms: the open cells that are joined to one another, flooded a whole row at a time.

A set of cells is an array of words. Word `row + 1` has bit `column` set, and an empty word lies
above and below the board.
"""

from typing import Any

import numpy as np

from ...core.rules import Record
from ...jit.compiled import inline, jitable
from ...jit.primitives import bit_length, count_bits
from .rules import MAX_SIDE, SnakeRules, free_among_eight

WORDS = MAX_SIDE + 2
_BYTES_TO_BITS = 0x0102040810204080  # a factor that gathers each byte's lowest bit in the top byte


@jitable
def write_open_cells(rules: SnakeRules, state: Record, cells: np.ndarray) -> None:
    whole_row = ~np.uint64(0) >> np.uint64(64 - rules.width)
    cells[0] = cells[rules.height + 1] = 0
    for row in range(rules.height):
        free = np.uint64(0)
        for column in range(0, rules.width, 8):
            eight = free_among_eight(state, rules.cell_at(row, column))
            free |= np.uint64(eight * _BYTES_TO_BITS >> 56 & 0xFF) << np.uint64(column)
        cells[row + 1] = free & whole_row
    if rules.is_open(state, state.tail):
        row, column = rules.place_of(state.tail)
        cells[row + 1] |= _bit(column)


@jitable
def flood(rules: SnakeRules, open_cells: np.ndarray, start: int, room: np.ndarray) -> int:
    """Write the room that holds the cell `start`, and return its size."""
    row, column = rules.place_of(start)
    room[: rules.height + 2] = 0
    room[row + 1], waiting = _bit(column), _bit(row)  # a bit for each row that has new cells
    while waiting:
        row = bit_length(waiting) - 1
        waiting ^= _bit(row)
        room[row + 1] = _flood_row(room[row + 1], open_cells[row + 1])
        for other in (row - 1, row + 1):
            new = room[row + 1] & open_cells[other + 1] & ~room[other + 1]
            if new:
                room[other + 1] |= new
                waiting |= _bit(other)
    size = 0
    for row in range(rules.height):
        size += count_bits(room[row + 1])
    return size


@inline
def holds(rules: SnakeRules, room: np.ndarray, cell: int) -> bool:
    row, column = rules.place_of(cell)
    return room[row + 1] & _bit(column) != 0


@inline
def holds_or_touches(rules: SnakeRules, room: np.ndarray, cell: int) -> bool:
    row, column = rules.place_of(cell)
    level, one = room[row + 1], np.uint64(1)
    return (room[row] | room[row + 2] | level | level << one | level >> one) & _bit(column) != 0


@inline
def _flood_row(reached: Any, passable: Any) -> Any:
    """Along a row, both ways, in strides that double."""
    if reached == passable:
        return reached
    left = right = passable  # the cells that a whole stride from that side can enter
    for doubling in range(6):
        stride = _bit(doubling)
        reached |= left & reached << stride | right & reached >> stride
        left, right = left & left << stride, right & right >> stride
    return reached


@inline
def _bit(place: int) -> Any:
    return np.uint64(1) << np.uint64(place)
