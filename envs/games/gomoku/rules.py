"""The rules of Gomoku.

`cells[row * width + column]` is `EMPTY`, or 1 + the player whose stone it is. So that a win is
seen without walking the board, `lines[player]` holds the same stones again, one number for each
row, column and diagonal:

    . X X . X     bit 0 is the left end (of a column, the top), so this row is 0b10110
"""

import numpy as np

from ...core.rng import Rng, random_below
from ...core.rules import Record, Rules
from ...jit.compiled import compiled, inline
from ...jit.primitives import bit_length

MAX_SIDE = 26  # a letter for each column
MAX_CELLS = MAX_SIDE * MAX_SIDE
EMPTY = 0
NO_CELL = -1
CONNECTED, BOARD_FULL, FORBIDDEN = 1, 2, 3
ENDS = {CONNECTED: "connected", BOARD_FULL: "board_full", FORBIDDEN: "forbidden"}
EMPTIES_TO_BLOCK = 3  # the block, the blocker's stone and the reply

# Where each family of lines begins.
_COLUMNS, _FALLING, _RISING = MAX_SIDE, 2 * MAX_SIDE, 4 * MAX_SIDE
NUM_LINES = 6 * MAX_SIDE
STEPS = np.array([(0, 1), (1, 0), (1, 1), (-1, 1)])  # rows and columns, to a line's next bit

_FRACTION_BITS = 16
_RECIPROCALS = np.array([2**_FRACTION_BITS // max(width, 1) + 1 for width in range(MAX_SIDE + 1)])

FIELDS = {
    "stones": np.int64,  # how many are on the board
    "last": np.int64,  # the latest stone's cell, or NO_CELL; only the picture shows it
    "blocked": (np.int16, 2),  # the cell that each player is blocking, or NO_CELL
    "has_skill": (np.int8, 2),
    "cells": (np.int8, MAX_CELLS),
    "lines": (np.int32, (2, NUM_LINES)),
}


@inline
def unsigned(index: int) -> int:
    """Spares an index Numba's check for a negative one, which is felt in a playout."""
    return index & 0xFFFF


@inline
def lines_through(row: int, column: int) -> tuple[int, int, int, int]:
    """A cell's row, column and two diagonals, as indices into `lines`."""
    falling, rising = _FALLING + MAX_SIDE + column - row, _RISING + column + row
    return unsigned(row), unsigned(_COLUMNS + column), unsigned(falling), unsigned(rising)


@inline
def places_in_lines(row: int, column: int) -> tuple[int, int, int, int]:
    """A cell's bit in each of its `lines_through`."""
    return column, row, column, column


@inline
def run_length(stones: int, place: int) -> int:
    """How many set bits in a row include bit `place`, which is set."""
    bit = 1 << place
    past_end = (stones + bit) & ~stones  # the carry stops at the first gap above
    return bit_length(past_end) - 1 - bit_length(~stones & (bit - 1))


@inline
def is_free(state: Record, cell: int) -> bool:
    """Whether a cell is empty and unblocked."""
    return (
        state.cells[unsigned(cell)] == EMPTY
        and cell != state.blocked[0]
        and cell != state.blocked[1]
    )


@compiled
class GomokuRules(Rules):
    width: int
    height: int
    connect: int
    exact: int  # a bit for each player whose longer runs do not win
    skills: bool

    def start(self, state: Record, rng: Rng) -> None:
        state.stones = 0
        state.last = NO_CELL
        state.cells[:] = EMPTY
        for player in range(2):
            state.lines[player][:] = 0
            state.blocked[player] = NO_CELL
            state.has_skill[player] = self.skills

    @inline
    def allows(self, state: Record, action: int) -> bool:
        area = self.width * self.height
        if action < area:
            return is_free(state, action)
        return self.can_block(state) and is_free(state, action - area)

    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        area = self.width * self.height
        for kind in range(1 + self.can_block(state)):
            part = mask[kind * area :]
            for cell in range(area):
                part[cell] = state.cells[cell] == EMPTY
            for cell in state.blocked:
                if cell != NO_CELL:
                    part[cell] = 0

    @inline
    def random_action(self, state: Record, rng: Rng, scratch: np.ndarray) -> int:
        """Draws until it hits a legal action: 1.4 draws a move in a random game on 15x15."""
        choices = self.width * self.height * (1 + self.can_block(state))
        while True:
            action = random_below(rng, choices)
            if self.allows(state, action):
                return action

    @inline
    def play(self, state: Record, action: int, rng: Rng) -> float:
        mover, area = state.player & 1, self.width * self.height
        if action < area:
            return self.play_stone(state, action)
        state.blocked[mover] = action - area
        state.has_skill[mover] = False
        return 0.0

    @inline
    def play_stone(self, state: Record, cell: int) -> float:
        mover = state.player & 1
        state.player = 1 - mover
        state.blocked[1 - mover] = NO_CELL
        state.last = cell
        if self.add_stone(state, mover, cell):
            state.end, state.score = CONNECTED, 1 - 2 * mover
            return 1.0
        if state.stones == self.width * self.height:
            state.end = BOARD_FULL
        return 0.0

    @inline
    def can_block(self, state: Record) -> bool:
        empties = self.width * self.height - state.stones
        return (
            self.skills and state.has_skill[state.player & 1] != 0 and empties >= EMPTIES_TO_BLOCK
        )

    @inline
    def add_stone(self, state: Record, player: int, cell: int) -> bool:
        """Put a stone on an empty cell, and say whether it wins."""
        row, column = self.locate(cell)
        across, down, falling, rising = lines_through(row, column)
        lines = state.lines[player]
        lines[across] |= 1 << column
        lines[down] |= 1 << row
        lines[falling] |= 1 << column
        lines[rising] |= 1 << column
        state.cells[unsigned(cell)] = 1 + player
        state.stones += 1
        # Most moves end here: two lines to a number, is there a long enough run anywhere?
        straight = int(lines[across]) << 32 | int(lines[down])
        slanted = int(lines[falling]) << 32 | int(lines[rising])
        for _ in range(self.connect - 1):
            straight &= straight >> 1
            slanted &= slanted >> 1
        return (straight | slanted) != 0 and self.would_win(state, player, cell)

    @inline
    def would_win(self, state: Record, player: int, cell: int) -> bool:
        """Whether a stone of `player` on `cell` is part of a winning run, blocked or not."""
        row, column = self.locate(cell)
        across, down, falling, rising = lines_through(row, column)
        lines = state.lines[player]
        return (
            self.wins_line(player, lines[across], column)
            | self.wins_line(player, lines[down], row)
            | self.wins_line(player, lines[falling], column)
            | self.wins_line(player, lines[rising], column)
        )

    @inline
    def wins_line(self, player: int, stones: int, place: int) -> bool:
        run = run_length(int(stones) | 1 << place, place)
        return run == self.connect if self.exact >> player & 1 else run >= self.connect

    @inline
    def locate(self, cell: int) -> tuple[int, int]:
        """The row and column, by a multiplication: a division takes as long as a whole move."""
        row = cell * _RECIPROCALS[self.width] >> _FRACTION_BITS
        return row, cell - row * self.width
