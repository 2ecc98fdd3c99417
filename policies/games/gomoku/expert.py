"""The `expert` policy. Its tree holds only stones, so it blocks cells by rules of thumb.

A block turns any four into a win: bar the fifth cell, and the opponent cannot take it. And it
undoes an open four: bar one end, take the other, and take the first on the next turn.
"""

import math
from typing import cast

import numpy as np

from ....common.errors import UsageError
from ....common.limits import require_memory
from ....common.options import option
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ....envs.games.gomoku.rules import NO_CELL, GomokuRules
from ...search.base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from ...search.evaluations import UNPROVEN
from .nodes import DECIDED, PROVEN
from .searcher import MAX_DEPTH, Finding, Searcher
from .shapes import MAKES_FIVE, MAKES_FOUR
from .weights import LOGIT, shipped_weights

DEFAULT_NODES = 120_000


class Expert(ThreadedSearch):
    """Wins by continuous fours and threes if it can; else a deep, selective alpha-beta search."""

    depth: int | None = option(None, "stop at this many plies, before reductions", 1, MAX_DEPTH)
    megabytes: int = option(16, "the most that the transposition table may take", 1, 4096)

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Gomoku):
            raise UsageError("this expert plays only Gomoku")
        self.search(game.with_stones([0], [], player=1), np.empty(0), Budget(100, None))

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        game = cast(Gomoku, state.game)
        searcher = self.memory(game, self._make_searcher)
        if not budget.is_limited and self.depth is None:
            budget = Budget(DEFAULT_NODES, None)
        # Against the clock nothing repeats anyway, so what earlier moves found may as well help.
        is_timed = self.nodes is None and self.depth is None and budget.seconds_left < math.inf
        searcher.load(state, remember=is_timed and not game.skills)
        found = searcher.decide(budget, self.depth or MAX_DEPTH)
        stats = SearchStats(nodes=searcher.nodes, cutoffs=searcher.cutoffs, depth=found.depth)
        # The tree knows little of blocks, so while one may come it proves nothing.
        certain = not _skills_in_play(state) or state.result(found.line[0]).terminal
        if not certain:
            found = self._with_skills(state, searcher, found)
        best = Candidate(found.line[0], _reported(found.value, certain))
        others = [
            Candidate(move, _reported(min(value, found.value), certain), {"bound": "at most"})
            for move, value in sorted(found.values.items(), key=lambda item: -item[1])
            if move != best.action
        ]
        return Analysis(best.action, best.value, stats, [best, *others], found.line)

    def close(self) -> None:
        """Free the tables now: they are in a cycle, which Python collects only at leisure."""
        vars(self).pop("_memories", None)

    def _make_searcher(self, game: Game) -> Searcher:
        require_memory(self.megabytes * 2**20, "the table", "lower megabytes")
        return Searcher(cast(Gomoku, game), shipped_weights(), self.megabytes)

    def _with_skills(self, state: State, searcher: Searcher, found: Finding) -> Finding:
        line = _skill_line(state, searcher.threats)
        if not line:
            return Finding(found.line[:1], found.value, found.depth, found.values)
        makes_four = searcher.threats[0, line[-1]] >= MAKES_FOUR
        return Finding(line, DECIDED if makes_four else 0, found.depth)


def _reported(value: int, certain: bool) -> float:
    if certain and abs(value) >= PROVEN:
        return math.copysign(1, value)
    return UNPROVEN * math.tanh(value / LOGIT / 2)


def _skills_in_play(state: State) -> bool:
    return bool(state.record["has_skill"].any() or (state.record["blocked"] != NO_CELL).any())


def _skill_line(state: State, threats: np.ndarray) -> list[int]:
    """The actions of a turn that a skill decides, if this is one. `threats` is the searcher's."""
    legal, area = set(state.legal_actions()), threats.shape[1]
    blocked = int(state.record["blocked"][state.player])
    rules = cast(GomokuRules, state.game.rules)
    can_block = max(legal) >= area
    fours, wins, dangers = (
        [cell for cell in np.flatnonzero(threats[side] >= least).tolist() if cell in legal]
        for side, least in ((0, MAKES_FOUR), (0, MAKES_FIVE), (1, MAKES_FIVE))
    )
    if wins or not (can_block or blocked != NO_CELL):
        return []
    for four in fours:
        after = state.result(four).record
        for fifth in fours if can_block else [blocked]:
            safe = set(dangers) <= {four, fifth}
            if safe and fifth != four and rules.would_win(after, state.player, fifth):
                return [area + fifth, four] if can_block else [four]
    if can_block:
        return [area + dangers[0], dangers[1]] if len(dangers) > 1 else []
    return dangers[:1]
