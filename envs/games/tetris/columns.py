"""The `columns` observation: the board that each placement leaves, as categories to embed.

    w heights | w highest holes | w - 1 steps | w - 2 pairs of steps | rows with holes | COUNTS

It shows a window of at most ten rows, which on a taller board follows the top of the stack. A board
and its mirror image play alike, so each is shown with its higher side on the left.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction
from ...jit.compiled import compiled, inline
from ...jit.primitives import bit_length, stack_array
from .features import MOVE_FEATURES, span_features, write_board_features
from .pieces import DISTINCT_TURNS, MAX_SPAN, TURNS, WIDTHS
from .rules import PADDED_WIDTH, TetrisRules, drop, fits, stack_height

WINDOW = 10
_STEP, _PAIRED_STEP = 4, 3  # the steps between neighbours are clipped to these
_COUNTS = 10  # the greatest and the total height, seven `afterstates` features, and lines cleared


@compiled
class TetrisColumns(RowPerAction):
    """For each action, categories for the columns that it would leave, and ten counts."""

    def categories(self, game: Any) -> list[int]:
        width, steps, pairs = game.width, 2 * _STEP + 1, (2 * _PAIRED_STEP + 1) ** 2
        columns = [WINDOW + 1] * width + [WINDOW] * width
        return columns + [steps] * (width - 1) + [pairs] * (width - 2) + [2 ** (WINDOW - 1)]

    def space(self, game: Any) -> spaces.Space[Any]:
        high = [size - 1 for size in self.categories(game)] + [game.width * WINDOW**2] * _COUNTS
        return spaces.Box(0, np.full((game.num_actions, len(high)), high, np.float32))

    def write(self, rules: TetrisRules, state: Record, player: int, out: np.ndarray) -> None:
        after = stack_array(PADDED_WIDTH, np.int64)
        floor = window_floor(rules, state.columns)
        for turns in range(DISTINCT_TURNS[state.piece] if state.end == RUNNING else 0):
            shape = TURNS * state.piece + turns
            for left in range(rules.width - WIDTHS[shape] + 1):
                if fits(rules, state.columns, shape, left):
                    for column in range(PADDED_WIDTH):
                        after[column] = state.columns[column]
                    row = out[TURNS * left + turns]
                    row[len(row) - 1] = drop(after, rules.width, shape, left)
                    turn_to_window(after, rules.width, floor)
                    _describe(rules, after, row)


@inline
def window_floor(rules: TetrisRules, columns: np.ndarray) -> int:
    """The lowest row that is shown, so that any placement stays in view."""
    return max(0, min(stack_height(columns) + MAX_SPAN, rules.height) - WINDOW)


@inline
def turn_to_window(columns: np.ndarray, width: int, floor: int) -> None:
    lean = 0
    for column in range(width):
        columns[column] >>= floor
        lean += (2 * column - width + 1) * bit_length(columns[column])
    for left in range(width // 2 if lean > 0 else 0):
        right = np.uint64(width - 1 - left)
        columns[left], columns[right] = columns[right], columns[left]


@inline
def _describe(rules: TetrisRules, columns: np.ndarray, out: np.ndarray) -> None:
    width = rules.width
    holes_at, steps_at, pairs_at = out[width:], out[2 * width - 1 :], out[3 * width - 3 :]
    top = total = hole_rows = before = earlier_step = 0
    for column in range(width):
        height = bit_length(columns[column])
        holes = ~columns[column] & ((1 << height) - 1)
        out[column], holes_at[column] = height, bit_length(holes)
        top, total, hole_rows = max(top, height), total + height, hole_rows | holes
        step = _clipped(height - before, _PAIRED_STEP)
        if column > 0:
            steps_at[column] = _clipped(height - before, _STEP)
        if column > 1:
            pairs_at[column] = earlier_step * (2 * _PAIRED_STEP + 1) + step
        before, earlier_step = height, step
    counts = out[4 * width - 2 :]
    out[4 * width - 3], counts[0], counts[1] = hole_rows, top, total
    packed, marks = span_features(rules, columns, 0, width)
    write_board_features(packed, marks, counts)
    counts[MOVE_FEATURES] -= 2 * max(0, rules.height - WINDOW)  # the transitions of the empty rows


@inline
def _clipped(step: int, limit: int) -> int:
    return max(-limit, min(step, limit)) + limit
