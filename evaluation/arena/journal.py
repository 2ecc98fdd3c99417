"""The finished games of an arena, a line each, from which it goes on after any kind of end."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ...common.errors import UsageError
from ...common.files import append_whole, write_atomically, writing
from ...common.options import whole_number
from ...common.paths import shareable
from ...policies.search.base import SearchStats
from .forfeits import without_source
from .matches import Match

JOURNAL = "games.jsonl"


def note_game(folder: Path, index: int, match: Match) -> None:
    stored = asdict(replace(match, traceback=without_source(match.traceback)))
    del stored["logs"]
    line = json.dumps(shareable({"index": index, **stored}), default=int)
    append_whole(folder / JOURNAL, f"{line}\n".encode())


def finished_games(folder: Path, schedule: np.ndarray) -> dict[int, Match]:
    """By their places in the schedule. A last line that was cut short is dropped from the file."""
    path, games = folder / JOURNAL, {}
    with writing(path):
        *lines, torn = path.read_bytes().split(b"\n") if path.exists() else [b""]
    for number, line in enumerate(lines, 1):
        try:
            stored = json.loads(line)
            index = whole_number("index", stored.pop("index"), 0, len(schedule) - 1)
            pairs = {name: tuple(stored[name]) for name in ("seats", "seconds")}
            pairs["stats"] = tuple(SearchStats(**each) for each in stored["stats"])
            games[index] = match = Match(**stored | pairs)
            whole_number("result", match.result, -1, 1)
            if sorted(match.seats) != schedule[index, :2].tolist():
                raise UsageError("its players are not those of the plan")
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise UsageError(f"{path} is damaged at line {number}: {error}") from None
    if torn:
        write_atomically(path, b"".join(line + b"\n" for line in lines))
    return games
