"""The rules of Gomoku.

`cells[row * width + column]` is `EMPTY`, or 1 + the player whose stone it is. So that a win is
seen without walking the board, `lines[player]` holds the same stones again, one number for each
row, column and diagonal:

    . X X . X     bit 0 is the left end (of a column, the top), so this row is 0b10110
"""

import numpy as np

from ..chance import Rng, random_below
from ..compiled import compiled, inline
from ..game import Record, Rules
from ..primitives import bit_length

MAX_SIDE = 26  # a letter for each column
MAX_CELLS = MAX_SIDE * MAX_SIDE
EMPTY = 0
NO_CELL = -1
CONNECTED, BOARD_FULL = 1, 2
EMPTIES_TO_BLOCK = 3  # the block, the blocker's stone and the reply

# Where each family of lines begins.
_COLUMNS, _FALLING, _RISING = MAX_SIDE, 2 * MAX_SIDE, 4 * MAX_SIDE
NUM_LINES = 6 * MAX_SIDE

FIELDS = {
    "stones": np.int64,  # how many are on the board
    "last": np.int64,  # the latest stone's cell, or NO_CELL; only the picture shows it
    "blocked": (np.int16, 2),  # the cell that each player is blocking, or NO_CELL
    "has_skill": (np.int8, 2),
    "cells": (np.int8, MAX_CELLS),
    "lines": (np.int32, (2, NUM_LINES)),
}


@inline
def lines_through(row: int, column: int) -> tuple[tuple[int, int], ...]:
    """The four lines through a cell, each with the cell's bit in it."""
    return (
        (row, column),
        (_COLUMNS + column, row),
        (_FALLING + MAX_SIDE + column - row, column),
        (_RISING + column + row, column),
    )


@inline
def run_length(stones: int, place: int) -> int:
    """How many set bits in a row include bit `place`, which is set."""
    bit = 1 << place
    past_end = (stones + bit) & ~stones  # the carry stops at the first gap above
    return bit_length(past_end) - 1 - bit_length(~stones & (bit - 1))


@inline
def is_free(state: Record, cell: int) -> bool:
    """Whether a cell is empty and unblocked."""
    return state.cells[cell] == EMPTY and cell != state.blocked[0] and cell != state.blocked[1]


@compiled
class GomokuRules(Rules):
    width: int
    height: int
    connect: int
    exact: bool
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
        mover, area = state.player, self.width * self.height
        if action >= area:
            state.blocked[mover] = action - area
            state.has_skill[mover] = False
            return 0.0
        state.player = 1 - mover
        state.blocked[1 - mover] = NO_CELL
        state.last = action
        if self.add_stone(state, mover, action):
            state.end, state.score = CONNECTED, 1 - 2 * mover
            return 1.0
        if state.stones == area:
            state.end = BOARD_FULL
        return 0.0

    @inline
    def can_block(self, state: Record) -> bool:
        empties = self.width * self.height - state.stones
        return state.has_skill[state.player] != 0 and empties >= EMPTIES_TO_BLOCK

    @inline
    def add_stone(self, state: Record, player: int, cell: int) -> bool:
        """Put a stone on an empty cell, and say whether it wins."""
        wins = self.would_win(state, player, cell)
        for line, place in lines_through(cell // self.width, cell % self.width):
            state.lines[player, line] |= 1 << place
        state.cells[cell] = 1 + player
        state.stones += 1
        return wins

    @inline
    def would_win(self, state: Record, player: int, cell: int) -> bool:
        """Whether a stone of `player` on `cell` is part of a winning run, blocked or not."""
        wins = False
        for line, place in lines_through(cell // self.width, cell % self.width):
            run = run_length(int(state.lines[player, line]) | 1 << place, place)
            wins |= run == self.connect if self.exact else run >= self.connect
        return wins
