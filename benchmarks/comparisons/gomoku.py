"""Gomoku against OpenSpiel's, and against PettingZoo's Connect Four."""

from functools import partial

import pettingzoo

import gridplay
from gomoku_aec import aec_steps
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.search.mcts import Mcts
from timing import Comparison, Meter, Peer, meter
from workloads import batch_steps

GOMOKU = "gridplay/Gomoku-v0"
SIMULATIONS = 2000  # a search, as the peer has
NEW_ARRAYS = Peer("OpenSpiel, a new NumPy array a step", "open_spiel_gomoku")
IN_PLACE = Peer("OpenSpiel, one array overwritten in place", "open_spiel_gomoku_in_place")
CONNECT_FOUR = Peer("PettingZoo's Connect Four", "pettingzoo_connect_four")
MCTS_BOT = Peer("OpenSpiel's C++ `MCTSBot`", "open_spiel_gomoku_mcts")


def simulations() -> Meter:
    game, rngs = gridplay.make_game("gomoku"), make_rngs([0])
    search = Mcts(simulations=SIMULATIONS, rollout="random")
    return meter(lambda: search.analyze(game.new_state(), rngs).stats.simulations)


def aec() -> Meter:
    return aec_steps(pettingzoo.make("aec", GOMOKU))


# Without an opponent a step is one move, as it is for the peer.
batch = partial(batch_steps, GOMOKU, opponent=None)

COMPARISONS = [
    Comparison("Gomoku, batch, board", batch, NEW_ARRAYS, 50),
    Comparison("Gomoku, batch, board", batch, IN_PLACE),
    Comparison("Gomoku, PettingZoo env", aec, CONNECT_FOUR, 4),
    Comparison("Gomoku, MCTS simulations", simulations, MCTS_BOT, 25),
]
