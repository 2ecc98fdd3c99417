"""How a short search chooses its way down the tree: by Gumbel search (Danihelka et al., 2022).

The root divides its simulations by sequential halving among the actions with the greatest
gumbel + log prior. Other nodes steer their visits toward the improved policy

    pi'(a)  proportional to  prior(a) * exp(sigma(q(a)))

in which an unvisited action takes, as its q, a mix of the node's own value and its children's.

A network of action values has a q for every action, and no prior. Then pi' follows from the q's
alone, and a node is worth its best one.
"""

import math

import numpy as np

from ...envs.core.rules import Record
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import bit_length
from .nodes import (
    LEAST_PRIOR,
    NONE,
    UNKNOWN,
    Trees,
    child_value,
    find_untried,
    write_action_values,
)

# sigma(q) = (_VISIT_OFFSET + the most visits) * _VALUE_SCALE * q, with q stretched to fill 0..1.
_VISIT_OFFSET, _VALUE_SCALE = 50, 0.1
_LEAST_RANGE = 0.01  # of all the tree's q's; smaller differences are not stretched so far
_LEAST_FACTOR = -500.0  # as a power of e


@kernel
def conclude(trees: Trees, actions: np.ndarray, policies: np.ndarray, values: np.ndarray) -> None:
    """Each root's choice, its improved policy, and that policy's value."""
    for tree in range(len(actions)):
        _rank(trees, tree, trees.roots[tree].contenders, 1)
        actions[tree], values[tree] = trees.ranking[tree, 0], _improve(trees, tree, 0)
        for action in range(policies.shape[1]):
            policies[tree, action] = trees.improved[action]


@jitable
def root_action(trees: Trees, tree: int, considered: int, simulations: int) -> int:
    """The contenders take turns. After each round, the better half goes on."""
    root = trees.roots[tree]
    if root.contenders == 0 or _is_round_over(root, simulations):
        among, keep = root.contenders, min(root.contenders, max(2, root.contenders // 2))
        if among == 0:
            for prior in trees.priors[tree, 0]:
                among, keep = among + 1, min(considered, keep + int(prior > 0))
            root.rounds = max(1, bit_length(keep - 1))
        _rank(trees, tree, among, keep)
        root.contenders, root.turn = keep, 0
    root.turn += 1
    return trees.ranking[tree, (root.turn - 1) % root.contenders]


@inline
def _is_round_over(root: Record, simulations: int) -> bool:
    each = max(1, simulations // (root.rounds * root.contenders))
    return root.turn >= each * root.contenders and root.turn % root.contenders == 0


@jitable
def _rank(trees: Trees, tree: int, among: int, keep: int) -> None:
    """Bring to the front the `keep` of the first `among` with the greatest gumbel + log pi'."""
    _improve(trees, tree, 0)
    ranking, scores = trees.ranking[tree], trees.improved
    for action in ranking[:among]:
        probability, gumbel = scores[action], trees.noise[tree, action]
        scores[action] = gumbel + math.log(probability) if probability else -np.inf
    for place in range(keep):
        for other in range(place + 1, among):
            if scores[ranking[other]] > scores[ranking[place]]:
                ranking[place], ranking[other] = ranking[other], ranking[place]


@jitable
def inner_action(trees: Trees, tree: int, index: int) -> int:
    """The action whose fraction of the visits falls furthest short of pi'.

    Unvisited actions share one q, so of those only the one with the greatest prior can be it.
    """
    if trees.estimates.shape[2]:
        return _inner_action_by_values(trees, tree, index)
    nodes, weights = trees.nodes[tree], trees.improved
    node = nodes[index]
    if node.untried == UNKNOWN:
        find_untried(trees, tree, index, False)
    mixed, high, slope = _sigma(trees, tree, index)
    unvisited = _factor(slope, mixed, high)
    child, total = node.child, node.untried_mass * unvisited
    while child != NONE:
        own = nodes[child]
        weights[own.action] = own.prior * _factor(slope, child_value(node, own), high)
        child, total = own.sibling, total + weights[own.action]
    child, best = node.child, node.untried
    most = -np.inf if best == NONE else node.untried_prior * unvisited / total
    while child != NONE:
        own = nodes[child]
        shortfall = weights[own.action] / total - own.visits / node.visits
        if shortfall > most:
            best, most = own.action, shortfall
        child = own.sibling
    return best


@jitable
def _inner_action_by_values(trees: Trees, tree: int, index: int) -> int:
    _follow_action_values(trees, tree, index)
    nodes, shortfalls = trees.nodes[tree], trees.improved
    child = nodes[index].child
    while child != NONE:
        shortfalls[nodes[child].action] -= nodes[child].visits / nodes[index].visits
        child = nodes[child].sibling
    best, most = 0, -np.inf
    for action in range(len(shortfalls)):
        if shortfalls[action] > most and trees.priors[tree, index, action] > 0:
            best, most = action, shortfalls[action]
    return best


@inline
def _sigma(trees: Trees, tree: int, index: int) -> tuple[float, float, float]:
    """The q of a node's unvisited actions; the greatest q; and the slope of sigma."""
    nodes = trees.nodes[tree]
    node = nodes[index]
    child, most_visits, mass, weighted, low, high = node.child, 0, 1e-300, 0.0, np.inf, -np.inf
    while child != NONE:
        q, prior = child_value(node, nodes[child]), float(nodes[child].prior)
        mass, weighted, low, high = mass + prior, weighted + prior * q, min(low, q), max(high, q)
        most_visits, child = max(most_visits, nodes[child].visits), nodes[child].sibling
    mixed = (node.guess + (node.visits - 1) * weighted / mass) / node.visits
    low, high = min(low, mixed), max(high, mixed)
    least = max(_LEAST_RANGE * (trees.roots[tree].high - trees.roots[tree].low), 1e-200)
    return mixed, high, (_VISIT_OFFSET + most_visits) * _VALUE_SCALE / max(high - low, least)


@inline
def _factor(slope: float, q: float, high: float) -> float:
    """exp(sigma(q)), in units of the greatest."""
    return math.exp(max(slope * (q - high), _LEAST_FACTOR))


@jitable
def _improve(trees: Trees, tree: int, index: int) -> float:
    """Write pi' into `trees.improved`; returns the mean q under it."""
    if trees.estimates.shape[2]:
        return _follow_action_values(trees, tree, index)
    nodes, priors, improved = trees.nodes[tree], trees.priors[tree, index], trees.improved
    node = nodes[index]
    mixed, high, slope = _sigma(trees, tree, index)
    unvisited = _factor(slope, mixed, high)
    for action in range(len(improved)):
        improved[action] = float(priors[action]) * unvisited
    child, gain = node.child, 0.0
    while child != NONE:
        q, action = child_value(node, nodes[child]), nodes[child].action
        improved[action] = float(priors[action]) * _factor(slope, q, high)
        gain, child = gain + improved[action] * (q - mixed), nodes[child].sibling
    scale = 1 / improved.sum()
    for action in range(len(improved)):
        improved[action] *= scale
    return mixed + gain * scale


@jitable
def _follow_action_values(trees: Trees, tree: int, index: int) -> float:
    """pi' falls with each action's distance from the best, in units of the runner-up's."""
    best, values, gap = write_action_values(trees, tree, index), trees.improved, np.inf
    for value in values:
        gap = min(gap, best - value) if value < best else gap
    for action in range(len(values)):
        is_legal = values[action] > -np.inf
        nearness = 1 / (1 + (best - values[action]) / gap) if is_legal else 0.0
        values[action] = max(nearness * nearness, LEAST_PRIOR) if is_legal else 0.0
    scale = 1 / values.sum()
    for action in range(len(values)):
        values[action] *= scale
    return best
