"""Piskvork's `.psq`, in which Gomocup publishes its games.

Piskvorky 20x20, 11:11, 0     the size, the players' levels, and which of them began
10,10,0                       a move a line: column and row from 1, and milliseconds
FIRST.zip                     then, if at all: the players,
SECOND.zip
-1                            an error code,
1,Freestyle                   and Gomocup's winner (0 for neither) and tournament
"""

import re
from itertools import takewhile
from pathlib import Path

from ....common.errors import UsageError
from ....common.reading import read_text_file
from .records import RULE_NAMES, GameRecord, GomokuFormat, rule_named

_HEADER = re.compile(r"piskvorky\s*(\d{1,9})\s*x\s*(\d{1,9})\b(?:.*,\s*+(1)$)?", re.IGNORECASE)
_MOVE = re.compile(r"(-?\d{1,9})\s*+,\s*+(-?\d{1,9})(?:\s*+,\s*+-?\d*+)*+")
_CODE = re.compile(r"-?\d+")
_RESULT = re.compile(r"([012])\s*,(.*)")
_SCORES = (0, 1, -1)  # Black's, by the winner's number


class Psq(GomokuFormat):
    stand_in = "sgf"  # psq has no place for set-up stones

    def parse(self, path: str | Path, limit: int) -> GameRecord:
        text = read_text_file(path, limit)
        first, *lines = [line.strip() for line in text.split("\n") if line.strip()] or [""]
        if not (header := _HEADER.match(first)):
            raise UsageError(f"it must begin like 'Piskvorky 20x20, 11:11, 0', not {first!r:.40}")
        record = GameRecord(int(header[1]), int(header[2]))
        moves = takewhile(bool, map(_MOVE.fullmatch, lines))
        record.moves = [(int(move[2]) - 1, int(move[1]) - 1) for move in moves if move]
        rest = lines[len(record.moves) :]
        if len(rest) > 1 and (result := _RESULT.fullmatch(rest[-1])) and _CODE.fullmatch(rest[-2]):
            record.score, record.rule = _SCORES[int(result[1])], rule_named(result[2])
            rest.pop()
        if rest and (re.match(r"\d+\s*[,;]", rest[0]) or any(map(_MOVE.fullmatch, rest))):
            raise UsageError(f"move {len(record.moves) + 1}, {rest[0]!r:.40}, is not x,y,time")
        if len(rest) > 1 and not _CODE.fullmatch(rest[0]):
            record.players = rest[1::-1] if header[3] else rest[:2]
        return record

    def to_text(self, record: GameRecord) -> str:
        lines = [f"Piskvorky {record.width}x{record.height}, 0:0, 0"]
        lines += [f"{column + 1},{row + 1},0" for row, column in record.moves]
        lines += map(_name_line, record.players)
        lines += ["-1", f"{_SCORES.index(record.score)},{RULE_NAMES[str(record.rule)]}"]
        return "".join(f"{line}\r\n" for line in lines)


def _name_line(name: str) -> str:
    """In quotes, where a reader would take it for a move or skip it."""
    return f'"{name}"' if re.match(r"\s*([-+]?\d+\s*([,;]|$)|$)", name) else name
