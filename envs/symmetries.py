"""The rotations and reflections under which a symmetric game is the same game."""

from itertools import product
from typing import NamedTuple

import numpy as np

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
    action_at = np.zeros((height * width, ranks.max() + 1), np.int64)
    action_at[rows * width + columns, ranks] = np.arange(game.num_actions)
    return Symmetries(cells, action_at[cells[:, rows * width + columns], ranks])
