"""The rules of Tetris, on a board of one number a column.

    row 0 (top)    . . .     bit height - 1
                   # . .     bit 1
    bottom row     # . #     bit 0
    columns        3 0 1

An index is cast to unsigned in hot loops, to spare Numba its check for a negative one.
"""

import numpy as np

from ...core.rng import Rng, random_below
from ...core.rules import Record, Rules
from ...jit.compiled import compiled, inline
from ...jit.primitives import bit_length, count_bits, lowest_bit
from .pieces import (
    CLEARANCES,
    COLUMNS,
    DISTINCT_TURNS,
    HEIGHTS,
    MAX_SPAN,
    NUM_PIECES,
    TURNS,
    WIDTHS,
)

MAX_WIDTH, MAX_HEIGHT, MAX_PREVIEW = 16, 40, 6
PADDED_WIDTH = MAX_WIDTH + MAX_SPAN  # every shape can be handled as four columns wide
FULL_BAG = (1 << NUM_PIECES) - 1
TOPPED_OUT = 1
ENDS = {TOPPED_OUT: "topped_out"}

FIELDS = {
    "columns": (np.int64, PADDED_WIDTH),
    "piece": np.int64,
    "cleared": np.int64,  # lines that the last piece cleared
    "bag": np.int64,  # a bit for each piece that the bag has yet to deal
    "preview": (np.int8, MAX_PREVIEW),
}


@inline
def landing_row(columns: np.ndarray, shape: int, left: int) -> int:
    """Where the bottom of a shape comes to rest, counted from the floor."""
    row = 0
    for offset in range(MAX_SPAN):
        row = max(row, bit_length(columns[np.uint64(left + offset)]) - CLEARANCES[shape, offset])
    return row


@inline
def stack_height(columns: np.ndarray) -> int:
    occupied = 0
    for column in range(MAX_WIDTH):
        occupied |= columns[column]
    return bit_length(occupied)


@inline
def stamp(columns: np.ndarray, shape: int, left: int, row: int) -> None:
    for offset in range(MAX_SPAN):
        columns[np.uint64(left + offset)] |= COLUMNS[shape, offset] << row


@inline
def full_rows(columns: np.ndarray, width: int) -> int:
    full = columns[0]
    for column in range(1, width):
        full &= columns[column]
    return full


@inline
def clear_rows(columns: np.ndarray, width: int, rows: int) -> None:
    while rows:
        below = (1 << (bit_length(rows) - 1)) - 1
        for column in range(width):
            columns[column] = (columns[column] & below) | ((columns[column] >> 1) & ~below)
        rows &= below


@inline
def drop(columns: np.ndarray, width: int, shape: int, left: int) -> int:
    """Let a shape fall, and clear the rows that it fills; returns how many."""
    stamp(columns, shape, left, landing_row(columns, shape, left))
    full = full_rows(columns, width)
    clear_rows(columns, width, full)
    return count_bits(full)


@inline
def draw_from(bag: int, rng: Rng) -> int:
    """A bag is drawn from piece by piece, so a position holds no order to be read ahead."""
    for _ in range(random_below(rng, count_bits(bag))):
        bag &= bag - 1
    return lowest_bit(bag)


@inline
def bag_without(bag: int, piece: int) -> int:
    """An empty bag is filled again."""
    return bag & ~(1 << piece) or FULL_BAG


@inline
def rests_inside(rules: "TetrisRules", shape: int, row: int) -> bool:
    return row + HEIGHTS[shape] <= rules.height


@inline
def fits(rules: "TetrisRules", columns: np.ndarray, shape: int, left: int) -> bool:
    """Whether a shape dropped there rests wholly inside the board."""
    if left + WIDTHS[shape] > rules.width:
        return False
    return rests_inside(rules, shape, landing_row(columns, shape, left))


@compiled
class TetrisRules(Rules):
    width: int
    height: int
    preview: int
    use_bag: bool
    piece_reward: float
    line_reward: float
    death_reward: float

    def start(self, state: Record, rng: Rng) -> None:
        state.columns[:] = 0
        state.cleared = 0
        state.bag = FULL_BAG
        state.piece = self.take(state, self.draw(state, rng))
        for place in range(self.preview):
            state.preview[place] = self.take(state, self.draw(state, rng))

    @inline
    def allows(self, state: Record, action: int) -> bool:
        return fits(self, state.columns, TURNS * state.piece + action % TURNS, action // TURNS)

    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        top = stack_height(state.columns)
        for turns in range(DISTINCT_TURNS[state.piece]):
            shape = TURNS * state.piece + turns
            if rests_inside(self, shape, top):
                for left in range(self.width - WIDTHS[shape] + 1):
                    mask[np.uint64(TURNS * left + turns)] = 1
            else:
                for left in range(self.width - WIDTHS[shape] + 1):
                    mask[np.uint64(TURNS * left + turns)] = fits(self, state.columns, shape, left)

    def play(self, state: Record, action: int, rng: Rng) -> float:
        reward = self.to_afterstate(state, action)
        return reward + self.apply_outcome(state, self.draw(state, rng))

    @inline
    def to_afterstate(self, state: Record, action: int) -> float:
        shape, left = TURNS * state.piece + action % TURNS, action // TURNS
        state.cleared = drop(state.columns, self.width, shape, left)
        state.score += state.cleared
        return self.piece_reward + self.line_reward * state.cleared

    def write_outcomes(self, state: Record, probabilities: np.ndarray) -> None:
        """An outcome is the piece that is dealt. Without a bag, `state.bag` stays full."""
        for piece in range(NUM_PIECES):
            probabilities[piece] = (state.bag >> piece & 1) / count_bits(state.bag)

    @inline
    def apply_outcome(self, state: Record, outcome: int) -> float:
        arriving = self.take(state, outcome)
        for place in range(self.preview - 1, -1, -1):
            arriving, state.preview[place] = state.preview[place], arriving
        state.piece = arriving
        if self.can_place(state):
            return 0.0
        state.end = TOPPED_OUT
        return self.death_reward

    def can_place(self, state: Record) -> bool:
        for action in range(TURNS * self.width):  # noqa: SIM110 (Numba has no generator expressions)
            if self.allows(state, action):
                return True
        return False

    @inline
    def draw(self, state: Record, rng: Rng) -> int:
        return draw_from(state.bag, rng) if self.use_bag else random_below(rng, NUM_PIECES)

    @inline
    def take(self, state: Record, piece: int) -> int:
        if self.use_bag:
            state.bag = bag_without(state.bag, piece)
        return piece
