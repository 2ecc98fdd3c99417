"""The observations of jiaqi."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import Record, View
from ...jit.compiled import compiled, inline
from ...jit.primitives import BITS_AS_BYTES, store_word
from ...rendering import colours
from ...rendering.sprites import LAMP, ROUND_STONE, SQUARE_STONE, Sprite
from .board import NUM_POINTS, SIDE
from .points import JiaqiPoints
from .rules import JiaqiRules, empty_points

_OWN, _ENEMY, _EMPTY, _GIVING_WAY = _PLANES = range(4)

# Every second cell is a point, so four points are a word of eight cells.
_FOUR_POINTS = BITS_AS_BYTES[[int("0".join(f"{bits:04b}"), 2) for bits in range(16)]]


@inline
def _write_points(points: int, plane: int, out: np.ndarray) -> None:
    """The last word spills zeros onto the next plane, before that is written."""
    for first in range(0, NUM_POINTS, 4):
        store_word(out, plane * SIDE * SIDE + 2 * first, _FOUR_POINTS[points >> first & 0xF])


@compiled
class JiaqiBoard(View):
    """Each side's stones, the empty points, and a full plane while the mover is giving way."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((len(_PLANES), SIDE, SIDE))

    def sprites(self, game: Any) -> list[Sprite]:
        return [
            Sprite(_OWN, colours.SKY, SQUARE_STONE),
            Sprite(_ENEMY, colours.ORANGE, ROUND_STONE),
            Sprite(_EMPTY, colours.MUTED, "...../.##../.##../...../....."),
            Sprite(_GIVING_WAY, colours.YELLOW, SQUARE_STONE, (SIDE, 0), LAMP),
        ]

    def write(self, rules: JiaqiRules, state: Record, player: int, out: np.ndarray) -> None:
        _write_points(state.stones[player], _OWN, out)
        _write_points(state.stones[1 - player], _ENEMY, out)
        _write_points(empty_points(state), _EMPTY, out)
        if state.giving_way:
            out[_GIVING_WAY] = 1


VIEWS = {"board": JiaqiBoard(), "points": JiaqiPoints()}
