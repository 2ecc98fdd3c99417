"""An arena's results, added up and rated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...common.intervals import Z95, score_interval
from ...common.markup import table
from ...common.paths import shareable, short_names
from ...envs.core.game import Game
from ...policies.search.base import SearchStats
from .entrants import Entrant
from .forfeits import without_source
from .matches import Match
from .ratings import elo_ratings
from .sprt import Sprt

COLUMNS = (">rank", "entrant", ">points", ">W-D-L", ">Elo", ">ms a move", "forfeits")
_LOSS = 2


@dataclass(frozen=True)
class Standing:
    name: str
    wins: int
    draws: int
    losses: int
    forfeits: int  # of the losses
    elo: float
    elo_ci95: tuple[float, float]
    nodes_per_move: float
    cutoffs: int  # in all
    cutoffs_per_move: float
    simulations_per_move: float
    depth_per_move: float
    ms_per_move: float
    rank: int  # by points for each opponent; equals share one
    points: float  # a win is 1, and a draw a half
    score: float  # the points, as a fraction of the games
    fault: str  # the commonest reason for its forfeits
    faults: dict[str, int]  # how many forfeits had each reason

    @property
    def reasons(self) -> str:
        """The `faults` in one line."""
        return "; ".join(f"{count:,}: {reason}" for reason, count in self.faults.items())

    def figures(self) -> list[str]:
        """Those of the `COLUMNS` between its name and its forfeits."""
        record, elo = f"{self.wins}-{self.draws}-{self.losses}", f"{self.elo:z.0f}"
        reach = self.elo_ci95[1] - self.elo
        return [f"{self.points:g}", record, f"{elo} ± {reach:.0f}", f"{self.ms_per_move:,.2f}"]


@dataclass(frozen=True)
class Pair:
    """Two policies' games, from the first one's side. `score` counts a draw as a half."""

    first: str
    second: str
    wins: int
    draws: int
    losses: int
    score: float
    ci95: tuple[float, float]
    distinct: int  # of the games; a repeat is no more evidence


@dataclass(frozen=True)
class ArenaResult:
    game: str
    env: dict[str, Any]
    policies: list[Standing]  # in the order they were entered
    pairs: list[Pair]
    distinct_games: int
    interrupted: bool
    games: list[Match] = field(repr=False)
    sprt: Sprt | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # why, for what a folder did not enter

    def shareable(self) -> "ArenaResult":
        """With no absolute path and nobody's code, for the files that people pass on."""
        names = [each.name for each in self.policies]
        short = dict(zip(names, short_names(names), strict=True))
        return replace(
            self,
            env=shareable(self.env),
            policies=[replace(each, name=short[each.name]) for each in self.policies],
            pairs=[replace(p, first=short[p.first], second=short[p.second]) for p in self.pairs],
            games=[
                replace(
                    game, replay=shareable(game.replay), traceback=without_source(game.traceback)
                )
                for game in self.games
            ],
        )

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        rows = [
            [each.rank, each.name, *each.figures(), each.reasons]
            for each in sorted(self.shareable().policies, key=lambda each: (each.rank, -each.elo))
        ]
        return table(f"{self.game}: {len(self.games):,} games", COLUMNS, rows)


def add_up(
    game: Game,
    env: dict[str, Any],
    entrants: Sequence[Entrant],
    meetings: Sequence[tuple[int, int]],
    games: list[Match],
    interrupted: bool,
) -> ArenaResult:
    count, names = len(entrants), [each.name for each in entrants]
    outcomes = np.zeros((count, count, 3), int)  # [i, j]: i's wins, draws and losses against j
    totals, faults = [SearchStats() for _ in names], [Counter[str]() for _ in names]
    points = np.zeros((count, count))  # for the ratings, to which a loss by both is a draw
    for match in games:
        first, second = match.seats
        for player, (own, other) in enumerate([(first, second), (second, first)]):
            result = match.result * (1 - 2 * player)
            points[own, other] += (1 + result) / 2
            outcomes[own, other, _LOSS if player in match.forfeiters else 1 - result] += 1
            if player in match.forfeiters:
                faults[own][(entrants[own].forfeit or match).reason] += 1
        for entrant, stats in zip(match.seats, match.stats, strict=True):
            totals[entrant].add(stats)
    distinct = np.zeros((count, count), int)
    for (i, j), _ in {(tuple(sorted(match.seats)), match.identity(game)) for match in games}:
        distinct[i, j] = distinct[j, i] = distinct[i, j] + 1
    weights = distinct / outcomes.sum(axis=2).clip(min=1)
    do_meet = np.zeros((count, count), bool)
    do_meet[tuple(np.transpose(meetings))] = True
    do_meet |= do_meet.T
    ratings = zip(*elo_ratings(points * weights, do_meet), strict=True)
    records = outcomes.sum(axis=1)
    earned = records @ np.array([1, 0.5, 0]) / do_meet.sum(axis=1)
    ranks = (1 + (earned > earned[:, None]).sum(axis=1)).tolist()
    standings = list(map(_standing, names, ranks, records.tolist(), faults, ratings, totals))
    pairs = [
        _pair(names[i], names[j], int(distinct[i, j]), *outcomes[i, j].tolist())
        for i, j in meetings
    ]
    in_all = len({match.identity(game) for match in games})
    return ArenaResult(game.name, env, standings, pairs, in_all, interrupted, games)


def _standing(
    name: str,
    rank: int,
    record: tuple[int, int, int],
    faults: Counter[str],
    rating: tuple[float, float],
    stats: SearchStats,
) -> Standing:
    """`record` is the wins, draws and losses, and `rating` the Elo and its standard error."""
    moves, points = max(stats.decisions, 1), record[0] + record[1] / 2
    elo, error = map(float, rating)
    return Standing(
        name,
        *record,
        forfeits=faults.total(),
        elo=elo,
        elo_ci95=(elo - Z95 * error, elo + Z95 * error),
        nodes_per_move=stats.nodes / moves,
        cutoffs=stats.cutoffs,
        cutoffs_per_move=stats.cutoffs / moves,
        simulations_per_move=stats.simulations / moves,
        depth_per_move=stats.depth / moves,
        ms_per_move=1000 * stats.seconds / moves,
        rank=rank,
        points=points,
        score=points / max(sum(record), 1),
        fault=max(faults, key=faults.__getitem__, default=""),
        faults=dict(faults.most_common()),
    )


def _pair(first: str, second: str, distinct: int, wins: int, draws: int, losses: int) -> Pair:
    points, games = wins + draws / 2, wins + draws + losses
    score = points / games if games else 0.5
    return Pair(
        first, second, wins, draws, losses, score, score_interval(score, distinct), distinct
    )
