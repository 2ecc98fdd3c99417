"""The trees of the guided search: their nodes, how they grow, and how values are backed up.

A node's children are a linked list. A move in which chance has a say leads to a chance node, whose
children are the outcomes; it holds no position of its own.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import Rng
from ...envs.core.rules import Record
from ...envs.jit.compiled import inline, jitable
from ...envs.jit.lanes import aligned_zeros, sum_and_greatest, whole_vectors
from ...envs.jit.primitives import copy_record, record_dtype
from .chance import CERTAIN, SAMPLED, Chance, Payoff
from .evaluations import for_player

NONE, UNKNOWN = -1, -2
LEAST_PRIOR = np.float32(1e-20)  # of an action that may be searched
_DOUBT = 0.02  # of a settled node's mean is kept, so that plain wins and obscure losses come first

_NODE = record_dtype(
    dict.fromkeys(("guess", "total"), np.float64)  # the first value and the sum, for its player
    | dict.fromkeys(("reward", "discount"), np.float64)  # of the step that leads here
    | {"outcome": np.int64, "probability": np.float64}  # if that was chance's
    | dict.fromkeys(("player", "visits", "action", "parent", "child", "sibling"), np.int32)
    | {"prior": np.float32}  # of its action, as the search weighs it
    # Of its actions with no child yet: the likeliest, or UNKNOWN; its prior; and the sum of theirs.
    | {"untried": np.int32, "untried_prior": np.float32, "untried_mass": np.float32}
    | dict.fromkeys(("settled", "is_chance"), np.bool_)
)
_ROOT = record_dtype(
    dict.fromkeys(("used", "leaf", "contenders", "rounds", "turn", "is_decided"), int)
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
    untried: np.ndarray  # likewise, padded with zeros to whole vectors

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
            aligned_zeros(whole_vectors(actions)),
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
    node.untried = UNKNOWN
    if parent != NONE:
        above = nodes[parent]
        is_next = action == above.untried
        node.prior = above.untried_prior if is_next else trees.priors[tree, parent, action]
        node.sibling, above.child, above.untried = above.child, root.used, UNKNOWN
    root.used += 1
    return root.used - 1


@jitable
def find_untried(trees: Trees, tree: int, index: int, flattens: bool) -> None:
    """Fill in a node's `untried` fields. Flattened priors are raised to the power of 3/4."""
    nodes, priors, left = trees.nodes[tree], trees.priors[tree, index], trees.untried
    for action in range(len(priors)):
        root = np.sqrt(priors[action])
        left[action] = root * np.sqrt(root) if flattens else priors[action]
    node, child = nodes[index], nodes[index].child
    while child != NONE:
        left[nodes[child].action], child = 0, nodes[child].sibling
    node.untried_mass, node.untried_prior, action = sum_and_greatest(left)
    node.untried = action if node.untried_prior > 0 else NONE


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
def proven_result(trees: Trees, tree: int, index: int) -> float:
    """A node is won if one action wins; otherwise its result is NaN until all are settled."""
    nodes, best, unknown = trees.nodes[tree], -1.0, 0
    for prior in trees.priors[tree, index]:
        unknown += int(prior > 0)
    child = nodes[index].child
    while child != NONE:
        if nodes[child].settled:
            result = for_player(nodes[child].guess, nodes[child].player, nodes[index].player)
            best, unknown = max(best, result), unknown - 1
        child = nodes[child].sibling
    return math.nan if unknown and best < 1 else best


@jitable
def settle_above(trees: Trees, tree: int, leaf: int) -> None:
    """Up to the root, which stays open."""
    nodes, index = trees.nodes[tree], trees.nodes[tree, leaf].parent
    while index > 0:
        node, result = nodes[index], proven_result(trees, tree, index)
        if math.isnan(result):
            return
        node.total = _DOUBT * node.total + (1 - _DOUBT) * result * node.visits
        node.settled, node.guess, index = True, result, node.parent
