"""Pieces and stacks in the text of a position."""

from collections.abc import Iterable
from string import ascii_lowercase

import numpy as np

from ....common.errors import UsageError
from ...core.positions import Position
from .pieces import NAMES, NUM_PIECES, TURNS, pack_columns
from .rules import FULL_BAG

_SYMBOLS = ".#"


def drop_name(action: int) -> str:
    """Such as `c1`: the piece's leftmost column, from `a`, and its clockwise turns."""
    return f"{ascii_lowercase[action // TURNS]}{action % TURNS}"


def letters_of(pieces: Iterable[int]) -> str:
    return "".join(NAMES[piece] for piece in pieces)


def read_pieces(name: str, text: str, count: int | None = None) -> list[int]:
    pieces = [NAMES.find(letter) for letter in "".join(text.upper().split())]
    if -1 in pieces or count not in (None, len(pieces)):
        wanted = "some" if count is None else count
        raise UsageError(f"{name} must be {wanted} of the letters {NAMES}, not {text!r:.40}")
    return pieces


def bag_letters(bag: int) -> str:
    return letters_of(piece for piece in range(NUM_PIECES) if bag >> piece & 1)


def read_bag(text: str) -> int:
    """One that lists nothing is full."""
    return sum(1 << piece for piece in set(read_pieces("bag", text))) or FULL_BAG


def rows_of(stack: Iterable[Iterable[int]]) -> list[str]:
    return ["".join(_SYMBOLS[cell] for cell in row) for row in stack]


def read_columns(position: Position, height: int, width: int) -> np.ndarray:
    stack = position.grid(height, width, _SYMBOLS)
    if stack.all(axis=1).any():
        raise UsageError(f"row {stack.all(axis=1).argmax()} is full, so it would have cleared")
    return pack_columns(stack)
