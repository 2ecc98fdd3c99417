"""The observation of jiaqi."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ..compiled import compiled
from ..game import Record, View
from .board import NUM_POINTS, SIDE
from .rules import JiaqiRules, empty_points

_OWN, _ENEMY, _EMPTY, _GIVING_WAY = _PLANES = range(4)


@compiled
class JiaqiBoard(View):
    """Each side's stones, the empty points, and a full plane while the mover is giving way."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((len(_PLANES), SIDE, SIDE))

    def write(self, rules: JiaqiRules, state: Record, player: int, out: np.ndarray) -> None:
        planes = out.reshape(len(out), SIDE * SIDE)
        own, enemy, empty = state.stones[player], state.stones[1 - player], empty_points(state)
        for point in range(NUM_POINTS):  # every second cell is a point
            planes[_OWN, 2 * point] = own >> point & 1
            planes[_ENEMY, 2 * point] = enemy >> point & 1
            planes[_EMPTY, 2 * point] = empty >> point & 1
        if state.giving_way:
            planes[_GIVING_WAY][:] = 1
