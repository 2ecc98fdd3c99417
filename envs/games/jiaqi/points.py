"""The observation `points`: few enough ones and zeros for a network to score in a search."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, View
from ...jit.compiled import compiled, inline
from ...jit.primitives import BITS_AS_BYTES, count_bits, store_word
from .board import capturing_points
from .rules import MAX_QUIET, MAX_SLIDES, JiaqiRules, empty_points, is_sliding

_ROW = 48  # a set of points, padded to whole words
_PLACED, _SLIDING, _THREATS, _GAP, _COUNTS = 0, 2, 4, 6, 7
_STAGES, _LEADS = 21, 13  # each count is one of so many
_STAGE, _LEAD, _TO_MOVE = 0, _STAGES, _STAGES + _LEADS
_SLIDES_FIRST, _PLACES_LAST, _GIVING_WAY, _QUIET, _LATE = (_TO_MOVE + n for n in (1, 2, 3, 4, 8))


@compiled
class JiaqiPoints(View):
    """Rows of points: stones while placing, and while sliding; threats; the gap. Then counts."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((_COUNTS + 1) * _ROW)

    def write(self, rules: JiaqiRules, state: Record, player: int, out: np.ndarray) -> None:
        own, enemy, empty = state.stones[player], state.stones[1 - player], empty_points(state)
        stones, counts = _SLIDING if is_sliding(state) else _PLACED, out[_COUNTS * _ROW :]
        _write_row(own, stones, out)
        _write_row(enemy, stones + 1, out)
        _write_row(capturing_points(own, enemy), _THREATS, out)
        _write_row(capturing_points(enemy, own), _THREATS + 1, out)
        lead = (count_bits(own) - count_bits(enemy)) // (4 if is_sliding(state) else 2)
        counts[_LEAD + min(max(lead + _LEADS // 2, 0), _LEADS - 1)] = 1
        counts[_STAGE + count_bits(empty) // 2] = 1
        counts[_TO_MOVE] = state.end == RUNNING and state.player == player
        if is_sliding(state):
            _write_row(empty, _GAP, out)
            counts[_GIVING_WAY] = state.giving_way
            counts[_QUIET + min(4 * state.quiet // MAX_QUIET, 3)] = 1
            counts[_LATE] = state.slides >= MAX_SLIDES - MAX_QUIET
        else:
            counts[_SLIDES_FIRST] = rules.first_slide == player
            counts[_PLACES_LAST] = player


@inline
def _write_row(points: int, row: int, out: np.ndarray) -> None:
    for first in range(0, _ROW, 8):
        store_word(out, row * _ROW + first, BITS_AS_BYTES[points >> first & 0xFF])
