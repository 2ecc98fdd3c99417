"""The observation `outlook`: what each move leaves behind it, in enough detail to fill a board.

Left and right are the snake's own, as it makes the move.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import count_bits, stack_array
from .rooms import WORDS, flood, holds, holds_or_touches, write_open_cells
from .rules import COLUMN_STEPS, DIRECTIONS, DOWN, ROW_STEPS, WALL, SnakeRules

_FEATURES = 29
SAFE, EATS, TURNS_LEFT, TURNS_RIGHT = range(4)
LANE, CROSS_LANE, BODY_IN_LANE = range(4, 7)
AROUND, WALLS = 7, 12  # five cells from left to right; the three of them that share a side
ROOMS, LARGEST, STRANDED, DEAD_ENDS, ESCAPES = range(15, 20)
FOOD_NEARER, FOOD_CLOSENESS, TAIL_NEARER, TAIL_CLOSENESS = range(20, 24)
FOOD_AHEAD, FOOD_RIGHT, HUNGER, FULLNESS, DOUBLE_LANE = range(24, _FEATURES)

_MANY = 4  # rooms or dead ends; more look the same
_FAR = 3  # rows or columns to the food; more look the same
_ONE = np.uint64(1)


@compiled
class SnakeOutlook(RowPerAction):
    """For each move that lives: its lane, its surroundings, and the rooms and paths it leaves."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (DIRECTIONS, _FEATURES), np.float32)

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end > RUNNING:
            return
        open_cells = stack_array(WORDS, np.uint64)
        write_open_cells(rules, state, open_cells)
        cells, in_lane = rules.width * rules.height, _links_in_lane(rules, state)
        for action in range(DIRECTIONS):
            if rules.survives(state, action):
                row = out[action]
                _describe_step(rules, state, action, row)
                _describe_rooms(rules, state, open_cells, rules.beside(state.head, action), row)
                row[BODY_IN_LANE] = (in_lane + row[LANE]) / state.length
                row[HUNGER] = min(state.hunger / (2 * cells), 1.0)
                row[FULLNESS] = state.length / cells
        _describe_paths(rules, state, open_cells, state.food, out[:, FOOD_NEARER:])
        _describe_paths(rules, state, open_cells, state.tail, out[:, TAIL_NEARER:])


@inline
def _in_lane(rules: SnakeRules, row: int, column: int, direction: int) -> bool:
    """Even rows lead right and even columns up; odd ones, and the last, lead the other way."""
    lane, lanes = (row, rules.height) if direction & 1 else (column, rules.width)
    return (lane & 1 == 1 or lane == lanes - 1) == (direction >= DOWN)


@inline
def _is_double(lane: int, lanes: int) -> bool:
    """Of an odd number of lanes, the last two lead the same way."""
    return lanes & 1 == 1 and lane >= lanes - 2


@jitable
def _links_in_lane(rules: SnakeRules, state: Record) -> int:
    (row, column), count = rules.place_of(state.tail), 0
    for _ in range(state.length - 1):
        link = state.cells[rules.cell_at(row, column)]
        count += int(_in_lane(rules, row, column, link))
        row, column = row + ROW_STEPS[link], column + COLUMN_STEPS[link]
    return count


@jitable
def _describe_step(rules: SnakeRules, state: Record, action: int, out: np.ndarray) -> None:
    left, right = (action + 3) % DIRECTIONS, (action + 1) % DIRECTIONS
    target = rules.beside(state.head, action)
    (row, column), (food_row, food_column) = rules.place_of(target), rules.place_of(state.food)
    out[SAFE], out[EATS] = 1, target == state.food
    out[TURNS_LEFT], out[TURNS_RIGHT] = state.to_neck == left, state.to_neck == right
    out[LANE], out[CROSS_LANE] = (
        _in_lane(rules, row, column, action),
        _in_lane(rules, row, column, right),
    )
    out[DOUBLE_LANE] = _is_double(row, rules.height) or _is_double(column, rules.width)
    ahead = rules.beside(target, action)
    sides = rules.beside(target, left), ahead, rules.beside(target, right)
    for index, cell in enumerate(sides):
        out[AROUND + 2 * index] = not rules.is_open(state, cell)
        out[WALLS + index] = state.cells[cell] == WALL
    out[AROUND + 1] = not rules.is_open(state, rules.beside(ahead, left))
    out[AROUND + 3] = not rules.is_open(state, rules.beside(ahead, right))
    for feature, way in ((FOOD_AHEAD, action), (FOOD_RIGHT, right)):
        offset = ROW_STEPS[way] * (food_row - row) + COLUMN_STEPS[way] * (food_column - column)
        out[feature] = (min(max(offset, -_FAR), _FAR) + _FAR) / (2 * _FAR)


@jitable
def _describe_rooms(
    rules: SnakeRules, state: Record, open_cells: np.ndarray, target: int, out: np.ndarray
) -> None:
    """Of the cells that stay open once the head is on `target`."""
    unseen, room = stack_array(WORDS, np.uint64), stack_array(WORDS, np.uint64)
    remaining = rules.width * rules.height - state.length - int(rules.solid_tail)
    for word in range(rules.height + 2):
        unseen[word] = open_cells[word]
    row, column = rules.place_of(target)
    unseen[row + 1] ^= _ONE << np.uint64(column)
    out[DEAD_ENDS] = min(_dead_ends(rules, open_cells, unseen), _MANY) / _MANY
    rooms = largest = reached = 0
    escapes = target == state.tail
    for direction in range(DIRECTIONS):
        door = rules.beside(target, direction)
        if state.cells[door] != WALL and holds(rules, unseen, door):
            size = flood(rules, unseen, door, room)
            rooms, largest, reached = rooms + 1, max(largest, size), reached + size
            escapes = escapes or _opens_in_time(rules, state, room, size)
            for word in range(1, rules.height + 1):
                unseen[word] ^= room[word]
    out[ROOMS], out[LARGEST] = rooms > 1, largest / max(remaining, 1)
    out[STRANDED], out[ESCAPES] = reached < remaining, escapes


@jitable
def _dead_ends(rules: SnakeRules, open_cells: np.ndarray, among: np.ndarray) -> int:
    """The cells that have at most one open neighbour."""
    count = 0
    for word in range(1, rules.height + 1):
        above, below = open_cells[word - 1], open_cells[word + 1]
        left, right = open_cells[word] << _ONE, open_cells[word] >> _ONE
        two = above & below | left & right | (above | below) & (left | right)
        count += count_bits(among[word] & ~two)
    return count


@jitable
def _opens_in_time(rules: SnakeRules, state: Record, room: np.ndarray, size: int) -> bool:
    """Whether a cell of the body beside the room is vacated before the head could use it up."""
    cell = int(state.tail)
    for _ in range(min(size, state.length - 1)):
        if holds_or_touches(rules, room, cell):
            return True
        cell = rules.beside(cell, state.cells[cell])
    return size >= state.length


@jitable
def _describe_paths(
    rules: SnakeRules, state: Record, open_cells: np.ndarray, goal: int, out: np.ndarray
) -> None:
    """A breadth-first search from `goal`: which moves it reaches first, and how soon each."""
    reached = stack_array(WORDS, np.uint64)
    reached[: rules.height + 2] = 0
    row, column = rules.place_of(goal)
    reached[row + 1] = _ONE << np.uint64(column)
    waiting = 0
    for action in range(DIRECTIONS):
        waiting |= int(rules.survives(state, action)) << action
    steps, is_first = 0, True
    while waiting:
        before = waiting
        for action in range(DIRECTIONS):
            if waiting >> action & 1 and holds(rules, reached, rules.beside(state.head, action)):
                out[action, 0], out[action, 1] = is_first, _FAR / (_FAR + steps)
                waiting ^= 1 << action
        steps, is_first = steps + 1, is_first and waiting == before
        if not _grow(rules, reached, open_cells):
            return


@inline
def _grow(rules: SnakeRules, cells: np.ndarray, open_cells: np.ndarray) -> bool:
    """Add the open neighbours of `cells`; returns whether there were any."""
    above = added = np.uint64(0)
    for word in range(1, rules.height + 1):
        level = cells[word]
        new = (above | cells[word + 1] | level << _ONE | level >> _ONE) & open_cells[word] & ~level
        cells[word], above, added = level | new, level, added | new
    return added != 0
