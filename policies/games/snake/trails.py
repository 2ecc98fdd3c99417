"""Proposing and judging routes to the food. Nothing here is trusted to be safe from traps.

A trail lists the body's cells from the tail and then a route's, so that an index into it is a
time: at time t the body is the `length` cells that end there. A cell that the body holds now is
thus seen to be free by the time the head arrives.
"""

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.snake.rules import DIRECTIONS, MAX_CELLS, NOWHERE, SnakeRules
from ....envs.jit.compiled import inline, jitable
from .planner import PER_CELL
from .streets import ACROSS, ROUND

NEVER, FOREVER = -(2**14), 2**14
_TIMES = (np.int16, MAX_CELLS)

TRAIL = {
    "length": np.int64,  # of the snake
    "now": np.int64,  # the index of the last cell
    "cells": (np.uint16, 2 * MAX_CELLS),
    "entered": _TIMES,  # when the head was last in each cell; FOREVER for a wall
    "touched": _TIMES,  # when it last passed each block and junction
}
SEARCH = {"arrival": _TIMES, "came_from": PER_CELL, "queue": PER_CELL}

# Which exit a search tries first, and so which of the shortest routes it finds. The first four
# habits are to go round, across, level and upright; the others are to keep to the cycle.
HABITS, _FIXED_HABITS = 6, 4

# A free cell beside the body costs up to this many steps at the head, and is a gain near the tail.
_EXPOSURE_AT_HEAD, _EXPOSURE_AT_TAIL = 0.5, -0.3


@jitable
def clear_trail(rules: SnakeRules, streets: Record, length: int, trail: Record) -> None:
    trail.length, trail.now = length, -1
    for cell in range(rules.cell_count()):
        trail.entered[cell] = NEVER if streets.exits[ROUND, cell] != NOWHERE else FOREVER
        trail.touched[cell] = NEVER


@jitable
def copy_trail(rules: SnakeRules, target: Record, source: Record) -> None:
    target.length, target.now = source.length, source.now
    for time in range(source.now + 1):
        target.cells[time] = source.cells[time]
    for cell in range(rules.cell_count()):
        target.entered[cell], target.touched[cell] = source.entered[cell], source.touched[cell]


@inline
def extend_trail(streets: Record, trail: Record, cell: int) -> None:
    trail.now = now = trail.now + 1
    trail.cells[now], trail.entered[cell] = cell, now
    trail.touched[streets.pivots[ROUND, cell]] = trail.touched[streets.pivots[ACROSS, cell]] = now


@inline
def clearance(rules: SnakeRules, length: int) -> int:
    """How many steps after the head entered a cell it may do so again."""
    return length + int(rules.solid_tail or length == 2)  # at 2 the tail is the neck


@jitable
def search_streets(
    rules: SnakeRules,
    streets: Record,
    trail: Record,
    food: int,
    earliest: int,
    latest: int,
    habit: int,
    cycle: np.ndarray,
    search: Record,
) -> bool:
    """Extend the trail to the food, breadth first, by a route that seems to wall nothing in.

    Only the body that is left on arrival can wall anything in. `earliest` is a guess at that time.
    """
    arrival, queue, wait = search.arrival, search.queue, clearance(rules, trail.length)
    arrival[: rules.cell_count()] = FOREVER
    queue[0], done, size = trail.cells[trail.now], 0, 1
    arrival[queue[0]] = trail.now
    while done < size and arrival[food] == FOREVER:
        cell, done = queue[done], done + 1
        time, row, column = arrival[cell] + 1, streets.row[cell], streets.column[cell]
        soonest = time - 1 + abs(row - streets.row[food]) + abs(column - streets.column[food])
        if soonest > latest:
            continue
        last_tail = max(soonest, earliest) - trail.length
        first = int(streets.exits[ACROSS, cell] == cycle[cell])
        if habit < _FIXED_HABITS:
            first = (habit ^ (habit >> 1 & row + column)) & 1
        for turn in range(2):
            way = first ^ turn
            onward, other = streets.exits[way, cell], streets.exits[1 - way, cell]
            if arrival[onward] != FOREVER or trail.entered[onward] > time - wait:
                continue
            goes_back_alongside = trail.entered[other] >= last_tail or arrival[other] < time
            if goes_back_alongside or trail.touched[streets.pivots[way, onward]] < last_tail:
                arrival[onward], search.came_from[onward], queue[size] = time, cell, onward
                size += 1
    if arrival[food] == FOREVER:
        return False
    cell = food
    for time in range(arrival[food], trail.now, -1):
        trail.cells[time], cell = cell, search.came_from[cell]
    while trail.now < arrival[food]:
        extend_trail(streets, trail, trail.cells[trail.now + 1])
    return True


@jitable
def trail_cost(rules: SnakeRules, streets: Record, trail: Record, search: Record) -> float:
    """For a trail that ends on the food: its steps, and an estimate of those that it will cause."""
    free = rules.width * rules.height - trail.length - 1
    if free == 0:
        return float(trail.now)
    return (
        trail.now + _exposure(rules, trail) + _total_distance(rules, streets, trail, search) / free
    )


@jitable
def _exposure(rules: SnakeRules, trail: Record) -> float:
    """A new body should be packed tight, and the free cells be where the tail will soon leave."""
    tail, sides, sides_by_youth = trail.now - trail.length, 0, 0
    for youth in range(trail.length + 1):
        for direction in range(DIRECTIONS):
            is_free = trail.entered[rules.beside(trail.cells[tail + youth], direction)] < tail
            sides, sides_by_youth = sides + is_free, sides_by_youth + is_free * youth
    slope = (_EXPOSURE_AT_HEAD - _EXPOSURE_AT_TAIL) / trail.length
    return _EXPOSURE_AT_TAIL * sides + slope * sides_by_youth


@jitable
def _total_distance(rules: SnakeRules, streets: Record, trail: Record, search: Record) -> int:
    """The steps along the streets to every cell where the next food may be, added up.

    Most of the planner's time is spent here, so the inner loop has no branch.
    """
    gate, queue, tail = search.arrival, search.queue, trail.now - trail.length
    for cell in range(rules.cell_count()):
        gate[cell] = trail.entered[cell]
    last_left = trail.now - clearance(rules, trail.length + 1)
    unreached = rules.width * rules.height - trail.length - 1
    queue[0], gate[trail.cells[trail.now]] = trail.cells[trail.now], FOREVER
    done, size, total = np.uint32(0), np.uint32(1), 0
    while done < size and unreached > 0:
        total, last_left, level_end = total + unreached, last_left + 1, size
        for place in range(done, level_end):
            cell = queue[place]
            for way in range(2):
                onward = streets.exits[way, cell]
                entered = gate[onward]
                is_open = entered <= last_left
                queue[size], gate[onward] = onward, FOREVER if is_open else entered
                size = np.uint32(size + is_open)
                unreached -= is_open & (entered < tail)
        done = level_end
    return total
