"""The search that a network guides: AlphaZero's, in training and in play."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...common.errors import UsageError
from ...common.options import option
from ...envs.core.game import Game
from ...envs.core.state import State, States
from ..policy import Policy, Turn
from . import gumbel
from .base import UNPROVEN, Analysis, Budget, Candidate, Effort
from .evaluations import Scratch
from .generic import GenericSearch
from .gumbel import NONE, Forest

if TYPE_CHECKING:
    from ..networks.policy import NetworkPolicy

MAX_SIMULATIONS = 50_000
_TIE_BREAK = 1e-6  # of the noise, or equal priors would favour the first actions
_FOREST_BYTES = 2**28  # more games than fit are searched in several goes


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
        own = {"trained_on": network.trained_on, "env_options": network.env_options}
        vars(self).update(own, _network=network)
        return self

    @property
    def network(self) -> "NetworkPolicy":
        return vars(self)["_network"]

    def prepare(self, game: Game | None) -> None:
        self.network.prepare(game)
        super().prepare(game)

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        limited = replace(self, nodes=nodes or self.nodes, seconds=seconds or self.seconds)
        return limited.guided_by(self.network)

    def act(self, turn: Turn) -> np.ndarray:
        return self.decide(turn.inputs, turn.rngs).actions

    def decide(self, states: States, rngs: np.ndarray) -> SearchResults:
        """Search all the positions together."""
        started, parts = time.perf_counter(), []
        size = max(1, _FOREST_BYTES // (Forest.bytes_a_node(states.game) * self.simulations))
        for first in range(0, len(states), size):
            records, own_rngs = states.records[first : first + size], rngs[first : first + size]
            budget = Budget(self.nodes, self.seconds and self.seconds * len(records))
            forest = self._grow(states.game, records, own_rngs, budget)
            parts.append(_results(forest))
            self.effort.add(_effort(forest))
        self.effort.seconds += time.perf_counter() - started
        return SearchResults(*map(np.concatenate, zip(*parts, strict=True)))

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        forest = self._grow(state.game, state.batch.records, rngs, budget)
        (action,), (policy,), (value,) = _results(forest)
        nodes = forest.nodes[0, : forest.roots[0].used]
        candidates = [
            Candidate(
                int(child.action),
                _unproven(gumbel.child_value(nodes[0], child)),
                {"visits": int(child.visits), "prior": float(forest.priors[0, 0, child.action])},
            )
            for child in nodes[nodes["parent"] == 0]
        ]
        candidates.sort(key=lambda each: (each.action != action, -policy[each.action]))
        return Analysis(int(action), _unproven(value), _effort(forest), candidates, [int(action)])

    def _grow(self, game: Game, records: np.ndarray, rngs: np.ndarray, budget: Budget) -> Forest:
        simulations = min(self.simulations, budget.nodes)
        forest = Forest.of(game, records, simulations)
        gumbel.draw_noise(forest, rngs, 1.0 if self.noise else _TIE_BREAK)
        self._simulate(game, forest, rngs)
        forest.priors[:, 0] **= 1 / self.temperature
        for _ in range(simulations):
            self._simulate(game, forest, rngs)
            if budget.seconds_left <= 0:
                break
        return forest

    def _simulate(self, game: Game, forest: Forest, rngs: np.ndarray) -> None:
        considered = min(self.considered, forest.nodes.shape[1] - 1)
        gumbel.descend(game.rules, forest, considered, self.memory(game, Scratch.of), rngs)
        leaves = forest.roots["leaf"]
        trees = (leaves != NONE).nonzero()[0]
        if len(trees) == 0:
            return
        places = trees * forest.states.shape[1] + leaves[trees]
        masks = np.empty((len(trees), game.num_actions), np.int8)
        states = States(game, forest.states.reshape(-1))
        priors, values = self.network.assess(
            states.observe(self.network.reads, places, masks=masks), masks
        )
        if not np.isfinite(priors.sum() + values.sum()):
            raise UsageError("the network that guides the search gives NaN: it has diverged")
        gumbel.expand(forest, trees, priors, values)


def _results(forest: Forest) -> SearchResults:
    trees = len(forest.roots)
    policies = np.empty(forest.noise.shape, np.float32)
    results = SearchResults(np.empty(trees, np.int64), policies, np.empty(trees))
    gumbel.conclude(forest, *results)
    return results


def _effort(forest: Forest) -> Effort:
    trees = len(forest.roots)
    simulations = int(forest.nodes["visits"][:, 0].sum()) - trees
    return Effort(trees, int(forest.roots["used"].sum()) - trees, simulations=simulations)


def _unproven(value: float) -> float:
    return float(np.clip(value, -UNPROVEN, UNPROVEN))
