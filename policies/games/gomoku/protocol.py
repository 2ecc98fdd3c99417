"""What both ends of the Gomocup protocol share. A cell is `x,y`: its column and row, from 0."""

import os
import re
from collections.abc import Iterator
from typing import IO

from ....common.errors import UsageError
from ....envs.games.gomoku.game import Gomoku

RULES = {"freestyle": 0, "exact": 1, "renju": 4}  # as INFO rule numbers them
OWN, OTHER = 1, 2  # whose stone a line of BOARD lists
LINE_END = "\r\n"
MAX_LINE = 4096

_CELL = re.compile(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*")


def read_lines(stream: IO[bytes]) -> Iterator[str]:
    """Each line as soon as it ends: Python's own reader would wait to see what follows a CR.

    The rest of a line that is too long is dropped, so that it cannot pass for another line.
    """
    unended = b""
    while data := os.read(stream.fileno(), MAX_LINE):
        *lines, unended = (line[:MAX_LINE] for line in re.split(rb"[\r\n]", unended + data))
        yield from map(_as_text, lines)
    yield _as_text(unended)


def _as_text(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").strip()


def write_cell(game: Gomoku, cell: int) -> str:
    row, column = game.action_cell(cell)
    return f"{column},{row}"


def is_cell(text: str) -> bool:
    return _CELL.fullmatch(text) is not None


def read_cell(game: Gomoku, text: str) -> int:
    if (match := _CELL.fullmatch(text)) is None:
        raise UsageError(f"{text!r:.40} is not x,y")
    column, row = map(int, match.groups())
    if column >= game.width or row >= game.height:
        raise UsageError(f"{column},{row} is off the {game.width}x{game.height} board")
    return row * game.width + column
