"""OpenSpiel's C++ MCTSBot on the empty Gomoku board, with one random rollout a simulation."""

import pyspiel

from timing import Meter, meter, serve

SIMULATIONS = 2000


def simulations() -> Meter:
    game, rollouts = pyspiel.load_game("gomoku"), pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, rollouts, 2**0.5, SIMULATIONS, 1000, False, 0, False)
    return meter(lambda: bot.mcts_search(game.new_initial_state()).explore_count)


serve(simulations())
