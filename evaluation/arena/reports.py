"""An arena's folder: `games.csv` as games finish, then the standings, the JSON and the plot."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...common.charts import chart
from ...common.errors import UsageError
from ...common.files import append_whole, write_atomically, writing
from ...common.options import describe_options
from .matches import Match
from .standings import ArenaResult

FORMAT_VERSION = 1
_GAME_COLUMNS = (
    "player_0",
    "player_1",
    "result",
    "end",
    "reason",
    "seed",
    "opening_moves",
    "actions",
)


def as_json(result: ArenaResult) -> dict[str, Any]:
    """Everything but the time and work of single games."""
    games = [
        {key: value for key, value in vars(match).items() if key not in ("efforts", "seconds")}
        for match in result.games
    ]
    return {"format": FORMAT_VERSION, **asdict(replace(result, games=[])), "games": games}


@contextmanager
def game_log(folder: Path, names: Sequence[str]) -> Iterator[Callable[[Match], None]]:
    """Each game reaches the disk as it finishes, so that even a killed arena keeps its games."""
    path = folder / "games.csv"
    if path.exists():
        raise UsageError(f"{folder} already holds an arena: choose another folder")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        file = path.open("xb", buffering=0)

    def log(match: Match) -> None:
        players, actions = (names[seat] for seat in match.seats), " ".join(map(str, match.actions))
        row = (
            *players,
            match.result,
            match.end,
            match.reason,
            match.seed,
            match.opening_moves,
            actions,
        )
        append_whole(file, csv_bytes([row]))

    with file:
        append_whole(file, csv_bytes([_GAME_COLUMNS]))
        yield log


def save_reports(result: ArenaResult, folder: Path) -> None:
    text = json.dumps(as_json(result), default=str) + "\n"
    write_atomically(folder / "results.json", text.encode())
    rows = [asdict(standing) for standing in result.policies]
    for row in rows:
        row["elo_low"], row["elo_high"] = row.pop("elo_ci95")
    write_atomically(
        folder / "standings.csv", csv_bytes([rows[0], *(row.values() for row in rows)])
    )
    _plot(result, folder / "elo.png")


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def _plot(result: ArenaResult, path: Path) -> None:
    from ...envs.rendering.drawing import BLUE

    ranked = sorted(result.policies, key=lambda standing: standing.elo)
    title = (
        f"{result.game} {describe_options(result.env)}".strip() + f": {len(result.games):,} games"
    )
    with chart(path, title, height=1.3 + 0.35 * len(ranked)) as axes:
        errors = [standing.elo_ci95[1] - standing.elo for standing in ranked]
        elos, places = [standing.elo for standing in ranked], range(len(ranked))
        axes.errorbar(elos, places, xerr=errors, fmt="o", color=BLUE, capsize=3)
        axes.set_yticks(places, [standing.name[-48:] for standing in ranked])
        axes.set(xlabel="Elo, with its 95% interval", ylim=(-0.6, len(ranked) - 0.4))
        axes.grid(axis="x", alpha=0.3)
