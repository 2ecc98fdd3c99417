"""The observations of Snake."""

from types import MappingProxyType
from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction, View
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import stack_array
from ...rendering import colours
from ...rendering.sprites import Sprite
from .centred import SnakeCentred
from .outlook import SnakeOutlook
from .rooms import WORDS, flood, holds, holds_or_touches, write_open_cells
from .rules import (
    COLUMN_STEPS,
    DIRECTIONS,
    DOWN,
    FREE,
    LEFT,
    NOWHERE,
    RIGHT,
    ROW_STEPS,
    UP,
    SnakeRules,
    opposite,
)

SNAKE_PLANE, HEAD_PLANE, TAIL_PLANE, FOOD_PLANE, LINK_PLANES = range(5)

_FEATURES = 9
SAFE, NEARER, EATS, STRAIGHT, CONTACT, ROOM, FITS, HAS_TAIL, HAS_FOOD = range(_FEATURES)

# A body cell has a stub on the side that leads to the head.
_SPRITES = (
    Sprite(SNAKE_PLANE, colours.GREEN, "...../.###./.###./.###./....."),
    Sprite(LINK_PLANES + UP, colours.GREEN, ".###./...../...../...../....."),
    Sprite(LINK_PLANES + RIGHT, colours.GREEN, "...../....#/....#/....#/....."),
    Sprite(LINK_PLANES + DOWN, colours.GREEN, "...../...../...../...../.###."),
    Sprite(LINK_PLANES + LEFT, colours.GREEN, "...../#..../#..../#..../....."),
    Sprite(HEAD_PLANE, colours.INK, ".###./#####/#####/#####/.###."),
    Sprite(TAIL_PLANE, colours.YELLOW, "...../..#../.###./..#../....."),
    Sprite(FOOD_PLANE, colours.RED, "..#../.###./#####/.###./..#.."),
)


@compiled
class SnakeBoard(View):
    """The snake, its head, its tail, the food, then the body cells that lead each of four ways."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((LINK_PLANES + DIRECTIONS, game.height, game.width))

    def sprites(self, game: Any) -> list[Sprite]:
        return list(_SPRITES)

    @inline
    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        head, (row, column) = rules.place_of(state.head), rules.place_of(state.tail)
        _mark(out, TAIL_PLANE, row, column, rules, head)
        for _ in range(state.length - 1):
            link = state.cells[np.uint64(rules.cell_at(row, column))]
            _mark(out, SNAKE_PLANE, row, column, rules, head)
            _mark(out, LINK_PLANES + link, row, column, rules, head)
            row, column = row + ROW_STEPS[link], column + COLUMN_STEPS[link]
        _mark(out, SNAKE_PLANE, row, column, rules, head)
        _mark(out, HEAD_PLANE, row, column, rules, head)
        if state.food != NOWHERE:
            row, column = rules.place_of(state.food)
            _mark(out, FOOD_PLANE, row, column, rules, head)


@inline
def _mark(
    out: np.ndarray, plane: int, row: int, column: int, rules: SnakeRules, head: tuple[int, int]
) -> None:
    is_seen = rules.is_in_view(row - head[0], column - head[1])
    out[np.uint64(plane), np.uint64(row), np.uint64(column)] = is_seen  # unsigned: no test of sign


@compiled
class SnakeMoves(RowPerAction):
    """For each move that lives, features of the cell and of the room that it enters."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (DIRECTIONS, _FEATURES), np.float32)

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end > RUNNING:
            return
        open_cells, room = stack_array(WORDS, np.uint64), stack_array(WORDS, np.uint64)
        write_open_cells(rules, state, open_cells)
        for action in range(DIRECTIONS):
            if rules.survives(state, action):
                _describe_step(rules, state, action, out[action])
        for action in range(DIRECTIONS):
            if out[action, SAFE] and not out[action, ROOM]:
                size = flood(rules, open_cells, rules.beside(state.head, action), room)
                _describe_room(rules, state, room, size, out)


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
    rules: SnakeRules, state: Record, room: np.ndarray, size: int, out: np.ndarray
) -> None:
    """For every safe move that enters it."""
    open_cells = rules.width * rules.height - state.length + int(not rules.solid_tail)
    for action in range(DIRECTIONS):
        if out[action, SAFE] and holds(rules, room, rules.beside(state.head, action)):
            out[action, ROOM] = size / open_cells
            out[action, FITS] = min(size / state.length, 1.0)
            out[action, HAS_TAIL] = holds_or_touches(rules, room, state.tail)
            out[action, HAS_FOOD] = state.food != NOWHERE and holds(rules, room, state.food)


RAW_VIEWS = MappingProxyType({"board": SnakeBoard(), "centred": SnakeCentred()})
VIEWS = MappingProxyType({**RAW_VIEWS, "moves": SnakeMoves(), "outlook": SnakeOutlook()})
