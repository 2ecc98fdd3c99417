"""The text of a position: `name: value` lines, then the board's rows, top first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import UsageError, unknown, within
from ...common.options import Typed, whole_number
from ...common.reading import check_format
from .rules import FORFEIT, RUNNING, Record

if TYPE_CHECKING:
    from .game import Game

FORMAT_VERSION = 2  # a text that states no rule is still one of format 1
MAX_CHARACTERS = 200_000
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


def write_text(game: "Game", state: Record) -> str:
    rules = {name: str(value).lower() for name, value in game.stated_rules().items()}
    position = Position({"game": game.name, "format": str(FORMAT_VERSION if rules else 1), **rules})
    if game.players > 1:
        position.fields["player"] = str(state["player"])
    if game.players == 1 or state["end"] != RUNNING:
        position.fields["score"] = str(state["score"])
    if state["end"] != RUNNING:
        position.fields["end"] = game.end_names[int(state["end"])]
    game.write_position(state, position)
    lines = [f"{name}: {value}".rstrip() for name, value in position.fields.items()]
    return "\n".join([*lines, *position.rows]) + "\n"


def read_text(game: "Game", text: str) -> Record:
    with within(f"bad {game.name} position"):
        position = _split(text)
        state = np.zeros(1, game.dtype)[0]
        _read_common_fields(game, position, state)
        game.read_position(position, state)
        for leftover in [*position.fields, *position.rows]:
            raise UsageError(f"unexpected line {leftover!r:.40}")
    return state


def _split(text: str) -> Position:
    if not isinstance(text, str):
        raise UsageError(f"it must be text, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"it is longer than {MAX_CHARACTERS:,} characters")
    position = Position()
    for line in text.removeprefix("\ufeff").lower().splitlines():
        name, colon, value = (" ".join(part.split()) for part in line.partition(":"))
        if colon and name in position.fields:
            raise UsageError(f"it has two '{name}:' lines")
        if colon:
            position.fields[name] = value
        elif name:
            position.rows.append(name)
    return position


def _read_common_fields(game: "Game", position: Position, state: Record) -> None:
    if (name := position.text("game", game.name)) != game.name:
        raise UsageError(f"it is a position of {name!r:.40}")
    check_format(position.text("format", "1"), FORMAT_VERSION)
    for name in game.rule_options:
        own = getattr(game, name)
        stated = game.declared()[name].check(Typed(position.text(name, str(own))))
        if stated != own:
            there, here = (f"{name}={str(each).lower()}" for each in (stated, own))
            raise UsageError(f"it is a position under {there}, and this game has {here}")
    state.player = position.number("player", 0, game.players - 1, default=0)
    codes = {"running": RUNNING} | {name.lower(): code for code, name in game.end_names.items()}
    if (end := position.text("end", "running")) not in codes:
        raise unknown("end", end, codes)
    state.end = codes[end]
    limit = MAX_COUNT if game.players == 1 else int(state.end != RUNNING)
    state.score = position.number("score", -limit, limit, default=0)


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
