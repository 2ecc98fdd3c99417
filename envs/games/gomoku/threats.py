"""The observation `threats`: for each cell, how near a stone there would bring a win.

A *window* is `connect` cells in a line. It is a player's if it holds their stones and no other's,
and it lacks as many stones as it would have empty cells once the cell in question is played.
With five to connect, windows that lack 0, 1, 2 and 3 are fives, fours, threes and twos. A direction
has the shape of its best window, which is *open* if there are two such.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import lowest_bit, stack_array
from .rules import EMPTY, MAX_CELLS, GomokuRules

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_LEVELS = 4  # of what a window lacks; a count of each takes a byte
FIVE, OPEN_FOUR, FOUR, OPEN_THREE, THREE, OPEN_TWO, TWO, NEAR_WINDOWS, FAR_WINDOWS = range(9)
_SIDE, _KINDS = 9, 8  # a side's features in a cell, and over the board
MARGIN, BLOCKS, TOTALS = 2 * _SIDE, 2 * _SIDE + 1, 2 * _SIDE + 2
_BOTH_KINDS = 2 * _KINDS
_FEATURES = TOTALS + _BOTH_KINDS
_TALLIES = 2 * len(_DIRECTIONS) * MAX_CELLS
_MOST = 20
_MOST_OF_KIND = (2, 3, 3, 4, 8, 12, 12, _MOST)


@compiled
class GomokuThreats(RowPerAction):
    """For each action: the shapes that each side would make there, and those of the whole board."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, _MOST, (game.num_actions, _FEATURES), np.int8)

    def write(self, rules: GomokuRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end != RUNNING or player != state.player:
            return
        area, totals = rules.width * rules.height, stack_array(_BOTH_KINDS, np.int8)
        windows = stack_array(_TALLIES, np.int32)[: 8 * area]  # [cell, side, direction]
        windows[:] = totals[:] = 0
        _count_windows(rules, state, windows)
        for cell in range(area):
            for side in range(2 if state.cells[cell] == EMPTY else 0):
                shapes, first = out[cell, _SIDE * side :], 8 * cell + 4 * (player ^ side)
                if _describe(windows[first : first + 4], shapes):
                    _tally(shapes, totals[_KINDS * side :])
        for action in range(len(out) - 1, -1, -1):  # the blocks first: they copy the stones' rows
            row = out[action]
            if not rules.allows(state, action):
                row[:] = 0
                continue
            if action >= area:
                for place in range(MARGIN):
                    row[place] = out[action - area, place]
            down, across = rules.locate(action - area * (action >= area))
            row[MARGIN] = 1 + min(
                down, across, rules.height - 1 - down, rules.width - 1 - across, 5
            )
            row[BLOCKS] = action >= area
            for place in range(_BOTH_KINDS):
                row[TOTALS + place] = totals[place]


@jitable
def _count_windows(rules: GomokuRules, state: Record, windows: np.ndarray) -> None:
    reach = rules.connect - 1
    for direction, (down, across) in enumerate(_DIRECTIONS):
        step = down * rules.width + across
        for row in range(rules.height - down * reach):
            for column in range(reach * (across < 0), rules.width - reach * (across > 0)):
                first, stones, owners = row * rules.width + column, 0, 0
                for place in range(rules.connect):
                    stone = int(state.cells[np.uint64(first + place * step)])
                    stones, owners = stones + (stone != EMPTY), owners | stone
                if 0 < owners < 3 and 0 <= reach - stones < _LEVELS:
                    for place in range(rules.connect):
                        index = 8 * (first + place * step) + 4 * (owners - 1) + direction
                        windows[np.uint64(index)] += 1 << 8 * (reach - stones)


@inline
def _describe(directions: np.ndarray, shapes: np.ndarray) -> bool:
    """Returns whether the cell lies in any window."""
    if not directions[0] | directions[1] | directions[2] | directions[3]:
        return False
    near = far = 0
    for counts in directions:
        if counts:
            lacking = lowest_bit(int(counts)) >> 3
            is_open = counts >> 8 * lacking & 0xFF > 1
            shapes[max(2 * lacking - is_open, FIVE)] += 1
            near, far = near + (counts >> 16 & 0xFF), far + (counts >> 24)
    shapes[NEAR_WINDOWS], shapes[FAR_WINDOWS] = min(near, _MOST), min(far, _MOST)
    return True


@inline
def _tally(shapes: np.ndarray, totals: np.ndarray) -> None:
    """Count the cell under the strongest kind of threat that it is."""
    fours, threes, twos = shapes[FOUR], shapes[OPEN_THREE], shapes[THREE] + shapes[OPEN_TWO]
    kinds = (
        shapes[FIVE] > 0,
        shapes[OPEN_FOUR] > 0 or fours > 1,
        fours > 0 and threes > 0,
        threes > 1,
        fours > 0,
        threes > 0 and twos > 0,
        threes > 0,
        twos > 1,
    )
    for kind in range(_KINDS):
        if kinds[kind]:
            totals[kind] = min(totals[kind] + 1, _MOST_OF_KIND[kind])
            return
