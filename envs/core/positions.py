"""The text of a position: `name: value` lines, then the board's rows, top first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

import numpy as np

from ...common.errors import UsageError, unknown
from ...common.options import Typed, whole_number
from .rules import FORFEIT, RUNNING, Record

MAX_COUNT = 10**15


@dataclass
class Position:
    """A position's text, split up. Reading lowers its case, and takes each field out once."""

    fields: dict[str, str] = field(default_factory=dict)
    rows: list[str] = field(default_factory=list)

    def text(self, name: str, default: str | None = None) -> str:
        value = self.fields.pop(name, default)
        if value is None:
            raise UsageError(f"it has no '{name}:' line")
        return value

    def number(self, name: str, low: int, high: int = MAX_COUNT, default: int | None = None) -> int:
        text = self.text(name, None if default is None else str(default))
        return whole_number(name, Typed(text), low, high)

    def array(self, name: str, dtype: np.dtype[Any]) -> np.ndarray:
        words = self.text(name).split()
        try:
            if dtype.base.kind == "b":
                words = [{"true": "1", "false": ""}[word] for word in words]
            return np.array(words, dtype.base).reshape(dtype.shape)
        except (KeyError, OverflowError, ValueError):
            raise UsageError(f"{name} must hold values of type {dtype}") from None

    def grid(self, height: int, width: int, symbols: Sequence[str]) -> np.ndarray:
        """The rows as indices into `symbols`, `[height, width]`. Spaces between cells are free."""
        rows, self.rows = ["".join(row.split()) for row in self.rows], []
        codes = {symbol.lower(): code for code, symbol in enumerate(symbols)}
        if len(rows) != height:
            raise UsageError(f"the board has {len(rows)} rows, but the height is {height}")
        for number, row in enumerate(rows):
            if len(row) != width:
                raise UsageError(f"row {number} has {len(row)} cells, but the width is {width}")
            for symbol in row:
                if symbol not in codes:
                    raise unknown(f"cell in row {number}:", symbol, map(repr, symbols))
        return np.array([[codes[symbol] for symbol in row] for row in rows])


def cell_name(row: int, column: int) -> str:
    """Such as `h8`; `a1` is the top left corner."""
    return f"{ascii_lowercase[column]}{row + 1}"


def settle_end(state: Record, end: int) -> None:
    """Record the ending that the board itself shows, unless the text claims another."""
    if state.end not in (RUNNING, FORFEIT, end):
        raise UsageError("its 'end:' line does not agree with the board")
    state.end = state.end or end


def settle_result(state: Record, end: int, score: int) -> None:
    """`settle_end` for two players, with player 0's result. A forfeit's is the text's own."""
    settle_end(state, end)
    if state.end != FORFEIT:
        if state.score not in (0, score):
            raise UsageError("its 'score:' line does not agree with the board")
        state.score = score
