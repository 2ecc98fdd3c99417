"""What both ends of the Gomocup protocol share. A cell is `x,y`: its column and row, from 0."""

import re

from ....common.errors import UsageError
from ....envs.games.gomoku.game import Gomoku

RULES = {"freestyle": 0, "exact": 1, "renju": 4}  # as INFO rule numbers them
OWN, OTHER = 1, 2  # whose stone a line of BOARD lists
LINE_END = "\r\n"
MAX_LINE = 4096

_CELL = re.compile(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*")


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
