"""The trees of the guided search: their nodes, how they grow, and how values are backed up.

A node's children are a linked list. A move in which chance has a say leads to a chance node, whose
children are the outcomes; it holds no position of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import Rng
from ...envs.core.rules import Record
from ...envs.jit.compiled import inline, jitable
from ...envs.jit.primitives import copy_record, record_dtype
from .chance import CERTAIN, SAMPLED, Chance, Payoff
from .evaluations import for_player

NONE = -1
_DOUBT = 0.02  # of a settled node's mean is kept, so that plain wins and obscure losses come first

_NODE = record_dtype(
    dict.fromkeys(("guess", "total"), np.float64)  # the first value and the sum, for its player
    | dict.fromkeys(("reward", "discount"), np.float64)  # of the step that leads here
    | {"outcome": np.int64, "probability": np.float64}  # if that was chance's
    | dict.fromkeys(("player", "visits", "action", "parent", "child", "sibling"), np.int32)
    | dict.fromkeys(("settled", "is_chance"), np.bool_)
)
_ROOT = record_dtype(
    dict.fromkeys(("used", "leaf", "contenders", "rounds", "turn"), int)
    | dict.fromkeys(("phase", "low", "high"), np.float64)  # see `Chance`; the extremes of the q's
)


class Trees(NamedTuple):
    """B trees of up to N nodes, each with its root at 0, over A actions."""

    states: np.ndarray  # [B, N]
    nodes: np.ndarray  # [B, N]
    priors: np.ndarray  # [B, N, A]; 0 marks an action that is illegal or screened out
    estimates: np.ndarray  # [B, N, A] a network's action values; without those, A is 0
    roots: np.ndarray  # [B]
    noise: np.ndarray  # [B, A]
    ranking: np.ndarray  # [B, A] the root's actions, the contenders first
    improved: np.ndarray  # [A] working memory

    @classmethod
    def of(cls, game: Game, count: int, simulations: int, has_estimates: bool = False) -> "Trees":
        size, actions = simulations * nodes_a_simulation(game) + 1, game.num_actions
        return cls(
            np.zeros((count, size), game.dtype),
            np.empty((count, size), _NODE),
            np.empty((count, size, actions), np.float32),
            np.empty((count, size, actions * has_estimates), np.float64),
            np.zeros(count, _ROOT),
            np.empty((count, actions)),
            np.empty((count, actions), np.int64),
            np.empty(actions),
        )

    @staticmethod
    def bytes_a_simulation(game: Game, has_estimates: bool = False) -> int:
        own = game.dtype.itemsize + _NODE.itemsize + (4 + 8 * has_estimates) * game.num_actions
        return nodes_a_simulation(game) * own


def nodes_a_simulation(game: Game) -> int:
    """At most: a chance node, and its outcome."""
    return 1 + game.chance


@inline
def child_value(node: Record, child: Record) -> float:
    """The q of the step from `node` to `child`."""
    mean = for_player(child.total / child.visits, child.player, node.player)
    return child.reward + child.discount * mean


@jitable
def step(
    rules: Any,
    chance: Chance,
    payoff: Payoff,
    trees: Trees,
    tree: int,
    index: int,
    action: int,
    rng: Rng,
) -> int:
    """The node of the position that `action` leads to this time, made if it is new."""
    nodes, states, root = trees.nodes[tree], trees.states[tree], trees.roots[tree]
    move = int(nodes[index].child)
    while move != NONE and nodes[move].action != action:
        move = nodes[move].sibling
    if move != NONE and not nodes[move].is_chance:
        return move
    copy_record(states[root.used], states[index])
    visits = 0 if move == NONE else int(nodes[move].visits)
    reward, outcome, probability = chance.play(
        rules, states[root.used], int(action), rng, visits, root.phase
    )
    if outcome != CERTAIN:
        if move == NONE:
            copy_record(states[root.used + 1], states[root.used])
            move = add_node(trees, tree, index, action)
            nodes[move].is_chance, nodes[move].player = True, nodes[index].player
        index, found = move, int(nodes[move].child)
        while found != NONE and nodes[found].outcome != outcome:
            found = nodes[found].sibling
        if found != NONE:
            return found
    found = add_node(trees, tree, index, action)
    nodes[found].reward, nodes[found].discount = payoff.rewards * reward, payoff.discount
    nodes[found].outcome, nodes[found].probability = outcome, probability
    return found


@inline
def add_node(trees: Trees, tree: int, parent: int, action: int) -> int:
    """For the state that lies in the first unused place."""
    nodes, root = trees.nodes[tree], trees.roots[tree]
    node = nodes[root.used]
    node.player, node.action, node.parent = trees.states[tree, root.used].player, action, parent
    node.child = node.sibling = NONE
    node.guess = node.total = node.reward = node.probability = node.visits = 0
    node.discount, node.outcome, node.settled, node.is_chance = 1, CERTAIN, False, False
    if parent != NONE:
        node.sibling, nodes[parent].child = nodes[parent].child, root.used
    root.used += 1
    return root.used - 1


@jitable
def back_up(trees: Trees, tree: int, leaf: int, value: float) -> None:
    """Each node passes on what its total has gained, so a parent's stays that of its children."""
    nodes, root, index = trees.nodes[tree], trees.roots[tree], leaf
    nodes[leaf].guess = value
    while index != NONE:
        node = nodes[index]
        node.visits += 1
        if node.is_chance and nodes[node.child].probability != SAMPLED:
            value = node.visits * _expectation(trees, tree, index) - node.total
        elif trees.estimates.shape[2] and index != leaf and not node.is_chance:
            value = node.visits * write_action_values(trees, tree, index) - node.total
        node.total += value
        if node.parent != NONE:
            parent, q = nodes[node.parent], child_value(nodes[node.parent], node)
            value = node.reward + node.discount * for_player(value, node.player, parent.player)
            root.low, root.high = min(root.low, q), max(root.high, q)
        index = node.parent


@jitable
def _expectation(trees: Trees, tree: int, index: int) -> float:
    """Of a chance node. Outcomes yet unseen count as the network's q, or else as the others do."""
    nodes = trees.nodes[tree]
    node, child, total, mass = nodes[index], nodes[index].child, 0.0, 0.0
    while child != NONE:
        total += nodes[child].probability * child_value(node, nodes[child])
        mass, child = mass + nodes[child].probability, nodes[child].sibling
    if trees.estimates.shape[2]:
        return total + max(1 - mass, 0.0) * trees.estimates[tree, node.parent, node.action]
    return total / mass


@jitable
def write_action_values(trees: Trees, tree: int, index: int) -> float:
    """Into `improved`: the searched q's, else the network's; -inf if illegal. Returns the best."""
    nodes, values = trees.nodes[tree], trees.improved
    for action in range(len(values)):
        is_legal = trees.priors[tree, index, action] > 0
        values[action] = trees.estimates[tree, index, action] if is_legal else -np.inf
    child = nodes[index].child
    while child != NONE:
        values[nodes[child].action] = child_value(nodes[index], nodes[child])
        child = nodes[child].sibling
    best = -np.inf
    for value in values:
        best = max(best, value)
    return best


@jitable
def settle_above(trees: Trees, tree: int, leaf: int) -> None:
    """A node is won if one action wins; otherwise it is settled once all of them are."""
    nodes, index = trees.nodes[tree], trees.nodes[tree, leaf].parent
    while index > 0:
        node, best, unknown = nodes[index], -1.0, 0
        for prior in trees.priors[tree, index]:
            unknown += int(prior > 0)
        child = node.child
        while child != NONE:
            if nodes[child].settled:
                result = for_player(nodes[child].guess, nodes[child].player, node.player)
                best, unknown = max(best, result), unknown - 1
            child = nodes[child].sibling
        if unknown and best < 1:
            return
        node.total = _DOUBT * node.total + (1 - _DOUBT) * best * node.visits
        node.settled, node.guess, index = True, best, node.parent
