"""An arena's folder: `games.csv` and the logs as games finish, then the reports."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...common.charts import chart
from ...common.files import append_csv, write_atomically, write_csv
from ...common.folders import Contents, keep
from ...common.options import describe_options
from ...common.paths import short_names
from ...envs.rendering.colours import BLUE
from .entrants import Entrant
from .journal import note_game
from .logs import Logs
from .matches import Match
from .plans import PLAN, ArenaPlan
from .standings import ArenaResult

FORMAT_VERSION = 1
_FILES = _GAMES, _RESULTS, _STANDINGS, _PLOT = (
    "games.csv",
    "results.json",
    "standings.csv",
    "elo.png",
)
ARENA = Contents("an arena", "playing", (*_FILES, PLAN), "go on by --resume, or choose another")
_LOGGED_FIELDS = ("result", "end", "reason", "seed", "opening_moves")  # of a `Match`
_UNSAVED = ("stats", "seconds", "logs")
_MARKS = ("rank", "points", "score", "fault")  # the last columns of the standings


def as_json(result: ArenaResult) -> dict[str, Any]:
    """Everything but the time and work of single games."""
    games = [
        {key: value for key, value in vars(match).items() if key not in _UNSAVED}
        for match in result.games
    ]
    return {"format": FORMAT_VERSION, **asdict(replace(result, games=[])), "games": games}


def game_log(
    folder: Path, plan: ArenaPlan, entrants: Sequence[Entrant], finished: Mapping[int, Match]
) -> Callable[[int, Match], None]:
    """Each game reaches the disk as it finishes, so that even a killed arena keeps its games."""
    names, logs = short_names(each.name for each in entrants), Logs(folder, entrants)

    def row(index: int, match: Match) -> list[Any]:
        players, actions = (names[seat] for seat in match.seats), " ".join(map(str, match.actions))
        return [*players, *(getattr(match, name) for name in _LOGGED_FIELDS), actions, index + 1]

    def log(index: int, match: Match) -> None:
        keep(folder)
        note_game(folder, index, match)
        append_csv(folder / _GAMES, row(index, match))
        logs.add(index, match)

    head = ["player_0", "player_1", *_LOGGED_FIELDS, "actions", "game"]
    write_csv(folder / _GAMES, [head, *(row(*each) for each in finished.items())])
    plan.save(folder)
    return log


def save_reports(result: ArenaResult, folder: Path) -> None:
    text = json.dumps(as_json(result), default=str) + "\n"
    write_atomically(folder / _RESULTS, text.encode())
    rows = [asdict(standing) for standing in result.policies]
    for row in rows:
        del row["faults"]  # games.csv has each game's reason
        row["elo_low"], row["elo_high"] = row.pop("elo_ci95")
        row.update({name: row.pop(name) for name in _MARKS})
    write_csv(folder / _STANDINGS, [rows[0].keys(), *(row.values() for row in rows)])
    _plot(result, folder / _PLOT)


def _plot(result: ArenaResult, path: Path) -> None:
    ranked = sorted(result.policies, key=lambda standing: standing.elo)
    played = f"{result.game} {describe_options(result.env)}".strip()
    title = f"{played}: {len(result.games):,} games"
    with chart(path, title, height=1.3 + 0.35 * len(ranked)) as axes:
        errors = [standing.elo_ci95[1] - standing.elo for standing in ranked]
        elos, places = [standing.elo for standing in ranked], range(len(ranked))
        axes.errorbar(elos, places, xerr=errors, fmt="o", color=BLUE, capsize=3)
        axes.set_yticks(places, [""] * len(ranked))
        for place, standing in enumerate(ranked):  # a tick's label is rewritten as it is drawn
            where: Any = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points"}
            axes.annotate(
                standing.name[-48:], (0, place), (-7, 0), ha="right", va="center", **where
            )
        axes.set(xlabel="Elo, with its 95% interval", ylim=(-0.6, len(ranked) - 0.4))
        axes.grid(axis="x", alpha=0.3)
