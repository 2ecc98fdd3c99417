"""A game of your own: Connect Four in plain Python.

One `register_game` call gives it the Gymnasium, vector and PettingZoo envs, the searches and the
trainers. For full speed, put `@gridplay.compiled` on the rules, in place of `@dataclass`, and on
the view.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

import gridplay

CONNECTED, BOARD_FULL = 1, 2


@dataclass
class ConnectFourRules(gridplay.Rules):
    rows: int
    columns: int

    def start(self, state: Any, rng: Any) -> None:
        state.board[:] = 0  # a cell holds 0, or 1 + the player whose disc it is
        state.discs = 0

    def allows(self, state: Any, action: int) -> bool:
        return state.board[0, action] == 0

    def play(self, state: Any, action: int, rng: Any) -> float:
        board, mover, row = state.board, state.player, self.rows - 1
        while board[row, action]:
            row -= 1
        board[row, action] = 1 + mover
        state.discs += 1
        state.player = 1 - mover
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = self.run(board, row, action, down, right)
            if ahead + self.run(board, row, action, -down, -right) >= 3:
                state.end, state.score = CONNECTED, 1 if mover == 0 else -1
                return 1.0
        if state.discs == self.rows * self.columns:
            state.end = BOARD_FULL
        return 0.0

    def run(self, board: np.ndarray, row: int, column: int, down: int, right: int) -> int:
        """How many discs like the one at (row, column) follow it in one direction."""
        disc, length = board[row, column], 0
        while True:
            row, column = row + down, column + right
            if not (
                0 <= row < self.rows and 0 <= column < self.columns and board[row, column] == disc
            ):
                return length
            length += 1


class Discs(gridplay.View):
    """Plane 0 holds the observer's discs, and plane 1 the opponent's."""

    def space(self, game: Any) -> gym.Space[Any]:
        return gym.spaces.MultiBinary((2, game.rows, game.columns))

    def write(self, rules: Any, state: Any, player: int, out: np.ndarray) -> None:
        for (row, column), disc in np.ndenumerate(state.board):
            if disc:
                out[int(disc != 1 + player), row, column] = 1


class ConnectFour(gridplay.Game):
    """Drop a disc into a column; four in a line win."""

    name: ClassVar = "connect_four"
    players: ClassVar = 2
    symmetric: ClassVar = True  # optional: AlphaZero then learns each position's mirror image too
    ends: ClassVar = {CONNECTED: "connected", BOARD_FULL: "board_full"}
    views: ClassVar = {"board": Discs()}

    rows: int = gridplay.option(6, "rows of the board", 4, 12)
    columns: int = gridplay.option(7, "columns of the board", 4, 12)

    @property
    def fields(self) -> dict[str, Any]:
        return {"board": (np.int8, (self.rows, self.columns)), "discs": np.int64}

    @property
    def num_actions(self) -> int:
        return self.columns

    def action_cell(self, action: int) -> tuple[int, int]:
        return 0, action  # optional: with it, `gridplay play --window` follows the mouse

    def action_name(self, action: int) -> str:
        return "abcdefghijkl"[action]

    def make_rules(self) -> gridplay.Rules:
        return ConnectFourRules(self.rows, self.columns)


ENV_ID = gridplay.register_game(ConnectFour)

if __name__ == "__main__":
    env = gym.make(ENV_ID, opponent="alphabeta:depth=2")
    env.reset(seed=0)
    print(env.step(3)[0].sum(axis=0))

    run = gridplay.train("connect_four", steps=15_000)
    result = gridplay.arena("connect_four", ["random", run.path, "alphabeta:depth=2"], games=20)
    for standing in result.policies:
        print(f"{standing.elo:5.0f}  {standing.name}")
