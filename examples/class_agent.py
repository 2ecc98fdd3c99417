"""An agent as a course would have it handed in: Gomoku by the longest run.

gridplay arena gomoku agent:examples/class_agent.py random greedy --env size=9
"""

import random

import numpy as np


class LongestRun:
    def __init__(self, player: int) -> None:
        self.player, self.rival = player, 3 - player

    def make_move(self, board: np.ndarray) -> tuple[int, int]:
        """Lengthen a run of its own, or cut a longer one of the rival's."""

        def worth(cell: tuple[int, int]) -> float:
            own, other = (longest_run(board, *cell, each) for each in (self.player, self.rival))
            return max(own + 0.5, other) + random.random() / 4

        return max(zip(*np.nonzero(board == 0), strict=True), key=worth)


def longest_run(board: np.ndarray, row: int, column: int, player: int) -> int:
    """If `player` had a stone on this cell."""

    def reach(down: int, right: int) -> int:
        y, x, stones = row + down, column + right, 0
        while 0 <= y < board.shape[0] and 0 <= x < board.shape[1] and board[y, x] == player:
            y, x, stones = y + down, x + right, stones + 1
        return stones

    ways = (0, 1), (1, 0), (1, 1), (1, -1)
    return max(1 + reach(down, right) + reach(-down, -right) for down, right in ways)
