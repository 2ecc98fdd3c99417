"""The `centred` observation: the raw board as the snake sees it, with its head in the middle.

t . . # . . .     The board is shifted, and turned so that the snake faces up. If the food
. . . . * . .     would then lie to the left, it is mirrored. A wall is marked where it meets
. # . @ . . #     the head's row or column.
. . > ^ . . .
. . . # . . .     No cell can reach the corner `t`, which says how the board was turned.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import Record, View
from ...jit.compiled import compiled, inline
from .rules import (
    COLUMN_STEPS,
    DIRECTIONS,
    DOWN,
    NO_NECK,
    NOWHERE,
    RIGHT,
    ROW_STEPS,
    UP,
    SnakeRules,
    opposite,
)

# What a cell holds; the head's is EMPTY. A body cell is LEADS plus the way toward the head.
EMPTY, FOOD, WALL, LEADS, TAIL, KINDS = 0, 1, 2, 3, 7, 8
TURNINGS = 2 * DIRECTIONS  # the way that the snake really faces, plus 4 if the board is mirrored


@inline
def _as_shown(direction: int, turning: int) -> int:
    facing = turning & 3
    return (facing - direction if turning >= DIRECTIONS else direction - facing) & 3


@inline
def _stride(direction: int, side: int) -> int:
    """How far a step that way moves in a flat square."""
    return ROW_STEPS[direction] * side + COLUMN_STEPS[direction]


@compiled
class SnakeCentred(View):
    """What each cell around the head holds, turned to face the snake's way."""

    def space(self, game: Any) -> spaces.Space[Any]:
        side = 2 * game.rules.view_radius + 3  # the outer ring shows only walls
        sizes = np.full((side, side), KINDS)
        sizes[0, 0] = TURNINGS
        return spaces.MultiDiscrete(sizes, np.int8)

    def action_orders(self, game: Any) -> list[list[int]]:
        return [[_as_shown(way, each) for way in range(DIRECTIONS)] for each in range(TURNINGS)]

    def write(self, rules: SnakeRules, state: Record, player: int, out: np.ndarray) -> None:
        head_row, head_column = rules.place_of(state.head)
        food_row, food_column = rules.place_of(state.head if state.food == NOWHERE else state.food)
        turning = UP if state.to_neck == NO_NECK else opposite(int(state.to_neck))
        right = (turning + 1) & 3
        rows, columns = food_row - head_row, food_column - head_column
        sees_food = state.food != NOWHERE and rules.is_in_view(rows, columns)
        if sees_food and ROW_STEPS[right] * rows + COLUMN_STEPS[right] * columns < 0:
            turning += DIRECTIONS
        side, cells = len(out), out.reshape(out.size)
        down = _stride(_as_shown(DOWN, turning), side)
        across = _stride(_as_shown(RIGHT, turning), side)
        middle = out.size // 2

        cells[0] = turning
        for away in (-1 - head_row, rules.height - head_row):
            if abs(away) <= side // 2:
                cells[middle + away * down] = WALL
        for away in (-1 - head_column, rules.width - head_column):
            if abs(away) <= side // 2:
                cells[middle + away * across] = WALL
        if sees_food:
            cells[middle + rows * down + columns * across] = FOOD
        cell, (row, column) = int(state.tail), rules.place_of(state.tail)
        rows, columns = row - head_row, column - head_column
        for behind in range(state.length - 1):
            link = int(state.cells[np.uint64(cell)])
            if rules.is_in_view(rows, columns):
                shown = LEADS + _as_shown(link, turning) if behind else TAIL
                cells[np.uint64(middle + rows * down + columns * across)] = shown
            cell = rules.beside(cell, link)
            rows, columns = rows + ROW_STEPS[link], columns + COLUMN_STEPS[link]
