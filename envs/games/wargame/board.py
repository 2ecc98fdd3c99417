"""The wargame's position, and how units get about in it.

A set of cells is an array of rows, one number each, so that a whole row takes a step at once:

    . f f . f     bit 0 is the left end, so this row of `forest` is 0b10110

`units` holds Blue's army from slot 0 and Orange's from `MAX_UNITS`, each in the order in which it
acts. A destroyed unit keeps its slot, with no health.
"""

import numpy as np

from ...core.rules import Record
from ...jit.compiled import inline, jitable
from ...jit.primitives import lowest_bit, record_dtype, stack_array

MAX_SIDE = 24
MAX_UNITS = 24  # in one army
MAX_POINTS = 10**6  # which only a typed position can come near
MAX_MOVEMENT = MAX_RANGE = 8
ROWS = MAX_SIDE + 1  # the last stays empty, so that every row has one below it
FAR = 127  # the walking distance of a cell that is cut off, or as good as

FOREST_COVER, TOWN_COVER = 3, 2

STATS = ("health", "movement", "attack", "defence", "min_range", "max_range")
UNIT = record_dtype(dict.fromkeys(("kind", "row", "column", *STATS), np.int16))
_CELLS = (np.int32, ROWS)

FIELDS = {
    "turn": np.int64,  # from 1; Blue and Orange each play once in a turn
    "actor": np.int64,  # the slot of the unit whose decision it is
    "attacking": np.int64,  # 1 once it has moved, and is to choose a target
    "points": (np.int64, 2),
    "army_ends": (np.int64, 2),  # one past each side's last slot
    "choices": _CELLS,  # the legal actions
    "land": _CELLS,
    "forest": _CELLS,
    "towns": _CELLS,
    "held": (np.int32, (2, ROWS)),  # where each side's units stand
    "units": (UNIT, 2 * MAX_UNITS),
    "to_town": (np.int8, (MAX_SIDE, MAX_SIDE)),  # walking distances, for views and heuristics
}


@inline
def side_of(slot: int) -> int:
    return int(slot >= MAX_UNITS)


@inline
def army(state: Record, side: int) -> range:
    """A side's slots, those of destroyed units included."""
    return range(side * MAX_UNITS, state.army_ends[side])


@inline
def next_living(state: Record, side: int, first: int) -> int:
    """The side's first living unit from slot `first` on; -1 if there is none."""
    for slot in range(first, state.army_ends[side]):
        if state.units[slot].health > 0:
            return slot
    return -1


@inline
def first_living(state: Record, side: int) -> int:
    return next_living(state, side, side * MAX_UNITS)


@inline
def slot_at(state: Record, side: int, row: int, column: int) -> int:
    """The side's unit on a cell; -1 if there is none."""
    for slot in army(state, side):
        unit = state.units[slot]
        if unit.row == row and unit.column == column and unit.health > 0:
            return slot
    return -1


@inline
def bit(column: int) -> int:
    return 1 << int(column)


@inline
def has(cells: np.ndarray, row: int, column: int) -> int:
    return int(cells[row] >> column & 1)


@inline
def cover(state: Record, row: int, column: int) -> int:
    """What the ground adds to a unit's defence."""
    in_forest, in_town = has(state.forest, row, column), has(state.towns, row, column)
    return FOREST_COVER * in_forest + TOWN_COVER * in_town


@inline
def distance(unit: Record, row: int, column: int) -> int:
    return int(abs(unit.row - row) + abs(unit.column - column))


@inline
def in_range(unit: Record, gap: int) -> bool:
    return unit.min_range <= gap <= unit.max_range


@inline
def place(state: Record, slot: int, row: int, column: int) -> None:
    """Move a living unit."""
    unit, held = state.units[slot], state.held[side_of(slot)]
    held[unit.row] &= ~bit(unit.column)
    held[row] |= bit(column)
    unit.row, unit.column = row, column


@inline
def _step(
    state: Record, reached: np.ndarray, wading: np.ndarray, shut: np.ndarray, rows: range
) -> None:
    """Spend one point of movement. Forest takes two: a step into it waits in `wading`."""
    above = np.int32(0)
    for row in rows:
        here = reached[row]
        beside = (above | reached[row + 1] | here << 1 | here >> 1) & state.land[row] & ~shut[row]
        reached[row] = here | wading[row] | (beside & ~state.forest[row])
        wading[row] = beside & state.forest[row]
        above = here


@inline
def rows_in_reach(unit: Record) -> range:
    return range(max(unit.row - unit.movement, 0), min(unit.row + unit.movement + 1, MAX_SIDE))


@jitable
def write_destinations(state: Record, slot: int, cells: np.ndarray) -> None:
    """Where a unit may end its move. It passes through friends, but not through enemies."""
    unit, side = state.units[slot], side_of(slot)
    wading = stack_array(ROWS, np.int32)
    for row in range(ROWS):
        cells[row] = wading[row] = 0
    cells[unit.row] = bit(unit.column)
    for _ in range(unit.movement):
        _step(state, cells, wading, state.held[1 - side], rows_in_reach(unit))
    for row in rows_in_reach(unit):
        cells[row] &= ~state.held[side, row]
    cells[unit.row] |= bit(unit.column)


@jitable
def write_distances(state: Record, goals: np.ndarray, distances: np.ndarray) -> None:
    """The movement it takes to walk from the nearest goal to each cell, were no unit in the way."""
    reached, wading = stack_array(ROWS, np.int32), stack_array(ROWS, np.int32)
    known, nobody = stack_array(ROWS, np.int32), stack_array(ROWS, np.int32)
    for row in range(ROWS):
        reached[row], wading[row], known[row], nobody[row] = goals[row], 0, 0, 0
    distances[:] = FAR
    for steps in range(FAR):
        growing = False
        for row in range(MAX_SIDE):
            fresh, known[row] = int(reached[row] & ~known[row]), reached[row]
            growing |= (fresh | wading[row] & ~reached[row]) != 0
            while fresh:
                distances[row, lowest_bit(fresh)] = steps
                fresh &= fresh - 1
        if not growing:
            return
        _step(state, reached, wading, nobody, range(MAX_SIDE))
