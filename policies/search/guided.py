"""The search that a network guides: AlphaZero's, in training and in play."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ...common.errors import UsageError
from ...common.options import option
from ...envs.core.game import Game, game_of
from ...envs.core.state import State, States, records_of
from ..policy import Policy, Turn, running_games, training_of
from . import gumbel, puct, simulations
from .base import Analysis, Budget, Candidate, GenericSearch, SearchStats
from .chance import chance_in
from .evaluations import Scratch, as_reported
from .heuristics import heuristics_for
from .nodes import NONE, Trees, child_value, nodes_a_simulation
from .recorders import guided_tree, networks_notes
from .simulations import Schedule
from .subtrees import keep_position, keep_subtrees

if TYPE_CHECKING:
    from ..networks.module import PolicyModule
    from ..networks.policy import NetworkPolicy

MAX_SIMULATIONS = 50_000
LONG_SEARCH = 1000  # simulations, from which PUCT plays two-player games better than Gumbel search
_CONSIDERED = 8
_TIE_BREAK = 1e-6  # of the noise, or equal priors would favour the first actions
_SECONDS_TO_CONCLUDE = 0.0005
_TREES_BYTES = 2**28  # more games than fit are searched in several goes


class SearchResults(NamedTuple):
    actions: np.ndarray  # [B]
    policies: np.ndarray  # [B, actions] the improved policy
    values: np.ndarray  # [B] for the player to move


class GuidedSearch(GenericSearch):
    """A tree search with a network's policy as the prior and its critic at the leaves."""

    records_as_it_goes: ClassVar = False
    plays_any_game: ClassVar = True

    simulations: int = option(100, "leaves that the network scores a move", 1, MAX_SIMULATIONS)
    considered: int | None = option(
        None, "root actions that share the simulations; 8, or all in a long search", 1, 4096
    )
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

    @property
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
        size = max(1, _TREES_BYTES // (self._bytes_a_simulation(game) * most))
        for first in range(0, len(states), size):
            own = states.take(np.arange(first, min(first + size, len(states))))
            budget = Budget(self.nodes, self.seconds and self.seconds * len(own))
            is_alone = len(own) == 1
            trees = (
                self.memory(game, self._one_tree) if is_alone else self.trees(game, len(own), most)
            )
            # Against the clock nothing repeats anyway, so the last move's tree may as well help.
            if is_alone and self.seconds and not self.nodes and self._is_long(game):
                keep_position(trees, own.records)
            else:
                trees.roots["used"] = 0
            kept = _stats(trees)
            parts.append(self._grow(own, trees, rngs[first : first + size], budget))
            self.stats.add(replace(_stats(trees).since(kept), decisions=len(own)))
        self.stats.seconds += time.perf_counter() - started
        return SearchResults(*map(np.concatenate, zip(*parts, strict=True)))

    def go_on(self, states: States, rngs: np.ndarray, trees: Trees) -> SearchResults:
        """Add `simulations` to each tree whose root is its game's position; others begin anew."""
        trees.roots["used"][trees.states[:, 0] != records_of(states)] = 0
        found = self._grow(states, trees, rngs, Budget(self.simulations, None))
        size = trees.nodes.shape[1]
        room = size - (1 + self.simulations) * nodes_a_simulation(game_of(states))
        keep_subtrees(trees, found.actions, room, np.empty(size, np.int32))
        return found

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        trees = self.memory(game := game_of(state), self._one_tree)
        trees.roots["used"] = 0
        (action,), (policy,), (value,) = self._grow(state.batch, trees, rngs, budget)
        nodes = trees.nodes[0, : trees.roots[0].used]
        candidates = [
            Candidate(
                int(child.action),
                as_reported(child_value(nodes[0], child), game.players),
                {"visits": int(child.visits), **networks_notes(trees, child)},
            )
            for child in nodes[nodes["parent"] == 0]
        ]
        candidates.sort(key=lambda each: (each.action != action, -policy[each.action]))
        value = as_reported(value, game.players)
        found = Analysis(int(action), value, _stats(trees), candidates, [int(action)])
        found.tree = guided_tree(game, trees) if budget.tree_size else None
        return found

    def trees(self, game: Game, count: int, simulations: int) -> Trees:
        return Trees.of(game, count, simulations, bool(self.network.objective))

    def _one_tree(self, game: Game) -> Trees:
        return self.trees(game, 1, self._most_simulations(game))

    def _bytes_a_simulation(self, game: Game) -> int:
        return Trees.bytes_a_simulation(game, bool(self.network.objective))

    def _most_simulations(self, game: Game) -> int:
        if self.fills_budget and (self.nodes or self.seconds):
            return min(MAX_SIMULATIONS, max(1, _TREES_BYTES // self._bytes_a_simulation(game)))
        return self.simulations

    def _is_long(self, game: Game) -> bool:
        most = min(self._most_simulations(game), self.nodes or MAX_SIMULATIONS)
        is_free = self.considered is None and not self.noise and self.settle_nodes
        return is_free and _has_proofs(game) and most >= LONG_SEARCH

    def _grow(
        self, states: States, trees: Trees, rngs: np.ndarray, budget: Budget
    ) -> SearchResults:
        game, done = game_of(states), 0
        room = trees.nodes.shape[1] - 1 - int(trees.roots["used"].max())
        most = min(room // nodes_a_simulation(game), budget.nodes)
        network, payoff = self.network.in_search(game), self.network.payoff(game)
        screens, is_long = _has_proofs(game), self._is_long(game)
        settles, chance = screens and self.settle_nodes, self.memory(game, chance_in)
        considered = min(self.considered or _CONSIDERED, most)
        schedule = Schedule(considered, most, screens, settles, is_long, payoff)
        scratch, ordering = self.memory(game, Scratch.of), heuristics_for(game).ordering

        def simulate(count: int) -> None:
            arguments = game.rules, chance, ordering, trees, schedule, scratch, rngs
            if network is None:
                is_finite = all(self._simulate_by_torch(game, arguments) for _ in range(count))
            else:
                is_finite = simulations.simulate(*arguments, network, count)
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
            return done == most or left < pace or bool(trees.roots["is_decided"].all())

        simulations.set_root(
            trees, records_of(states), rngs, 1.0 if self.noise else _TIE_BREAK, payoff
        )
        simulate(1)
        if self.temperature != 1:
            simulations.flatten_roots(trees, 1 / self.temperature)
        trees.roots["contenders"] = 0  # a tree that was kept has chosen them too soon
        started = time.perf_counter()
        budget.hold_back(_SECONDS_TO_CONCLUDE)
        budget.spend(advance, lambda: done)
        count, policies = len(trees.roots), np.empty(trees.noise.shape, np.float32)
        results = SearchResults(np.empty(count, np.int64), policies, np.empty(count))
        (puct if is_long else gumbel).conclude(trees, *results)
        return results

    def _simulate_by_torch(self, game: Game, arguments: tuple[Any, ...]) -> bool:
        simulations.descend(*arguments)
        trees, schedule = arguments[3:5]
        waiting = (trees.roots["leaf"] != NONE).nonzero()[0]
        if len(waiting) == 0:
            return True
        places = waiting * trees.states.shape[1] + trees.roots["leaf"][waiting]
        masks = np.empty((len(waiting), game.num_actions), np.int8)
        seen = States(game, trees.states.reshape(-1)).observe(
            self.network.reads, places, masks=masks
        )
        return simulations.expand(trees, schedule, waiting, *self.network.evaluate(seen, masks))


def _has_proofs(game: Game) -> bool:
    return game.players == 2 and not game.chance


def _stats(trees: Trees) -> SearchStats:
    """The roots count neither as nodes nor as simulations."""
    used = trees.roots["used"]
    roots, visits = int((used > 0).sum()), int(trees.nodes["visits"][used > 0, 0].sum())
    return SearchStats(len(used), int(used.sum()) - roots, simulations=visits - roots)
