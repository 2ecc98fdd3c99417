"""The two observations of Snake."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ..compiled import compiled, inline, jitable
from ..game import RUNNING, Record, View
from ..primitives import stack_array
from .rules import (
    COLUMN_STEPS,
    DIRECTIONS,
    FREE,
    MAX_CELLS,
    NOWHERE,
    ROW_STEPS,
    WALL,
    SnakeRules,
    opposite,
)

SNAKE_PLANE, HEAD_PLANE, TAIL_PLANE, FOOD_PLANE, LINK_PLANES = range(5)

_FEATURES = 9
SAFE, NEARER, EATS, STRAIGHT, CONTACT, ROOM, FITS, HAS_TAIL, HAS_FOOD = range(_FEATURES)
_UNSEEN = FREE


@compiled
class SnakeBoard(View):
    """The snake, its head, its tail, the food, then the body cells that lead each of four ways."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((LINK_PLANES + DIRECTIONS, game.height, game.width))

    @inline
    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        row, column = rules.place_of(state.tail)
        _mark(out, TAIL_PLANE, row, column)
        for _ in range(state.length - 1):
            link = state.cells[np.uint64(rules.cell_at(row, column))]
            _mark(out, SNAKE_PLANE, row, column)
            _mark(out, LINK_PLANES + link, row, column)
            row, column = row + ROW_STEPS[link], column + COLUMN_STEPS[link]
        _mark(out, SNAKE_PLANE, row, column)
        _mark(out, HEAD_PLANE, row, column)
        if state.food != NOWHERE:
            row, column = rules.place_of(state.food)
            _mark(out, FOOD_PLANE, row, column)


@inline
def _mark(out: np.ndarray, plane: int, row: int, column: int) -> None:
    out[np.uint64(plane), np.uint64(row), np.uint64(column)] = 1  # unsigned: no test of the sign


@compiled
class SnakeMoves(View):
    """For each move that lives, features of the cell and of the room that it enters."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (DIRECTIONS, _FEATURES), np.float32)

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end > RUNNING:
            return
        rooms = stack_array(
            MAX_CELLS, np.uint8
        )  # for an open cell, the first move that leads there
        for cell in range(rules.cell_count()):
            rooms[cell] = _UNSEEN if state.cells[cell] == FREE else WALL
        rooms[state.tail] = _UNSEEN if rules.is_open(state, state.tail) else WALL
        for action in range(DIRECTIONS):
            if not rules.survives(state, action):
                continue
            target = rules.beside(state.head, action)
            _describe_step(rules, state, action, out[action])
            if rooms[target] == _UNSEEN:
                _describe_room(rules, state, action, rooms, out[action])
            for feature in range(ROOM, _FEATURES):
                out[action, feature] = out[rooms[target], feature]

    def has_row_per_action(self) -> bool:
        return True


@jitable
def _describe_step(rules: SnakeRules, state: Record, action: int, out: np.ndarray) -> None:
    target = rules.beside(state.head, action)
    row, column = rules.place_of(state.head)
    food_row, food_column = rules.place_of(state.food)
    blocked = 0
    for direction in range(DIRECTIONS):
        blocked += int(state.cells[rules.beside(target, direction)] != FREE)
    out[SAFE] = 1
    out[NEARER] = (
        ROW_STEPS[action] * (food_row - row) + COLUMN_STEPS[action] * (food_column - column) > 0
    )
    out[EATS] = target == state.food
    out[STRAIGHT] = opposite(action) == state.to_neck
    out[CONTACT] = (blocked - 1) / 3  # one of them is the head


@jitable
def _describe_room(
    rules: SnakeRules, state: Record, action: int, rooms: np.ndarray, out: np.ndarray
) -> None:
    """Flood the open cells that `action` leads to, a run of a row at a time."""
    stride, starts = rules.width + 1, stack_array(MAX_CELLS, np.uint16)
    starts[0], waiting, size = rules.beside(state.head, action), 1, 0
    while waiting:
        waiting -= 1
        cell = np.int64(starts[waiting])
        if rooms[cell] != _UNSEEN:
            continue
        while rooms[cell - 1] == _UNSEEN:
            cell -= 1
        was_above = was_below = False
        while rooms[cell] == _UNSEEN:
            above, below = rooms[cell - stride] == _UNSEEN, rooms[cell + stride] == _UNSEEN
            if above and not was_above:
                starts[waiting], waiting = cell - stride, waiting + 1
            if below and not was_below:
                starts[waiting], waiting = cell + stride, waiting + 1
            rooms[cell], was_above, was_below = action, above, below
            cell, size = cell + 1, size + 1
    has_tail = rooms[state.tail] == action
    for direction in range(DIRECTIONS):
        has_tail |= rooms[rules.beside(state.tail, direction)] == action
    out[ROOM] = size / (rules.width * rules.height - state.length + int(not rules.solid_tail))
    out[FITS] = min(size / state.length, 1.0)
    out[HAS_TAIL] = has_tail
    out[HAS_FOOD] = rooms[state.food] == action
