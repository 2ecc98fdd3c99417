"""How OpenSpiel's Gomoku is timed: random legal play, with an observation at every step."""

import random
from collections.abc import Callable
from typing import Any

import pyspiel

from timing import Meter, meter

GAME = pyspiel.load_game("gomoku")


def steps(observe: Callable[[Any], object]) -> Meter:
    rng = random.Random(0)

    def work() -> int:
        state = GAME.new_initial_state()
        while not state.is_terminal():
            observe(state)
            state.apply_action(rng.choice(state.legal_actions()))
        return state.move_number()

    return meter(work)
