"""The search that a network guides: AlphaZero's, in training and in play."""

import time
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ...common.errors import UsageError
from ...common.options import option
from ...envs.core.game import Game, game_of
from ...envs.core.state import State, States, records_of
from ..policy import Policy, Turn, running_games, training_of
from . import gumbel
from .base import Analysis, Budget, Candidate, GenericSearch, SearchStats
from .evaluations import Scratch, unproven
from .gumbel import NONE, Schedule, Trees
from .heuristics import heuristics_for
from .recorders import guided_tree
from .subtrees import keep_subtrees

if TYPE_CHECKING:
    from ..networks.module import PolicyModule
    from ..networks.policy import NetworkPolicy

MAX_SIMULATIONS = 50_000
_TIE_BREAK = 1e-6  # of the noise, or equal priors would favour the first actions
_SECONDS_TO_CONCLUDE = 0.0005
_TREES_BYTES = 2**28  # more games than fit are searched in several goes


class SearchResults(NamedTuple):
    actions: np.ndarray  # [B]
    policies: np.ndarray  # [B, actions] the improved policy
    values: np.ndarray  # [B] for the player to move


class GuidedSearch(GenericSearch):
    """Gumbel tree search, with a network's policy as the prior and its critic at the leaves."""

    records_as_it_goes: ClassVar = False

    simulations: int = option(100, "leaves that the network scores a move", 1, MAX_SIMULATIONS)
    considered: int = option(8, "root actions that share the simulations", 1, 4096)
    temperature: float = option(1.0, "flattens the prior at the root", 1, 1000)
    noise: bool = option(False, "draw the action, as training does, instead of taking the best")
    settle_nodes: bool = option(True, "search no further where the children prove a node's result")
    fills_budget: bool = option(
        False, "given nodes or seconds, use them all, whatever simulations is"
    )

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
        started, game, parts = time.perf_counter(), game_of(states), []
        most = min(self._most_simulations(game), self.nodes or MAX_SIMULATIONS)
        size = max(1, _TREES_BYTES // (Trees.bytes_a_node(game) * most))
        for first in range(0, len(states), size):
            own = states.take(np.arange(first, min(first + size, len(states))))
            budget = Budget(self.nodes, self.seconds and self.seconds * len(own))
            is_alone = len(own) == 1
            trees = (
                self.memory(game, self._one_tree) if is_alone else Trees.of(game, len(own), most)
            )
            trees.roots["used"] = 0
            self._grow(own, trees, rngs[first : first + size], budget)
            parts.append(_results(trees))
            self.stats.add(_stats(trees))
        self.stats.seconds += time.perf_counter() - started
        return SearchResults(*map(np.concatenate, zip(*parts, strict=True)))

    def go_on(self, states: States, rngs: np.ndarray, trees: Trees) -> SearchResults:
        """Add `simulations` to each tree whose root is its game's position; others begin anew."""
        trees.roots["used"][trees.states[:, 0] != records_of(states)] = 0
        self._grow(states, trees, rngs, Budget(self.simulations, None))
        found, size = _results(trees), trees.nodes.shape[1]
        keep_subtrees(trees, found.actions, size - self.simulations - 1, np.empty(size, np.int32))
        return found

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        trees = self.memory(game_of(state), self._one_tree)
        trees.roots["used"] = 0
        self._grow(state.batch, trees, rngs, budget)
        (action,), (policy,), (value,) = _results(trees)
        nodes = trees.nodes[0, : trees.roots[0].used]
        candidates = [
            Candidate(
                int(child.action),
                unproven(gumbel.child_value(nodes[0], child)),
                {"visits": int(child.visits), "prior": float(trees.priors[0, 0, child.action])},
            )
            for child in nodes[nodes["parent"] == 0]
        ]
        candidates.sort(key=lambda each: (each.action != action, -policy[each.action]))
        found = Analysis(int(action), unproven(value), _stats(trees), candidates, [int(action)])
        found.tree = guided_tree(trees) if budget.tree_size else None
        return found

    def _one_tree(self, game: Game) -> Trees:
        return Trees.of(game, 1, self._most_simulations(game))

    def _most_simulations(self, game: Game) -> int:
        if self.fills_budget and (self.nodes or self.seconds):
            return min(MAX_SIMULATIONS, max(1, _TREES_BYTES // Trees.bytes_a_node(game)))
        return self.simulations

    def _grow(self, states: States, trees: Trees, rngs: np.ndarray, budget: Budget) -> None:
        game, most, done = game_of(states), min(trees.nodes.shape[1] - 1, budget.nodes), 0
        network = self.network.in_search(game)
        schedule = Schedule(min(self.considered, most), most, self.settle_nodes)
        scratch, ordering = self.memory(game, Scratch.of), heuristics_for(game).ordering

        def simulate(count: int) -> None:
            arguments = game.rules, ordering, trees, schedule, scratch, rngs
            if network is None:
                is_finite = all(self._simulate_by_torch(game, arguments) for _ in range(count))
            else:
                is_finite = gumbel.simulate(*arguments, network, count)
            if not is_finite:
                raise UsageError("the network that guides the search gives NaN: it has diverged")

        def advance(allowance: int) -> bool:
            nonlocal done, schedule
            simulate(count := min(allowance, most - done))
            done += count
            pace = (time.perf_counter() - started) / done
            left = budget.seconds_left
            if self.fills_budget:
                schedule = schedule._replace(simulations=int(min(most, done + max(left, 0) / pace)))
            return done == most or left < pace

        gumbel.set_root(trees, records_of(states), rngs, 1.0 if self.noise else _TIE_BREAK)
        simulate(1)
        trees.priors[:, 0] **= 1 / self.temperature
        trees.roots["contenders"] = 0  # a tree that was kept has chosen them too soon
        started = time.perf_counter()
        budget.hold_back(_SECONDS_TO_CONCLUDE)
        budget.spend(advance, lambda: done)

    def _simulate_by_torch(self, game: Game, arguments: tuple[Any, ...]) -> bool:
        gumbel.descend(*arguments)
        trees = arguments[2]
        waiting = (trees.roots["leaf"] != NONE).nonzero()[0]
        if len(waiting) == 0:
            return True
        places = waiting * trees.states.shape[1] + trees.roots["leaf"][waiting]
        masks = np.empty((len(waiting), game.num_actions), np.int8)
        seen = States(game, trees.states.reshape(-1)).observe(
            self.network.reads, places, masks=masks
        )
        return gumbel.expand(trees, waiting, *self.network.evaluate(seen, masks))


def _results(trees: Trees) -> SearchResults:
    count = len(trees.roots)
    policies = np.empty(trees.noise.shape, np.float32)
    results = SearchResults(np.empty(count, np.int64), policies, np.empty(count))
    gumbel.conclude(trees, *results)
    return results


def _stats(trees: Trees) -> SearchStats:
    count = len(trees.roots)
    simulations = int(trees.nodes["visits"][:, 0].sum()) - count
    return SearchStats(count, int(trees.roots["used"].sum()) - count, simulations=simulations)
