"""The Swap2 opening: one player lays three stones, and the other may then choose a colour."""

import numpy as np

from ....envs.games.gomoku.game import Gomoku
from ...search.base import Budget, Search

_TRIALS = 12
_CORNER = 6  # stones lie within so many cells of it, where Black's lead counts for less


def even_opening(game: Gomoku, search: Search, budget: Budget) -> list[int]:
    """Black's, White's and Black's stone: the most even of a few random choices."""
    cells = np.arange(game.area).reshape(game.height, game.width)[:_CORNER, :_CORNER].ravel()
    rng, rated = np.random.default_rng(), list[tuple[float, list[int]]]()
    while not rated or (len(rated) < _TRIALS and budget.seconds_left > 0):
        stones = rng.choice(cells, 3, replace=False).tolist()
        state = game.with_stones(stones[::2], stones[1::2], player=1)
        seconds = budget.seconds_left / (_TRIALS - len(rated))
        rated.append((abs(search.search(state, np.empty(0), Budget(None, seconds)).value), stones))
    return min(rated)[1]
