"""One-way streets: a pattern in which cycles through every cell are easy to keep.

Rows alternate in direction, and so do columns. Each cell then has two exits: one goes on round its
block of 2x2, and one crosses into the next block, round a junction where four blocks meet.

     a > b > . > .       a b c d   a block
     ^   v   ^   v       b > .     a crossing; it turns about the junction under that arrow
     d < c < . < .

A body on the streets has blocks on one side and junctions on the other, the whole border being one
junction. It lies on a full cycle if it walls nothing in: if it never returns to a block or a
junction except alongside the way it left.

An odd side has a spare first row or column, which the street beside it dips into. If both sides
are odd no cycle has every cell. Then the corner stands for its diagonal twin as well: either will
link the same two neighbours, so the snake passes through whichever holds the food.

     corner  >  b
       ^        v
       a  twin  .
"""

from itertools import pairwise

import numpy as np

from ....envs.games.snake.game import Snake
from ....envs.games.snake.rules import NOWHERE
from .planner import PER_CELL, new_records

ROUND, ACROSS = range(2)

_STREETS = {
    "corner": np.int64,  # these two are NOWHERE unless both sides are odd
    "twin": np.int64,
    "exits": (np.uint16, (2, PER_CELL[1])),  # NOWHERE into a wall, and from the twin
    "pivots": (np.uint16, (2, PER_CELL[1])),  # what a step ROUND reaches, the junction; the block
    "row": (np.int8, PER_CELL[1]),
    "column": (np.int8, PER_CELL[1]),
}

Place = tuple[int, int]


def lay_streets(game: Snake) -> np.ndarray:
    """One record. The first body's row leads to the right, so that body is on the streets."""
    records, rules = new_records(_STREETS), game.make_rules()
    streets, top, left = records[0], game.height % 2, game.width % 2
    game.grid(streets.row)[:], game.grid(streets.column)[:] = np.indices((game.height, game.width))
    forward = 1 if (game.height // 2 - top) % 2 == 0 else -1

    def cell_at(row: int, column: int, low: int = 0) -> int:
        inside = top <= row < game.height - low and left <= column < game.width - low
        return rules.cell_at(row, column) if inside else NOWHERE

    for first_row in range(top, game.height, 2):
        for first_column in range(left, game.width, 2):
            ring = _ring(first_row, first_column)[::forward]
            for (row, column), onward in pairwise([*ring, ring[0]]):
                cell = rules.cell_at(row, column)
                # Blocks and junctions are named by their top left cells.
                junction = cell_at(row - (row + 1 - top) % 2, column - (column + 1 - left) % 2, 1)
                streets.pivots[:, cell] = junction, cell_at(first_row, first_column)
                streets.exits[ROUND, cell] = rules.cell_at(*onward)
                if cell_at(row, column) != NOWHERE:
                    down = forward if (column - left) % 2 else -forward
                    right = -forward if (row - top) % 2 else forward
                    is_level = ((row - top + column - left) % 2 == 0) == (forward == 1)
                    across = (row + down, column) if is_level else (row, column + right)
                    streets.exits[ACROSS, cell] = cell_at(*across)
    if top and left:
        streets.corner, streets.twin = rules.cell_at(0, 0), rules.cell_at(1, 1)
    return records


def _ring(row: int, column: int) -> list[Place]:
    """The rim of the block at that place, clockwise, taking in a spare row or column beside it."""
    top, left = row if row != 1 else 0, column if column != 1 else 0
    bottom, right = row + 1, column + 1
    return [
        *((top, c) for c in range(left, right)),
        *((r, right) for r in range(top, bottom)),
        *((bottom, c) for c in range(right, left, -1)),
        *((r, left) for r in range(bottom, top, -1)),
    ]
