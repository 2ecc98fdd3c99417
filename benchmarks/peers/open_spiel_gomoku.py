"""OpenSpiel's Gomoku under random legal play, with a NumPy observation at every step."""

import random

import pyspiel
from open_spiel.python.observation import make_observation

from timing import rate


def steps() -> float:
    game, rng = pyspiel.load_game("gomoku"), random.Random(0)
    observer = make_observation(game)  # fills a NumPy array in place, their quickest way

    def work() -> int:
        state = game.new_initial_state()
        while not state.is_terminal():
            observer.set_from(state, state.current_player())
            state.apply_action(rng.choice(state.legal_actions()))
        return state.move_number()

    return rate(work)


print(steps())
