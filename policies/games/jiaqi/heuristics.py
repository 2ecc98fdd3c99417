"""What the generic searches know about jiaqi."""

from typing import Any

from ....envs.core.rules import Record
from ....envs.games.jiaqi.game import Jiaqi
from ....envs.games.jiaqi.rules import preview
from ....envs.jit.compiled import compiled
from ....envs.jit.primitives import count_bits
from ...search.evaluations import RandomPlayout
from ...search.heuristics import Guide, Heuristics
from .evaluations import AttackAndThreat, ShortPlayout, Worth


def jiaqi_heuristics(game: Jiaqi) -> Heuristics:
    evaluations = {
        "static": AttackAndThreat(),
        "positional": Worth(),
        "montecarlo": RandomPlayout(),
        "hybrid": ShortPlayout(),
    }
    return Heuristics(CapturesFirst(), evaluations, opening_moves=4)


@compiled
class CapturesFirst(Guide):
    def priority(self, rules: Any, state: Record, action: int) -> float:
        return float(count_bits(preview(state, action)[1]))
