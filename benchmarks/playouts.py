"""Random playout moves a second, for every two-player game in one run on one core."""

from typing import Any

import numpy as np

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.core.rules import RUNNING
from gridplay.envs.jit.compiled import kernel
from gridplay.envs.jit.primitives import copy_record
from gridplay.envs.registry import GAMES
from timing import Meter, meter, steady


@kernel
def _play_out(
    rules: Any, states: np.ndarray, rngs: np.ndarray, mask: np.ndarray, games: int
) -> int:
    moves, state, rng = 0, states[1], rngs[0]
    for _ in range(games):
        copy_record(state, states[0])
        while state.end == RUNNING:
            rules.play(state, rules.random_action(state, rng, mask), rng)
            moves += 1
    return moves


def playout_moves(game: gridplay.Game) -> Meter:
    states = np.array([game.new_state().record] * 2, game.dtype)
    rngs, mask = make_rngs([0]), np.zeros(game.num_actions, np.int8)
    return meter(lambda: _play_out(game.rules, states, rngs, mask, 200))


if __name__ == "__main__":
    for name, entry in GAMES.items():
        if entry.players == 2:
            moves = steady(playout_moves(gridplay.make_game(name)))
            print(f"{name}: {moves:,.0f} moves/s", flush=True)
