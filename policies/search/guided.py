"""The search that a network guides: AlphaZero's, in training and in play."""

import time
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...common.errors import UsageError
from ...common.options import option
from ...envs.core.game import Game
from ...envs.core.state import State, States
from ..policy import Policy, Turn, running_games, training_of
from . import gumbel
from .base import UNPROVEN, Analysis, Budget, Candidate, Effort, GenericSearch
from .evaluations import Scratch
from .gumbel import NONE, Trees

if TYPE_CHECKING:
    from ..networks.module import PolicyModule
    from ..networks.policy import NetworkPolicy

MAX_SIMULATIONS = 50_000
_TIE_BREAK = 1e-6  # of the noise, or equal priors would favour the first actions
_TREES_BYTES = 2**28  # more games than fit are searched in several goes


class SearchResults(NamedTuple):
    actions: np.ndarray  # [B]
    policies: np.ndarray  # [B, actions] the improved policy
    values: np.ndarray  # [B] for the player to move


class GuidedSearch(GenericSearch):
    """Gumbel tree search, with a network's policy as the prior and its critic at the leaves."""

    simulations: int = option(100, "leaves that the network scores a move", 1, MAX_SIMULATIONS)
    considered: int = option(8, "root actions that share the simulations", 1, 4096)
    temperature: float = option(1.0, "flattens the prior at the root", 1, 1000)
    noise: bool = option(False, "draw the action, as training does, instead of taking the best")

    def guided_by(self, network: "NetworkPolicy") -> Self:
        vars(self).update(training_of(network), _network=network)
        return self

    @property
    def network(self) -> "NetworkPolicy":
        return vars(self)["_network"]

    @cached_property
    def module(self) -> "PolicyModule":
        return self.network.module

    def prepare(self, game: Game | None) -> None:
        self.network.prepare(game)
        super().prepare(game)

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        limited = replace(self, nodes=nodes or self.nodes, seconds=seconds or self.seconds)
        return limited.guided_by(self.network)

    def act(self, turn: Turn) -> np.ndarray:
        return self.decide(*running_games(turn)).actions

    def decide(self, states: States, rngs: np.ndarray) -> SearchResults:
        """Search all the positions together."""
        started, parts = time.perf_counter(), []
        size = max(1, _TREES_BYTES // (Trees.bytes_a_node(states.game) * self.simulations))
        for first in range(0, len(states), size):
            records, own_rngs = states.records[first : first + size], rngs[first : first + size]
            budget = Budget(self.nodes, self.seconds and self.seconds * len(records))
            trees = self._grow(states.game, records, own_rngs, budget)
            parts.append(_results(trees))
            self.effort.add(_effort(trees))
        self.effort.seconds += time.perf_counter() - started
        return SearchResults(*map(np.concatenate, zip(*parts, strict=True)))

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        trees = self._grow(state.game, state.batch.records, rngs, budget)
        (action,), (policy,), (value,) = _results(trees)
        nodes = trees.nodes[0, : trees.roots[0].used]
        candidates = [
            Candidate(
                int(child.action),
                _unproven(gumbel.child_value(nodes[0], child)),
                {"visits": int(child.visits), "prior": float(trees.priors[0, 0, child.action])},
            )
            for child in nodes[nodes["parent"] == 0]
        ]
        candidates.sort(key=lambda each: (each.action != action, -policy[each.action]))
        return Analysis(int(action), _unproven(value), _effort(trees), candidates, [int(action)])

    def _grow(self, game: Game, records: np.ndarray, rngs: np.ndarray, budget: Budget) -> Trees:
        simulations = min(self.simulations, budget.nodes)
        trees = Trees.of(game, records, simulations)
        gumbel.draw_noise(trees, rngs, 1.0 if self.noise else _TIE_BREAK)
        self._simulate(game, trees, rngs)
        trees.priors[:, 0] **= 1 / self.temperature
        for _ in range(simulations):
            self._simulate(game, trees, rngs)
            if budget.seconds_left <= 0:
                break
        return trees

    def _simulate(self, game: Game, trees: Trees, rngs: np.ndarray) -> None:
        considered = min(self.considered, trees.nodes.shape[1] - 1)
        gumbel.descend(game.rules, trees, considered, self.memory(game, Scratch.of), rngs)
        leaves = trees.roots["leaf"]
        waiting = (leaves != NONE).nonzero()[0]
        if len(waiting) == 0:
            return
        places = waiting * trees.states.shape[1] + leaves[waiting]
        masks = np.empty((len(waiting), game.num_actions), np.int8)
        states = States(game, trees.states.reshape(-1))
        priors, values = self.network.evaluate(
            states.observe(self.network.reads, places, masks=masks), masks
        )
        if not np.isfinite(priors.sum() + values.sum()):
            raise UsageError("the network that guides the search gives NaN: it has diverged")
        gumbel.expand(trees, waiting, priors, values)


def _results(trees: Trees) -> SearchResults:
    count = len(trees.roots)
    policies = np.empty(trees.noise.shape, np.float32)
    results = SearchResults(np.empty(count, np.int64), policies, np.empty(count))
    gumbel.conclude(trees, *results)
    return results


def _effort(trees: Trees) -> Effort:
    count = len(trees.roots)
    simulations = int(trees.nodes["visits"][:, 0].sum()) - count
    return Effort(count, int(trees.roots["used"].sum()) - count, simulations=simulations)


def _unproven(value: float) -> float:
    return float(np.clip(value, -UNPROVEN, UNPROVEN))
