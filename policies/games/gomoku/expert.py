"""The `expert` policy."""

import math
from typing import cast

import numpy as np

from ....common.errors import UsageError
from ....common.memory import require_memory
from ....common.options import option
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ...search.base import UNPROVEN, Analysis, Budget, Candidate, Effort
from ...search.generic import ThreadedSearch
from .nodes import DECIDED, PROVEN
from .searcher import MAX_DEPTH, Finding, Searcher
from .shapes import MAKES_FOUR
from .skills import skill_line, skills_in_play
from .weights import LOGIT, shipped_weights

DEFAULT_NODES = 120_000


class Expert(ThreadedSearch):
    """Wins by continuous fours and threes if it can; else a deep, selective alpha-beta search."""

    depth: int | None = option(None, "stop at this many plies, before reductions", 1, MAX_DEPTH)
    megabytes: int = option(16, "the most that the transposition table may take", 1, 4096)

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Gomoku):
            raise UsageError("this expert plays only Gomoku")
        self.search(game.new_state().result(0), np.empty(0), Budget(100, None))

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        searcher = self.memory(state.game, self._make_searcher)
        if not budget.is_limited and self.depth is None:
            budget = Budget(DEFAULT_NODES, None)
        searcher.load(state)
        found = searcher.decide(budget, self.depth or MAX_DEPTH)
        effort = Effort(nodes=searcher.nodes, cutoffs=searcher.cutoffs, depth=found.depth)
        # The tree knows little of blocks, so while one may come it proves nothing.
        certain = not skills_in_play(state) or state.result(found.line[0]).terminal
        if not certain:
            found = self._with_skills(state, searcher, found)
        best = Candidate(found.line[0], _reported(found.value, certain))
        others = [
            Candidate(move, _reported(min(value, found.value), certain), {"bound": "at most"})
            for move, value in sorted(found.values.items(), key=lambda item: -item[1])
            if move != best.action
        ]
        return Analysis(best.action, best.value, effort, [best, *others], found.line)

    def _make_searcher(self, game: Game) -> Searcher:
        require_memory(self.megabytes * 2**20, "the table", "lower megabytes")
        return Searcher(cast(Gomoku, game), shipped_weights(), self.megabytes)

    def _with_skills(self, state: State, searcher: Searcher, found: Finding) -> Finding:
        line = skill_line(state, searcher.threats)
        if not line:
            return Finding(found.line[:1], found.value, found.depth, found.values)
        makes_four = searcher.threats[0, line[-1]] >= MAKES_FOUR
        return Finding(line, DECIDED if makes_four else 0, found.depth)


def _reported(value: int, certain: bool) -> float:
    if certain and abs(value) >= PROVEN:
        return math.copysign(1, value)
    return UNPROVEN * math.tanh(value / LOGIT / 2)
