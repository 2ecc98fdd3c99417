"""A record as the text of its position, and back: the lines that all games have, and their own."""

import numpy as np

from ...common.errors import UsageError, unknown, within
from ...common.options import Typed
from ...common.reading import check_format
from .positions import MAX_COUNT, Position
from .rules import RUNNING, Record
from .spec import GameSpec

FORMAT_VERSION = 2  # a text that states no rule is still one of format 1
MAX_CHARACTERS = 200_000


def write_text(game: GameSpec, state: Record) -> str:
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


def read_text(game: GameSpec, text: str) -> Record:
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


def _read_common_fields(game: GameSpec, position: Position, state: Record) -> None:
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
