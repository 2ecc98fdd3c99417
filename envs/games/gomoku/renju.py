"""Renju: Black (player 0) may not make an overline, two fours or two threes, unless it makes five.

The terms are those of the Renju International Federation's rules, sections 3 and 9. A *four* can
become exactly five. A *straight four* is four in a row that can at both ends. A *three* can become
a straight four, by a move that is allowed and makes no five: so the definition is recursive.

A *window* is the 11 cells of a line around a move, as bits, with the move itself at `_CENTRE`.
"""

import numpy as np

from ...core.rng import Rng
from ...core.rules import RUNNING, Record
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import count_bits, lowest_bit, stack_array
from .rules import (
    EMPTY,
    FORBIDDEN,
    MAX_CELLS,
    NUM_LINES,
    STEPS,
    GomokuRules,
    lines_through,
    places_in_lines,
    run_length,
)

BLACK, WHITE = 0, 1

_CENTRE, _WINDOW, _WINDOW_BITS = 5, (1 << 11) - 1, 11
# What a first look at a move finds. Anything above these is where its threes may grow.
_MAKES_FIVE, _FOUL, _FAIR = -2, -1, 0


@compiled
class RenjuRules(GomokuRules):
    @inline
    def allows(self, state: Record, action: int) -> bool:
        if state.cells[action] != EMPTY:
            return False
        row, column = self.locate(action)
        black, white = state.lines[BLACK], state.lines[WHITE]
        return state.player == WHITE or not is_forbidden(
            black, white, self.height, self.width, row, column
        )

    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        for cell in range(self.width * self.height):
            mask[cell] = self.allows(state, cell)

    def play(self, state: Record, action: int, rng: Rng) -> float:
        reward = self.play_stone(state, action)
        if state.end == RUNNING and self.is_stuck(state):
            state.end, state.score, reward = FORBIDDEN, -1, 1.0
        return reward

    def is_stuck(self, state: Record) -> bool:
        """Whether the mover has no move. There is no passing, so Black then loses."""
        cell, area = 0, self.width * self.height
        while cell < area and not self.allows(state, cell):
            cell += 1
        return cell == area


@jitable
def is_forbidden(
    black: np.ndarray, white: np.ndarray, height: int, width: int, row: int, column: int
) -> bool:
    """Whether Black may not play on an empty cell. `black` and `white` are a record's `lines`."""
    found = _first_look(black, white, height, width, row, column)
    if found <= _FAIR:
        return found == _FOUL
    return _has_two_threes(black, white, height, width, row, column, found)


@jitable
def _first_look(
    black: np.ndarray, white: np.ndarray, height: int, width: int, row: int, column: int
) -> int:
    """A verdict; or, for two seeming threes, each direction's window of straight-four cells."""
    lines, places = lines_through(row, column), places_in_lines(row, column)
    overline, fours, threes, growth = False, 0, 0, 0
    for way in range(4):
        own = int(black[lines[way]]) << _CENTRE >> places[way] & _WINDOW | 1 << _CENTRE
        if count_bits(own) < 3:
            continue
        run = run_length(own, _CENTRE)
        if run == 5:
            return _MAKES_FIVE
        other = int(white[lines[way]]) << _CENTRE >> places[way]
        empty = _on_board(height, width, row, column, way) & ~(own | other)
        fives, straight = _completions(own, empty, 5), _completions(own, empty, 4)
        overline |= run > 5
        fours += count_bits(fives) - (fives & fives >> 5 != 0)  # a straight four is just one
        threes += straight != 0
        growth |= straight << _WINDOW_BITS * way
    if overline or fours > 1:
        return _FOUL
    return growth if threes > 1 else _FAIR


@inline
def _on_board(height: int, width: int, row: int, column: int, way: int) -> int:
    window = 0
    for bit in range(_WINDOW_BITS):
        down, right = (bit - _CENTRE) * STEPS[way, 0], (bit - _CENTRE) * STEPS[way, 1]
        window |= int((0 <= row + down < height) & (0 <= column + right < width)) << bit
    return window


@inline
def _completions(own: int, empty: int, length: int) -> int:
    """The cells that make exactly five through the centre; for length 4, a straight four."""
    cells = 0
    for start in range(_CENTRE + 1 - length, _CENTRE + 1):
        run = ((1 << length) - 1) << start
        room = run if length == 5 else run << 1 | run >> 1
        lacking, beyond = run & ~own, (room << 1 | room >> 1) & ~room
        if count_bits(lacking) == 1 and (lacking | room ^ run) & ~empty == 0 and not beyond & own:
            cells |= lacking
    return cells


@jitable
def _has_two_threes(
    stones: np.ndarray,
    white: np.ndarray,
    height: int,
    width: int,
    row: int,
    column: int,
    growth: int,
) -> bool:
    """Tries each straight four on a copy of Black's stones. A stack stands in for recursion."""
    black = stack_array(NUM_LINES, np.int32)
    for line in range(NUM_LINES):
        black[line] = stones[line]
    # For each stone on trial: its place, the cells yet to try, and its threes that proved real.
    rows, columns = stack_array(MAX_CELLS, np.int64), stack_array(MAX_CELLS, np.int64)
    untried, threes = stack_array(MAX_CELLS, np.int64), stack_array(MAX_CELLS, np.int64)
    top, found = -1, growth
    while True:
        if found > _FAIR:
            top += 1
            rows[top], columns[top], untried[top], threes[top] = row, column, found, 0
            _flip(black, row, column)
        elif found == _FAIR:  # the cell just tried makes its three real
            threes[top] += 1
            untried[top] &= ~(_WINDOW << lowest_bit(untried[top]) // _WINDOW_BITS * _WINDOW_BITS)
        else:
            untried[top] &= untried[top] - 1
        if untried[top] and threes[top] < 2:
            way, bit = divmod(lowest_bit(untried[top]), _WINDOW_BITS)
            row = int(rows[top] + (bit - _CENTRE) * STEPS[way, 0])
            column = int(columns[top] + (bit - _CENTRE) * STEPS[way, 1])
            found = _first_look(black, white, height, width, row, column)
        elif top == 0:
            return bool(threes[top] > 1)
        else:
            _flip(black, rows[top], columns[top])
            found = _FOUL if threes[top] > 1 else _FAIR
            top -= 1


@inline
def _flip(stones: np.ndarray, row: int, column: int) -> None:
    lines, places = lines_through(row, column), places_in_lines(row, column)
    for way in range(4):
        stones[lines[way]] ^= 1 << places[way]
