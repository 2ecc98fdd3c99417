"""The `expert` policy, which with a network as its evaluation is also `pretrained`."""

import math
import time
from typing import Any, ClassVar, Self

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ....envs.core.game import Game, game_of
from ....envs.core.rng import make_rngs
from ....envs.core.state import State
from ....envs.games.tetris_modern.features import CATEGORIES, NUMBERS
from ....envs.games.tetris_modern.game import WellGame
from ....envs.games.tetris_modern.well import NO_PIECE
from ...networks.compiled import MAX_WEIGHTS_IN_SEARCH
from ...search.base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from ...search.evaluations import as_reported, squash
from ...search.own_evaluations import Critic
from .beam import MAX_WIDTH, ROOT, Level, LinearScorer, NetworkScorer, Scorer, Work, grow

DEFAULT_NODES = 10_000
_OBSERVATION = "afterstates"
_NODES_AT_ONCE = 250  # between two looks at the clock
_SECONDS_TO_CONCLUDE = 0.0004
_FEWEST_CHILDREN = 8  # of a well, as a rule; so many times fewer candidates need sorting
_EVEN_VALUE = 20.0  # in lines of attack: with two players, it is reported as a half

# In lines of attack.
WEIGHTS = {
    "attack": 1.0,
    "lines cleared for little attack": -0.45,
    "ends the game": 0.0,
    "height": -0.05,
    "height past the middle": -0.5,
    "holes": -0.35,
    "cells over holes": -0.05,
    "rows with holes": -0.6,
    "row transitions": -0.06,
    "column transitions": -0.12,
    "bumpiness": -0.06,
    "squared bumpiness": -0.012,
    "rows ready for an I": 0.2,
    "rows ready for a T-spin": 1.25,
    "back-to-back": 0.8,
    "holds a T": 0.3,
}
_DISCOUNT = 0.99


class Expert(ThreadedSearch):
    """A beam search over the previews, by hand-made weights or by a run's action values."""

    plays_any_game: ClassVar = True
    records_as_it_goes: ClassVar = False

    evaluation: str | None = option(None, "a run of td or dqn on afterstates, in place of weights")

    def with_critic(self, critic: Critic) -> Self:
        """It judges one well, so it suits both games, whatever options it was trained under."""
        vars(self)["_critic"] = critic
        return self

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, WellGame) or game.by_keys:
            raise UsageError("this search chooses placements, so it cannot play with actions=keys")
        if self.evaluation is not None and self.critic is None:
            raise UsageError(f"evaluation must be a run folder, not {self.evaluation!r:.80}")
        self.search(game.new_state(), make_rngs([0]), Budget(1, None))

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        game: Any = game_of(state)
        scorer, (root, *levels), work = self.memory(game, self._working_memory)
        well = root.wells[0] = state.record.wells[state.player]
        depth = int(np.count_nonzero(well.queue != NO_PIECE))
        depth -= int(game.hold and well.hold == NO_PIECE and depth > 1)  # a hold will use one up
        nodes = budget.nodes if budget.is_limited else DEFAULT_NODES
        budget.hold_back(_SECONDS_TO_CONCLUDE)

        grown, used = [root], 0
        for left, level in zip(range(depth, 0, -1), levels, strict=False):
            weight = scorer.discount ** (depth - left)
            allowed = (nodes - used) // left, budget.seconds_left / left
            _grow(scorer, game.hold, weight, grown[-1], level, work, *allowed)
            if level.counts[1] == 0:
                break
            grown, used = [*grown, level], used + int(level.counts[1])
        return _conclusion(state, grown[1:], SearchStats(nodes=used, depth=len(grown) - 1))

    def _working_memory(self, game: Any) -> tuple[Scorer, list[Level], Work]:
        levels = [Level.empty() for _ in range(2 + game.preview)]
        levels[0].candidates[0], levels[0].values[0], levels[0].counts[:] = (0, 0, ROOT, ROOT), 0, 1
        return self._scorer(game), levels, Work.empty()

    def _scorer(self, game: Game) -> Scorer:
        if self.critic is None:
            return LinearScorer(_DISCOUNT, np.array([WEIGHTS[name] for name in NUMBERS]))
        network = self.critic.network
        is_fit = (network.reads, network.objective) == (_OBSERVATION, "return")
        is_fit &= network.agent.architecture.categories == CATEGORIES
        is_fit &= network.env_options.get("reward") != "lines" and network.agent.value_units[1] == 1
        actor = is_fit and network.compiled_actor(game, _OBSERVATION, MAX_WEIGHTS_IN_SEARCH)
        if not actor:
            raise UsageError(
                f"the beam needs a small network that td or dqn trained on {_OBSERVATION}, "
                "with unscaled rewards for attack"
            )
        return NetworkScorer(float(network.gamma), actor.as_it_is_now(), np.zeros(1, np.float32))


def _grow(
    scorer: Scorer,
    may_hold: bool,
    weight: float,
    before: Level,
    level: Level,
    work: Work,
    nodes: int,
    seconds: float,
) -> None:
    """Fill a level from the best of the one before, for as long as its part of the budget lasts."""
    deadline, costs = time.perf_counter() + seconds, -before.values[: before.counts[1]]
    count = min(len(costs), 2 * MAX_WIDTH, 1 + max(nodes, len(costs)) // _FEWEST_CHILDREN)
    count = count if math.isinf(seconds) else min(count, max(128, len(costs) // _FEWEST_CHILDREN))
    best = np.argpartition(costs, count - 1)[:count]
    order = best[np.argsort(costs[best], kind="stable")]
    level.counts[:] = work.seen[:] = 0
    while len(order):
        goal = max(1, min(nodes, int(level.counts[1]) + _NODES_AT_ONCE))
        used = grow(scorer, may_hold, weight, before, order, level, work, goal)
        order = order[used:] if used and time.perf_counter() < deadline else order[:0]


def _conclusion(state: State, levels: list[Level], stats: SearchStats) -> Analysis:
    """A first placement is worth its best line in the last level; the beam has dropped the rest."""
    placements, last = state.record.placements, levels[-1]
    values, firsts = last.values[: last.counts[1]], last.candidates["first"][: last.counts[1]]

    def candidate(first: int) -> Candidate:
        value = float(values[firsts == first].max())
        if state.game.players == 2:
            value = as_reported(squash(value, _EVEN_VALUE), 2)
        return Candidate(int(np.argmax(placements == first)), value)

    def candidates() -> list[Candidate]:
        others = (
            candidate(first) for first in set(firsts.tolist()) - {best} if first in placements
        )
        return [chosen, *sorted(others, key=lambda each: -each.value)]

    best = int(firsts[values.argmax()])
    if best not in placements:  # a tuck for which the actions have no room
        best = int(placements[state.legal_actions()[0]])
    chosen = candidate(best)
    return Analysis(chosen.action, chosen.value, stats, [], [chosen.action], candidates)
