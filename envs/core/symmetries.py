"""The rotations and reflections under which a symmetric game is the same game."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ...common.errors import UsageError
from .game import Game


class Symmetries(NamedTuple):
    """S ways to turn the board, the identity first. Each row says where things come from."""

    cells: np.ndarray  # [S, height * width]
    actions: np.ndarray  # [S, actions]


def symmetries_of(game: Game) -> Symmetries:
    _, height, width = game.layout("board")[1]
    board = np.arange(height * width).reshape(height, width)
    boards = [board, board.T] if height == width else [board]
    cells = np.array([own[::i, ::j].ravel() for own, i, j in product(boards, (1, -1), (1, -1))])
    rows, columns, ranks = game.action_places().T
    action_at = np.full((height * width, ranks.max(initial=0) + 1), -1)
    action_at[rows * width + columns, ranks] = np.arange(len(ranks))
    actions = action_at[cells[:, rows * width + columns], ranks]
    # One that takes an action's cell to a cell with no action, as turning a column does, is out.
    kept = (actions >= 0).all(axis=1)
    if len(ranks) == 0:
        raise UsageError(f"{game.name} is symmetric, so every action needs an action_cell")
    return Symmetries(cells[kept], actions[kept])
