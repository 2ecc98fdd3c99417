"""OpenSpiel's Gomoku under random legal play, with a NumPy observation at every step."""

import random

import numpy as np
import pyspiel

from timing import rate


def steps() -> float:
    game, rng = pyspiel.load_game("gomoku"), random.Random(0)
    shape = game.observation_tensor_shape()

    def work() -> int:
        state = game.new_initial_state()
        while not state.is_terminal():
            np.array(state.observation_tensor(), np.float32).reshape(shape)
            state.apply_action(rng.choice(state.legal_actions()))
        return state.move_number()

    return rate(work)


print(steps())
