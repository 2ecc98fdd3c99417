"""What a stone on an empty cell would make: a shape along each line, and a threat in all.

The names are those of five in a row, but the definitions hold for any `connect`. A *window* is
`connect` cells in a line that could still become a win. A four has a window that lacks one stone,
a three one that lacks two, and so on. A shape is *open* if two such windows differ in just one of
the cells that they lack, so that it can grow into two ways to win.

A cell's *code* for a player is its four shapes, a hexadecimal digit for each direction.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ....envs.games.gomoku.rules import run_length
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import count_bits

# Gaps in the numbers are for the same shape with more windows, and so more room.
DEAD, ONE, OPEN_ONE, TWO, OPEN_TWO, THREE, OPEN_THREE = 0, 1, 2, 4, 5, 8, 10
FOUR, OPEN_FOUR, FIVE = 12, 13, 14
FOUL = 15  # Black's in renju: an overline, or two fours in the one line
NUM_CODES = 1 << 16
THREE_OR_MORE = 0x8888  # a code has one of these bits for each such shape

# Threats are ten bits apart, so their sum over the board counts each kind, and `>=` asks of one
# cell or of that sum alike whether it holds a threat at least so strong.
THREAT_BITS = 10
MAKES_THREE, MAKES_TWO_THREES, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_OPEN_FOUR, MAKES_FIVE = (
    1 << THREAT_BITS * rank for rank in range(6)
)


@jitable
def line_shape(own: int, barred: int, connect: int, exact: bool) -> int:
    """The shape through bit `connect - 1 + exact`, given a player's stones and the barred cells."""
    own |= 1 << (connect - 1 + exact)
    fewest, windows, is_open, previous = connect, 0, False, 0
    for start in range(int(exact), connect + exact):
        window = ((1 << connect) - 1) << start
        if window & barred or (exact and (window << 1 | window >> 1) & ~window & own):
            continue
        lacking = window & ~own
        count = count_bits(lacking)
        if count < fewest:
            fewest, windows, is_open, previous = count, 1, False, lacking
        elif count == fewest:
            is_open |= count_bits(lacking & previous) == count - 1
            windows, previous = windows + 1, lacking
    return _named(fewest, windows, is_open) if windows else DEAD


@jitable
def black_shape(own: int, barred: int) -> int:
    """`line_shape` for Black in renju."""
    shape, run = line_shape(own, barred, 5, True), run_length(own | 1 << 5, 5)
    return FOUL if run > 5 or (shape == OPEN_FOUR and run < 4) else shape


@inline
def _named(lacking: int, windows: int, is_open: bool) -> int:
    if lacking == 0:
        return FIVE
    if lacking == 1:
        return OPEN_FOUR if is_open else FOUR
    if lacking == 2:
        return OPEN_THREE + (windows > 2) if is_open else THREE + (windows > 1)
    if lacking == 3:
        return OPEN_TWO + min(windows - 2, 2) if is_open else TWO
    return OPEN_ONE + (windows > 3) if is_open else ONE


def shapes_of(codes: np.ndarray) -> np.ndarray:
    """`[...]` codes as `[..., 4]` shapes."""
    return codes[..., None] >> np.arange(0, 16, 4) & 15


class CodeTables(NamedTuple):
    """What each code adds up to."""

    ranks: np.ndarray  # of its threat, for `threat_of`. Two fours are as good as an open one
    suspect: np.ndarray  # whether renju may deny it to Black, which takes the whole board to tell
    restricted_ranks: np.ndarray  # Black's in renju: a suspect is no more than a four or a three


@cache
def code_tables() -> CodeTables:
    shapes = shapes_of(np.arange(NUM_CODES))
    second, best = np.sort(shapes)[:, 2:].T
    five, threes = (shapes == FIVE).any(1), ((shapes >= OPEN_THREE) & (shapes < FOUR)).sum(1)
    suspect = ~five & ((best == FOUL) | (second >= FOUR) | (threes > 1))

    def ranks(sure: np.ndarray | bool) -> np.ndarray:
        cases = {
            MAKES_FIVE: five,
            MAKES_OPEN_FOUR: sure & ((best == OPEN_FOUR) | (second == FOUR)),
            MAKES_FOUR_THREE: sure & (best == FOUR) & (second >= OPEN_THREE),
            MAKES_FOUR: best >= FOUR,
            MAKES_TWO_THREES: sure & (second >= OPEN_THREE),
            MAKES_THREE: best >= OPEN_THREE,
        }
        numbers = [1 + threat.bit_length() // THREAT_BITS for threat in cases]
        return np.select(list(cases.values()), numbers).astype(np.uint8)

    return CodeTables(ranks(True), suspect, ranks(~suspect))


@inline
def threat_of(rank: Any) -> Any:
    return 1 << THREAT_BITS * np.int64(rank) >> THREAT_BITS
