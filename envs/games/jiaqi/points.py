"""The observation `points`: few enough ones and zeros for a network to score in a search."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, View
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import BITS_AS_BYTES, count_bits, lowest_bit, store_word
from .board import CENTRE, NUM_POINTS, captures, capturing_points, touching
from .rules import MAX_QUIET, MAX_SLIDES, JiaqiRules, empty_points, is_sliding

_ROW = 48  # a set of points, padded to whole words
_PLACED, _SLIDING, _CAPTURES, _LARGE, _EXPOSED, _GAP, _COUNTS = 0, 2, 4, 6, 8, 10, 11
_LARGE_FROM = 3  # stones
_STAGES, _LEADS = 21, 13  # each count is one of so many
_STAGE, _LEAD, _TO_MOVE = 0, _STAGES, _STAGES + _LEADS
_SLIDES_FIRST, _PLACES_LAST, _GIVING_WAY, _QUIET, _LATE = (_TO_MOVE + n for n in (1, 2, 3, 4, 8))
_SIZE_CLASSES = np.searchsorted([1, 2, 3, 5, 8, 13], np.arange(NUM_POINTS), "right")


@compiled
class JiaqiPoints(View):
    """Rows of points: stones while placing, and while sliding; captures; the gap. Then counts."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((_COUNTS + 1) * _ROW)

    def turned(self, game: Any, cells: np.ndarray, actions: np.ndarray) -> np.ndarray:
        rows = np.arange((_COUNTS + 1) * _ROW).reshape(-1, _ROW)
        rows[:_COUNTS, :NUM_POINTS] = rows[:_COUNTS, actions]
        return rows.ravel()

    def write(self, rules: JiaqiRules, state: Record, player: int, out: np.ndarray) -> None:
        own, enemy, empty = state.stones[player], state.stones[1 - player], empty_points(state)
        stones, counts = _SLIDING if is_sliding(state) else _PLACED, out[_COUNTS * _ROW :]
        for side in range(2):
            _write_row(state.stones[player ^ side], stones + side, out)
            _write_captures(state, player ^ side, out[side * _ROW :])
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


@jitable
def _write_captures(state: Record, player: int, out: np.ndarray) -> None:
    """What `player` could take, were it their turn."""
    own, enemy, empty = state.stones[player], state.stones[1 - player], empty_points(state)
    slides, exposed, most = is_sliding(state), 0, 0
    untried = own & touching(empty) if slides else capturing_points(own, enemy) & ~CENTRE
    while untried:
        action = lowest_bit(untried)
        untried &= untried - 1
        taken = captures(own & ~(1 << action), enemy, empty if slides else 1 << action)[0]
        out[_CAPTURES * _ROW + action] = taken != 0
        out[_LARGE * _ROW + action] = count_bits(taken) >= _LARGE_FROM
        exposed, most = exposed | taken, max(most, count_bits(taken))
    _write_row(exposed, _EXPOSED, out)
    out[_CAPTURES * _ROW + NUM_POINTS + _SIZE_CLASSES[most]] = 1


@inline
def _write_row(points: int, row: int, out: np.ndarray) -> None:
    for first in range(0, _ROW, 8):
        store_word(out, row * _ROW + first, BITS_AS_BYTES[points >> first & 0xFF])
