"""2048 as a game of your own, learned by `td` with n-tuples (after Szubert and Jaskowski, 2014).

`td` needs two things. The rules split a move in two: the slide, which leaves an *afterstate*, and
the new tile, whose *outcomes* they list. And a view describes each action's afterstate in one row.

    python game_2048.py [STEPS [GAMES]]
"""

import sys
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import gridplay

STUCK, TILES = 1, 16  # a cell holds 0, or n for the tile 2**n
POINTS_A_REWARD = 100

_CELLS = np.arange(16).reshape(4, 4)
LINES = np.array([np.rot90(_CELLS, turns) for turns in range(4)])  # [action, line], front first
SQUARES = [_CELLS[r : r + 2, c : c + 2].ravel() for r in range(3) for c in range(3)]
TUPLES = np.array([*_CELLS, *_CELLS.T, *SQUARES])  # four cells each


@gridplay.compiled
class Rules2048(gridplay.Rules):
    def start(self, state: Any, rng: Any) -> None:
        state.board[:] = 0
        for _ in range(2):
            self.apply_outcome(state, self.draw(state, rng))

    def allows(self, state: Any, action: int) -> bool:
        for line in range(4):
            for place in range(3):
                front = state.board[LINES[action, line, place]]
                behind = state.board[LINES[action, line, place + 1]]
                if behind and (front == 0 or front == behind < TILES - 1):
                    return True
        return False

    def play(self, state: Any, action: int, rng: Any) -> float:
        return self.to_afterstate(state, action) + self.apply_outcome(state, self.draw(state, rng))

    def to_afterstate(self, state: Any, action: int) -> float:
        points = self.slide(state.board, action)
        state.score += points
        return points / POINTS_A_REWARD

    def write_outcomes(self, state: Any, probabilities: np.ndarray) -> None:
        """Outcome 2c puts a 2 on cell c, and 2c + 1 a 4."""
        for cell in range(16):
            if state.board[cell] == 0:
                probabilities[2 * cell] = 0.9 / self.empty_cells(state)
                probabilities[2 * cell + 1] = 0.1 / self.empty_cells(state)

    def apply_outcome(self, state: Any, outcome: int) -> float:
        state.board[outcome // 2] = 1 + outcome % 2
        state.end = STUCK
        for action in range(4):
            state.end = 0 if self.allows(state, action) else state.end
        return 0.0

    def draw(self, state: Any, rng: Any) -> int:
        skip, cell = gridplay.random_below(rng, self.empty_cells(state)), 0
        while state.board[cell] or skip:
            skip, cell = skip - int(state.board[cell] == 0), cell + 1
        return 2 * cell + int(gridplay.random_below(rng, 10) == 0)

    def empty_cells(self, state: Any) -> int:
        count = 0
        for cell in range(16):
            count += int(state.board[cell] == 0)
        return count

    def slide(self, board: np.ndarray, action: int) -> int:
        """In place; returns the points."""
        points = 0
        for line in range(4):
            filled, may_merge = 0, False
            for place in range(4):
                tile, board[LINES[action, line, place]] = int(board[LINES[action, line, place]]), 0
                if may_merge and tile == board[LINES[action, line, filled - 1]] < TILES - 1:
                    board[LINES[action, line, filled - 1]] += 1
                    points, may_merge = points + (2 << tile), False
                elif tile:
                    board[LINES[action, line, filled]] = tile
                    filled, may_merge = filled + 1, True
        return points


@gridplay.compiled
class Board(gridplay.View):
    """A plane for each tile."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((TILES, 4, 4))

    def write(self, rules: Any, state: Any, player: int, out: np.ndarray) -> None:
        for cell in range(16):
            out[state.board[cell], cell // 4, cell % 4] = 1


@gridplay.compiled
class Tuples(gridplay.View):
    """For each slide: the tiles that it leaves in each line and square, and then its reward."""

    def has_row_per_action(self) -> bool:
        return True

    def categories(self, game: Any) -> list[int]:
        return [TILES**4] * len(TUPLES)

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, TILES**4, (4, len(TUPLES) + 1), np.float32)

    def write(self, rules: Any, state: Any, player: int, out: np.ndarray) -> None:
        for action in range(4):
            if rules.allows(state, action):
                row = out[action]  # compiled code cannot allocate, so the slide is made in here
                for cell in range(16):
                    row[cell] = state.board[cell]
                row[len(TUPLES)], packed = rules.slide(row, action) / POINTS_A_REWARD, 0
                for cell in range(16):
                    packed |= int(row[cell]) << (4 * cell)
                for place in range(len(TUPLES)):
                    category = 0
                    for cell in TUPLES[place]:
                        category = TILES * category + (packed >> (4 * int(cell)) & 15)
                    row[place] = category


class Game2048(gridplay.Game):
    """Slide the tiles left, up, right or down; equal ones merge, and a new one appears."""

    name = "game2048"
    chance = True
    num_actions, num_outcomes = 4, 32
    ends: ClassVar = {STUCK: "stuck"}
    fields: ClassVar = {"board": (np.int64, 16)}
    views: ClassVar = {"board": Board(), "tuples": Tuples()}

    def make_rules(self) -> Rules2048:
        return Rules2048()

    def action_name(self, action: int) -> str:
        return ("left", "up", "right", "down")[action]

    def plane_label(self, plane: int) -> str:
        return str(2**plane) if plane else ""

    def outcome_name(self, outcome: int) -> str:
        return f"{2 << outcome % 2} in row {outcome // 8}, column {outcome // 2 % 4}"

    def read_position(self, position: Any, state: Any) -> None:
        super().read_position(position, state)
        if not ((state.board >= 0) & (state.board < TILES)).all():
            raise gridplay.UsageError(f"a cell holds a number from 0 to {TILES - 1}")


ENV_ID = gridplay.register_game(Game2048)


def greatest_tiles(policy: Any, games: int) -> np.ndarray:
    played = gridplay.rollout(gym.make_vec(ENV_ID, games), policy, episodes=games, seed=1)
    planes = played.next_observations[played.terminated].any(axis=(2, 3))
    return 2 ** (planes * np.arange(TILES)).max(axis=1)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 2_000_000
    games = int(sys.argv[2]) if sys.argv[2:] else 20
    sums = {"layers": 0, "standardise": False}  # one weight for each tuple's tiles, added up
    batches = {"num_envs": 256, "segment_steps": 4, "minibatch": 1024, "random_share": 0.0}
    env = {"observation": "tuples"}
    run = gridplay.train(
        "game2048", "td", env=env, steps=steps, gamma=1.0, learning_rate=0.03, **sums, **batches
    )
    for name, policy in (("random", "random"), ("td", run.policy)):
        print(name, gridplay.evaluate("game2048", policy, 200))
    for simulations in (0, 100):
        tiles = greatest_tiles(run.load(simulations=simulations), games)
        reached = (f"{tile} in {(tiles >= tile).sum()}" for tile in (2048, 4096, 8192))
        print(f"With {simulations} simulations, of {games} games: {', '.join(reached)}")
