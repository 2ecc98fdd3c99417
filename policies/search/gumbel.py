"""Gumbel tree search (Danihelka et al., 2022), compiled, over many trees at once.

A small network runs inside `simulate`. Torch scores one new leaf of every tree in a single pass,
so then a simulation has two halves: `descend` finds the leaves, and `expand` backs up the answers.

The root divides its simulations by sequential halving among the actions with the greatest
gumbel + log prior. Other nodes steer their visits toward the improved policy

    pi'(a)  proportional to  prior(a) * exp(sigma(q(a)))

in which an unvisited action takes, as its q, a mix of the node's own value and its children's.
Every new position is screened first, so no simulation is spent on overlooking a win in one.
A node is *settled* once its result is known, from the rules or from its children's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import Rng, random_fraction
from ...envs.core.rules import RUNNING, Record, utility
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import bit_length, copy_record, record_dtype
from .evaluations import Scratch, count_wins, for_player, list_marked, wins_at_once
from .heuristics import MoveOrdering

NONE = -1
# sigma(q) = (_VISIT_OFFSET + the most visits) * _VALUE_SCALE * q, with q stretched to fill 0..1.
_VISIT_OFFSET, _VALUE_SCALE = 50, 0.1
_LEAST_RANGE = 0.02  # of the q's; smaller differences are not stretched so far
_LEAST_PRIOR = 1e-20  # 0 marks an action that is illegal or screened out
_LEAST_FACTOR = -500.0  # as a power of e
_DOUBT = 0.02  # of a settled node's mean is kept, so that plain wins and obscure losses come first
_PROBES = 2  # actions that screening tries for a threat; one might itself be the only defence

_NODE = record_dtype(
    dict.fromkeys(("guess", "total"), np.float64)  # the first value and the sum, for its player
    | dict.fromkeys(("player", "visits", "action", "parent", "child", "sibling"), np.int32)
    | {"settled": np.bool_}
)
_ROOT = record_dtype(dict.fromkeys(("used", "leaf", "contenders", "rounds", "turn"), int))


class Schedule(NamedTuple):
    considered: int
    simulations: int  # that are expected in all; under a clock, the estimate changes
    settles: bool  # nodes by their children's results


class Trees(NamedTuple):
    """B trees of up to N nodes, each with its root at 0, over A actions."""

    states: np.ndarray  # [B, N]
    nodes: np.ndarray  # [B, N]
    priors: np.ndarray  # [B, N, A]
    roots: np.ndarray  # [B]
    noise: np.ndarray  # [B, A]
    ranking: np.ndarray  # [B, A] the root's actions, the contenders first
    improved: np.ndarray  # [A] working memory

    @classmethod
    def of(cls, game: Game, count: int, simulations: int) -> "Trees":
        size, actions = simulations + 1, game.num_actions
        return cls(
            np.zeros((count, size), game.dtype),
            np.empty((count, size), _NODE),
            np.empty((count, size, actions), np.float32),
            np.zeros(count, _ROOT),
            np.empty((count, actions)),
            np.empty((count, actions), np.int64),
            np.empty(actions),
        )

    @staticmethod
    def bytes_a_node(game: Game) -> int:
        return game.dtype.itemsize + _NODE.itemsize + 4 * game.num_actions


@kernel
def set_root(trees: Trees, states: np.ndarray, rngs: np.ndarray, noise: float) -> None:
    """Give a root to each tree that has no nodes in use, and new noise to all."""
    for tree in range(len(rngs)):
        root = trees.roots[tree]
        root.contenders = root.turn = 0
        if root.used == 0:
            copy_record(trees.states[tree, 0], states[tree])
            _add_node(trees, tree, NONE, NONE)
        for action in range(trees.noise.shape[1]):
            uniform = random_fraction(rngs[tree]) + 1e-300
            trees.noise[tree, action] = -noise * math.log(-math.log(uniform))
            trees.ranking[tree, action] = action


@kernel
def simulate(
    rules: Any,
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
            leaf = _descend(rules, ordering, trees, tree, schedule, scratch, rngs[tree])
            if leaf != NONE:
                value = network.evaluate(rules, trees.states[tree, leaf], scratch.mask, True)
                if not _expand(trees, tree, leaf, network.priors, value):
                    return False
    return True


@kernel
def descend(
    rules: Any,
    ordering: MoveOrdering,
    trees: Trees,
    schedule: Schedule,
    scratch: Scratch,
    rngs: np.ndarray,
) -> None:
    for tree in range(len(rngs)):
        trees.roots[tree].leaf = _descend(
            rules, ordering, trees, tree, schedule, scratch, rngs[tree]
        )


@kernel
def expand(trees: Trees, waiting: np.ndarray, priors: np.ndarray, values: np.ndarray) -> bool:
    for row, tree in enumerate(waiting):
        if not _expand(trees, tree, trees.roots[tree].leaf, priors[row], float(values[row])):
            return False
    return True


@jitable
def _descend(
    rules: Any,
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
        index = _step(rules, trees, tree, index, action, rng)
    state, leaf = trees.states[tree, index], nodes[index]
    if state.end != RUNNING:
        leaf.settled, leaf.guess = True, utility(state, state.player)
    elif not leaf.settled:
        if ordering.may_end_soon(rules, state):
            leaf.guess = _screen(rules, state, rng, scratch)
            leaf.settled = leaf.guess != 0 and index != 0
        else:
            scratch.mask[:] = 0
            rules.write_mask(state, scratch.mask)
        for action in range(len(scratch.mask)):
            trees.priors[tree, index, action] = scratch.mask[action]
    if leaf.settled:
        _back_up(nodes, index, leaf.guess)
        if schedule.settles:
            _settle_above(trees, tree, index)
    return NONE if leaf.settled else index


@jitable
def _expand(trees: Trees, tree: int, leaf: int, priors: np.ndarray, value: float) -> bool:
    own, is_finite = trees.priors[tree, leaf], math.isfinite(value)
    for action in range(len(priors)):
        own[action] *= max(priors[action], _LEAST_PRIOR)
        is_finite &= math.isfinite(priors[action])
    known = trees.nodes[tree, leaf].guess
    _back_up(trees.nodes[tree], leaf, known or min(max(value, -1.0), 1.0))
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
    nodes, priors, improved = trees.nodes[tree], trees.priors[tree, index], trees.improved
    node = nodes[index]
    child, most_visits, mass, weighted, low, high = node.child, 0, 1e-300, 0.0, 1.0, -1.0
    while child != NONE:
        q, prior = child_value(node, nodes[child]), float(priors[nodes[child].action])
        mass, weighted, low, high = mass + prior, weighted + prior * q, min(low, q), max(high, q)
        most_visits, child = max(most_visits, nodes[child].visits), nodes[child].sibling
    mixed = (node.guess + (node.visits - 1) * weighted / mass) / node.visits
    low, high = min(low, mixed), max(high, mixed)
    slope = (_VISIT_OFFSET + most_visits) * _VALUE_SCALE / max(high - low, _LEAST_RANGE)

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


@inline
def child_value(node: Record, child: Record) -> float:
    """The q of the move from `node` to `child`."""
    return for_player(child.total / child.visits, child.player, node.player)


@jitable
def _step(rules: Any, trees: Trees, tree: int, index: int, action: int, rng: Rng) -> int:
    """The child that `action` leads to, made if it is new."""
    nodes, root = trees.nodes[tree], trees.roots[tree]
    found = int(nodes[index].child)
    while found != NONE and nodes[found].action != action:
        found = nodes[found].sibling
    if found != NONE:
        return found
    state = trees.states[tree, root.used]
    copy_record(state, trees.states[tree, index])
    rules.play(state, int(action), rng)
    found = _add_node(trees, tree, index, action)
    nodes[found].sibling, nodes[index].child = nodes[index].child, found
    return found


@inline
def _add_node(trees: Trees, tree: int, parent: int, action: int) -> int:
    """For the state that lies in the first unused place."""
    root = trees.roots[tree]
    node = trees.nodes[tree, root.used]
    node.player, node.action, node.parent = trees.states[tree, root.used].player, action, parent
    node.child = node.sibling = NONE
    node.guess = node.total = node.visits = node.settled = False
    root.used += 1
    return root.used - 1


@inline
def _back_up(nodes: np.ndarray, leaf: int, value: float) -> None:
    nodes[leaf].guess, index = value, leaf
    while index != NONE:
        node = nodes[index]
        node.visits += 1
        node.total += for_player(value, nodes[leaf].player, node.player)
        index = node.parent


@jitable
def _settle_above(trees: Trees, tree: int, leaf: int) -> None:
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
