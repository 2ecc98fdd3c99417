"""Policies that learners collect with."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....common.errors import UsageError
from ....common.limits import require_memory
from ....envs.core.game import Game
from ....policies.networks.policy import NetworkPolicy
from ....policies.policy import STATE, Extras, Policy, RandomPolicy, Turn, ask, running_games
from ....policies.search.guided import GuidedSearch
from ....policies.search.heuristics import candidate_mask
from ....policies.search.nodes import Trees
from ....policies.search.subtrees import ROOM


class EpsilonGreedy(Policy):
    """Plays by `policy`, or with the probability `epsilon` a uniformly random legal action.

    `epsilon` may be a function that gives one for each env. To that policy's extras it adds
    `"strayed"`: whether the action differs from the policy's. If the policy reads states, that
    `candidate_share` of the random actions are among those that the game's searches consider.
    """

    def __init__(
        self, policy: Policy, epsilon: float | Callable[[], np.ndarray], candidate_share: float = 0
    ) -> None:
        self.policy, self.epsilon, self.reads = policy, epsilon, policy.reads
        self.candidate_share = candidate_share if policy.reads == STATE else 0

    def prepare(self, game: Game | None) -> None:
        self.policy.prepare(game)

    def reset(self, games: np.ndarray) -> None:
        self.policy.reset(games)

    def act(self, turn: Turn) -> tuple[np.ndarray, Extras]:
        chosen, extras = ask(self.policy, replace(turn, masks=turn.masks.copy()))
        epsilon = self.epsilon()[turn.games] if callable(self.epsilon) else self.epsilon
        draws = turn.seeds / 2.0**64
        explores = draws < epsilon
        for row in np.flatnonzero(draws < epsilon * self.candidate_share):
            turn.masks[row] = candidate_mask(turn.inputs[row])
        actions = np.where(explores, RandomPolicy().act(turn), chosen)
        return actions, {**extras, "strayed": actions != chosen}


class SearchPolicy(Policy):
    """Draws its moves by a Gumbel tree search that `network` guides.

    Its extras are the search's improved `"policies"` and its `"values"`. The `options` are
    `simulations`, `considered`, `temperature` and `settle_nodes`, as AlphaZero has them.
    """

    reads = STATE

    def __init__(self, network: NetworkPolicy, **options: Any) -> None:
        self._search = GuidedSearch(noise=True, **options).guided_by(network)
        self._trees: Trees | None = None

    def keep_trees(self, game: Game, count: int) -> None:
        """In each of `count` games, what is found under a move will begin the next search."""
        size = ROOM * self._search.simulations
        needed = count * size * Trees.bytes_a_simulation(game)
        require_memory(needed, "reuse_tree", "lower num_envs or simulations")
        self._trees = self._search.trees(game, count, size)

    def clear_trees(self) -> None:
        if self._trees is not None:
            self._trees.roots["used"] = 0

    def prepare(self, game: Game | None) -> None:
        self._search.prepare(game)

    def act(self, turn: Turn) -> tuple[np.ndarray, Extras]:
        if self._trees is None:
            found = self._search.decide(*running_games(turn))
        elif len(turn.games) != len(self._trees.roots):
            raise UsageError(f"it keeps trees for {len(self._trees.roots)} games, so all must move")
        else:
            found = self._search.go_on(*running_games(turn), self._trees)
        return found.actions, {"policies": found.policies, "values": found.values}
