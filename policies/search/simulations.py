"""The simulations of the guided search, compiled, over many trees at once.

A small network runs inside `simulate`. Torch scores one new leaf of every tree in a single pass,
so then a simulation has two halves: `descend` finds the leaves, and `expand` backs up the answers.

With two players and no chance, every new position is screened first, so no simulation is spent on
overlooking a win in one, and a node is *settled* once its children's results give its own.

The way down is chosen in gumbel.py or puct.py. See nodes.py for how values are backed up.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.rng import Rng, random_fraction
from ...envs.core.rules import RUNNING
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import copy_record
from . import gumbel, puct
from .chance import Chance, Payoff, final_value
from .evaluations import Scratch
from .heuristics import MoveOrdering
from .nodes import (
    LEAST_PRIOR,
    NONE,
    Trees,
    add_node,
    back_up,
    settle_above,
    step,
)


class Schedule(NamedTuple):
    considered: int
    simulations: int  # that are expected in all; under a clock, the estimate changes
    screens: bool  # new positions, by the rules alone
    settles: bool  # nodes by their children's results
    is_long: bool  # and so it descends by PUCT
    payoff: Payoff


@kernel
def set_root(
    trees: Trees, states: np.ndarray, rngs: np.ndarray, noise: float, payoff: Payoff
) -> None:
    """Give a root to each tree that has no nodes in use, and new noise to all."""
    for tree in range(len(rngs)):
        root = trees.roots[tree]
        root.contenders = root.turn = root.is_decided = 0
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
def flatten_roots(trees: Trees, power: float) -> None:
    """Raise their priors to that power."""
    for tree in range(len(trees.roots)):
        nodes, priors = trees.nodes[tree], trees.priors[tree, 0]
        for action in range(len(priors)):
            priors[action] **= np.float32(power)
        child = nodes[0].child
        while child != NONE:
            nodes[child].prior, child = priors[nodes[child].action], nodes[child].sibling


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
    """That many simulations in each tree, by a network's `Leaves`. Returns false if it gave NaN."""
    for tree in range(len(rngs)):
        for _ in range(count):
            if _is_over(trees, tree, schedule):
                break
            leaf = _descend(rules, chance, ordering, trees, tree, schedule, scratch, rngs[tree])
            if leaf != NONE:
                value = network.evaluate(rules, trees.states[tree, leaf], scratch.mask, True)
                if not _expand(trees, schedule, tree, leaf, network.priors, value):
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
        trees.roots[tree].leaf = NONE
        if not _is_over(trees, tree, schedule):
            trees.roots[tree].leaf = _descend(
                rules, chance, ordering, trees, tree, schedule, scratch, rngs[tree]
            )


@inline
def _is_over(trees: Trees, tree: int, schedule: Schedule) -> bool:
    root = trees.roots[tree]
    root.is_decided = schedule.is_long and puct.is_decided(trees, tree)
    return root.is_decided


@kernel
def expand(
    trees: Trees, schedule: Schedule, waiting: np.ndarray, priors: np.ndarray, values: np.ndarray
) -> bool:
    for row, tree in enumerate(waiting):
        if not _expand(
            trees, schedule, tree, trees.roots[tree].leaf, priors[row], float(values[row])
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
        action = _next_action(trees, tree, index, schedule)
        index = step(rules, chance, schedule.payoff, trees, tree, index, action, rng)
    state, leaf = trees.states[tree, index], nodes[index]
    if state.end != RUNNING:
        leaf.settled, leaf.guess = True, final_value(schedule.payoff, state)
    elif not leaf.settled:
        if schedule.screens:
            leaf.guess = ordering.screen(rules, state, rng, scratch)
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


@inline
def _next_action(trees: Trees, tree: int, index: int, schedule: Schedule) -> int:
    if schedule.is_long:
        return puct.next_action(trees, tree, index)
    if index:
        return gumbel.inner_action(trees, tree, index)
    return gumbel.root_action(trees, tree, schedule.considered, schedule.simulations)


@jitable
def _expand(
    trees: Trees, schedule: Schedule, tree: int, leaf: int, priors: np.ndarray, value: float
) -> bool:
    """A network of action values gives those as its `priors`."""
    own, is_finite = trees.priors[tree, leaf], math.isfinite(value)
    for action in range(len(priors)):
        is_finite &= math.isfinite(priors[action])
    for action in range(trees.estimates.shape[2]):
        trees.estimates[tree, leaf, action] = priors[action]
    for action in range(0 if trees.estimates.shape[2] else len(priors)):
        own[action] *= max(priors[action], LEAST_PRIOR)
    value = min(max(value, -1.0), 1.0) if schedule.payoff.result else value
    back_up(trees, tree, leaf, trees.nodes[tree, leaf].guess or value)
    return is_finite
