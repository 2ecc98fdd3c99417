"""Gumbel tree search (Danihelka et al., 2022), compiled, over many trees at once.

A small network runs inside `simulate`. Torch scores one new leaf of every tree in a single pass,
so then a simulation has two halves: `descend` finds the leaves, and `expand` backs up the answers.

The root divides its simulations by sequential halving among the actions with the greatest
gumbel + log prior. Other nodes steer their visits toward the improved policy

    pi'(a)  proportional to  prior(a) * exp(sigma(q(a)))

in which an unvisited action takes, as its q, a mix of the node's own value and its children's.
With two players and no chance, every new position is screened first, so no simulation is spent on
overlooking a win in one, and a node is *settled* once its children's results give its own.

A network of action values has a q for every action, and no prior. Then pi' follows from the q's
alone, and a node is worth its best one. See nodes.py for the tree and for how values are backed up.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.rng import Rng, random_fraction
from ...envs.core.rules import RUNNING, Record
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import bit_length, copy_record
from .chance import Chance, Payoff, final_value
from .evaluations import Scratch, count_wins, list_marked, wins_at_once
from .heuristics import MoveOrdering
from .nodes import (
    NONE,
    Trees,
    add_node,
    back_up,
    child_value,
    settle_above,
    step,
    write_action_values,
)

# sigma(q) = (_VISIT_OFFSET + the most visits) * _VALUE_SCALE * q, with q stretched to fill 0..1.
_VISIT_OFFSET, _VALUE_SCALE = 50, 0.1
_LEAST_RANGE = 0.01  # of all the tree's q's; smaller differences are not stretched so far
_LEAST_PRIOR = 1e-20  # of an action that may be searched
_LEAST_FACTOR = -500.0  # as a power of e
_PROBES = 2  # actions that screening tries for a threat; one might itself be the only defence


class Schedule(NamedTuple):
    considered: int
    simulations: int  # that are expected in all; under a clock, the estimate changes
    screens: bool  # new positions for wins in one
    settles: bool  # nodes by their children's results
    payoff: Payoff


@kernel
def set_root(
    trees: Trees, states: np.ndarray, rngs: np.ndarray, noise: float, payoff: Payoff
) -> None:
    """Give a root to each tree that has no nodes in use, and new noise to all."""
    for tree in range(len(rngs)):
        root = trees.roots[tree]
        root.contenders = root.turn = 0
        if root.used == 0:
            copy_record(trees.states[tree, 0], states[tree])
            add_node(trees, tree, NONE, NONE)
            root.low, root.high = (-1.0, 1.0) if payoff.result else (np.inf, -np.inf)
        for action in range(trees.noise.shape[1]):
            uniform = random_fraction(rngs[tree]) + 1e-300
            trees.noise[tree, action] = -noise * math.log(-math.log(uniform))
            trees.ranking[tree, action] = action
        if root.used == 1:  # or the outcomes that a kept tree has seen would come again
            root.phase = random_fraction(rngs[tree])


@kernel
def simulate(
    rules: Any,
    chance: Chance,
    ordering: MoveOrdering,
    trees: Trees,
    schedule: Schedule,
    scratch: Scratch,
    rngs: np.ndarray,
    network: Any,
    count: int,
) -> bool:
    """That many simulations in each tree, by a `LeafNetwork`. Returns false if it gave NaN."""
    for tree in range(len(rngs)):
        for _ in range(count):
            leaf = _descend(rules, chance, ordering, trees, tree, schedule, scratch, rngs[tree])
            if leaf != NONE:
                value = network.evaluate(rules, trees.states[tree, leaf], scratch.mask, True)
                if not _expand(trees, schedule.payoff, tree, leaf, network.priors, value):
                    return False
    return True


@kernel
def descend(
    rules: Any,
    chance: Chance,
    ordering: MoveOrdering,
    trees: Trees,
    schedule: Schedule,
    scratch: Scratch,
    rngs: np.ndarray,
) -> None:
    for tree in range(len(rngs)):
        trees.roots[tree].leaf = _descend(
            rules, chance, ordering, trees, tree, schedule, scratch, rngs[tree]
        )


@kernel
def expand(
    trees: Trees, payoff: Payoff, waiting: np.ndarray, priors: np.ndarray, values: np.ndarray
) -> bool:
    for row, tree in enumerate(waiting):
        if not _expand(
            trees, payoff, tree, trees.roots[tree].leaf, priors[row], float(values[row])
        ):
            return False
    return True


@jitable
def _descend(
    rules: Any,
    chance: Chance,
    ordering: MoveOrdering,
    trees: Trees,
    tree: int,
    schedule: Schedule,
    scratch: Scratch,
    rng: Rng,
) -> int:
    """A new node that needs the network, or NONE if the simulation needs none.

    The first is the root itself. A leaf's priors mark its actions until it is expanded.
    """
    nodes, index = trees.nodes[tree], 0
    while nodes[index].visits and not nodes[index].settled:
        action = _inner_action(trees, tree, index) if index else _root_action(trees, tree, schedule)
        index = step(rules, chance, schedule.payoff, trees, tree, index, action, rng)
    state, leaf = trees.states[tree, index], nodes[index]
    if state.end != RUNNING:
        leaf.settled, leaf.guess = True, final_value(schedule.payoff, state)
    elif not leaf.settled:
        if schedule.screens and ordering.may_end_soon(rules, state):
            leaf.guess = _screen(rules, state, rng, scratch)
            leaf.settled = leaf.guess != 0 and index != 0
        else:
            scratch.mask[:] = 0
            rules.write_mask(state, scratch.mask)
        for action in range(len(scratch.mask)):
            trees.priors[tree, index, action] = scratch.mask[action]
    if leaf.settled:
        back_up(trees, tree, index, leaf.guess)
        if schedule.settles:
            settle_above(trees, tree, index)
    return NONE if leaf.settled else index


@jitable
def _expand(
    trees: Trees, payoff: Payoff, tree: int, leaf: int, priors: np.ndarray, value: float
) -> bool:
    """A network of action values gives those as its `priors`."""
    own, is_finite = trees.priors[tree, leaf], math.isfinite(value)
    for action in range(len(priors)):
        if trees.estimates.shape[2]:
            trees.estimates[tree, leaf, action] = priors[action]
        else:
            own[action] *= max(priors[action], _LEAST_PRIOR)
        is_finite &= math.isfinite(priors[action])
    value = min(max(value, -1.0), 1.0) if payoff.result else value
    back_up(trees, tree, leaf, trees.nodes[tree, leaf].guess or value)
    return is_finite


@kernel
def conclude(trees: Trees, actions: np.ndarray, policies: np.ndarray, values: np.ndarray) -> None:
    """Each root's choice, its improved policy, and that policy's value."""
    for tree in range(len(actions)):
        _rank(trees, tree, trees.roots[tree].contenders, 1)
        actions[tree], values[tree] = trees.ranking[tree, 0], _improve(trees, tree, 0)
        for action in range(policies.shape[1]):
            policies[tree, action] = trees.improved[action]


@jitable
def _root_action(trees: Trees, tree: int, schedule: Schedule) -> int:
    """The contenders take turns. After each round, the better half goes on."""
    root = trees.roots[tree]
    if root.contenders == 0 or _is_round_over(root, schedule.simulations):
        among, keep = root.contenders, min(root.contenders, max(2, root.contenders // 2))
        if among == 0:
            for prior in trees.priors[tree, 0]:
                among, keep = among + 1, min(schedule.considered, keep + int(prior > 0))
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
def _inner_action(trees: Trees, tree: int, index: int) -> int:
    """The action whose fraction of the visits falls furthest short of pi'."""
    _improve(trees, tree, index)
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


@jitable
def _improve(trees: Trees, tree: int, index: int) -> float:
    """Write pi' into `trees.improved`; returns the mean q under it."""
    if trees.estimates.shape[2]:
        return _follow_action_values(trees, tree, index)
    nodes, priors, improved = trees.nodes[tree], trees.priors[tree, index], trees.improved
    node = nodes[index]
    child, most_visits, mass, weighted, low, high = node.child, 0, 1e-300, 0.0, np.inf, -np.inf
    while child != NONE:
        q, prior = child_value(node, nodes[child]), float(priors[nodes[child].action])
        mass, weighted, low, high = mass + prior, weighted + prior * q, min(low, q), max(high, q)
        most_visits, child = max(most_visits, nodes[child].visits), nodes[child].sibling
    mixed = (node.guess + (node.visits - 1) * weighted / mass) / node.visits
    low, high = min(low, mixed), max(high, mixed)
    least = max(_LEAST_RANGE * (trees.roots[tree].high - trees.roots[tree].low), 1e-200)
    slope = (_VISIT_OFFSET + most_visits) * _VALUE_SCALE / max(high - low, least)

    unvisited = math.exp(max(slope * (mixed - high), _LEAST_FACTOR))
    for action in range(len(improved)):
        improved[action] = float(priors[action]) * unvisited
    child, gain = node.child, 0.0
    while child != NONE:
        q, action = child_value(node, nodes[child]), nodes[child].action
        improved[action] = float(priors[action]) * math.exp(max(slope * (q - high), _LEAST_FACTOR))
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
        values[action] = max(nearness * nearness, _LEAST_PRIOR) if is_legal else 0.0
    scale = 1 / values.sum()
    for action in range(len(values)):
        values[action] *= scale
    return best


@jitable
def _screen(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """Mark in `scratch.mask` the actions worth searching. Returns 1 or -1 if the result is known.

    They are those that win at once, if any do; else those not seen to let the opponent win at once;
    else all.
    """
    if count_wins(rules, state, rng, scratch):
        return 1
    rules.write_mask(state, scratch.mask)
    actions, kept, probes, threat = scratch.actions, 0, 0, -1
    for action in actions[: list_marked(scratch.mask, actions)]:
        if threat >= 0 or probes < _PROBES:
            after = scratch.states[2]
            copy_record(after, state)
            rules.play(after, action, rng)
            if after.end == RUNNING and after.player != state.player:
                probes += 1
                still_open = threat >= 0 and rules.allows(after, threat)
                if still_open and wins_at_once(rules, after, threat, rng, scratch):
                    continue
                if count_wins(rules, after, rng, scratch):
                    threat = int(scratch.mask.argmax())
                    continue
        actions[kept], kept = action, kept + 1
    scratch.mask[:] = 0
    if kept == 0:
        rules.write_mask(state, scratch.mask)
        return -1
    for action in actions[:kept]:
        scratch.mask[action] = 1
    return 0
