"""How a long search of two players chooses its way down the tree: by PUCT (Silver et al., 2018).

    the greatest  q(a) + EXPLORATION * prior(a) * sqrt(N) / (1 + N(a))

Gumbel search is made for few simulations. Given thousands, it grows greedy and seldom returns
to a move that once looked bad, and its root never takes up a move that it passed over.

The priors are flattened, since a long search can afford to doubt the network. An action that is
proven to lose is not searched again, and the others share its prior.
"""

import math

import numpy as np

from ...envs.jit.compiled import inline, jitable, kernel
from .evaluations import for_player
from .nodes import NONE, UNKNOWN, Trees, child_value, find_untried, proven_result

EXPLORATION = 1.4
FIRST_PLAY = 0.3  # times the root of the tried priors: how far an untried q lies below its node's
_MORE_THAN_VISITS = 2.0**32


@jitable
def next_action(trees: Trees, tree: int, index: int) -> int:
    """Of a node whose result is not proven."""
    nodes = trees.nodes[tree]
    node = nodes[index]
    if node.untried == UNKNOWN:
        find_untried(trees, tree, index, True)
    child, tried = node.child, 0.0
    while child != NONE:
        tried += 0 if _result(nodes[child], node.player) < 0 else nodes[child].prior
        child = nodes[child].sibling
    mass = tried + node.untried_mass + 1e-300
    weight, best, most = EXPLORATION * math.sqrt(node.visits) / mass, node.untried, -np.inf
    if best != NONE:
        most = node.total / node.visits - FIRST_PLAY * math.sqrt(tried / mass)
        most += weight * node.untried_prior
    child = node.child
    while child != NONE:
        own = nodes[child]
        score = child_value(node, own) + weight * own.prior / (1 + own.visits)
        if best == NONE or (score > most and _result(own, node.player) >= 0):
            best, most = own.action, -np.inf if _result(own, node.player) < 0 else score
        child = own.sibling
    return best


@inline
def _result(child: np.record, player: int) -> float:
    """For the player who moves there; 0 unless it is proven."""
    return for_player(child.guess, child.player, player) if child.settled else 0.0


@jitable
def is_decided(trees: Trees, tree: int) -> bool:
    """Whether the root's result is proven."""
    nodes = trees.nodes[tree]
    return nodes[0].child != NONE and not math.isnan(proven_result(trees, tree, 0))


@kernel
def conclude(trees: Trees, actions: np.ndarray, policies: np.ndarray, values: np.ndarray) -> None:
    """Each root's choice and its q, and the fractions of the visits.

    The choice is a proven win; else the most visited action that is not proven to lose.
    """
    for tree in range(len(actions)):
        nodes, most = trees.nodes[tree], -np.inf
        policies[tree][:] = 0
        child = nodes[0].child
        while child != NONE:
            own, q = nodes[child], child_value(nodes[0], nodes[child])
            policies[tree, own.action] = own.visits / (nodes[0].visits - 1)
            rank = _result(own, nodes[0].player) * _MORE_THAN_VISITS + own.visits + q / 2
            if rank > most:
                actions[tree], values[tree], most = own.action, q, rank
            child = own.sibling
