"""The two observations of Snake."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ..compiled import compiled, jitable
from ..game import RUNNING, Record, View
from ..primitives import stack_array
from .rules import (
    COLUMN_STEPS,
    DIRECTIONS,
    FREE,
    MAX_CELLS,
    NOWHERE,
    ROW_STEPS,
    SnakeRules,
    opposite,
)

SNAKE_PLANE, HEAD_PLANE, TAIL_PLANE, FOOD_PLANE, LINK_PLANES = range(5)

_FEATURES = 9
SAFE, NEARER, EATS, STRAIGHT, CONTACT, ROOM, FITS, HAS_TAIL, HAS_FOOD = range(_FEATURES)
_NO_ROOM = 255


@compiled
class SnakeBoard(View):
    """The snake, its head, its tail, the food, then the body cells that lead each of four ways."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((LINK_PLANES + DIRECTIONS, game.height, game.width))

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        row, column = rules.place_of(state.tail)
        out[TAIL_PLANE, row, column] = 1
        for _ in range(state.length - 1):
            link = state.cells[rules.cell_at(row, column)]
            out[SNAKE_PLANE, row, column] = out[LINK_PLANES + link, row, column] = 1
            row, column = row + ROW_STEPS[link], column + COLUMN_STEPS[link]
        out[SNAKE_PLANE, row, column] = out[HEAD_PLANE, row, column] = 1
        if state.food != NOWHERE:
            row, column = rules.place_of(state.food)
            out[FOOD_PLANE, row, column] = 1


@compiled
class SnakeMoves(View):
    """For each move that lives, features of the cell and of the room that it enters."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (DIRECTIONS, _FEATURES), np.float32)

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end > RUNNING:
            return
        rooms = stack_array(MAX_CELLS, np.uint8)  # for a cell, the first move that leads to it
        rooms[: rules.cell_count()] = _NO_ROOM
        for action in range(DIRECTIONS):
            if not rules.survives(state, action):
                continue
            target = rules.beside(state.head, action)
            _describe_step(rules, state, action, out[action])
            if rooms[target] == _NO_ROOM:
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
    out[STRAIGHT] = not rules.allows(state, opposite(action))
    out[CONTACT] = (blocked - 1) / 3  # one of them is the head


@jitable
def _describe_room(
    rules: SnakeRules, state: Record, action: int, rooms: np.ndarray, out: np.ndarray
) -> None:
    """Flood the open cells that `action` leads to."""
    found = stack_array(MAX_CELLS, np.int16)
    found[0] = rules.beside(state.head, action)
    rooms[found[0]] = action
    done, size, has_tail = 0, 1, found[0] == state.tail
    while done < size:
        for direction in range(DIRECTIONS):
            cell = rules.beside(found[done], direction)
            has_tail |= cell == state.tail
            if rooms[cell] == _NO_ROOM and rules.is_open(state, cell):
                rooms[cell], found[size] = action, cell
                size += 1
        done += 1
    out[ROOM] = size / (rules.width * rules.height - state.length + int(not rules.solid_tail))
    out[FITS] = min(size / state.length, 1.0)
    out[HAS_TAIL] = has_tail
    out[HAS_FOOD] = rooms[state.food] == action
