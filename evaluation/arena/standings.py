"""An arena's results, added up and rated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from ...common.intervals import Z95, score_interval
from ...envs.core.game import Game
from ...policies.search.base import Effort
from .matches import Match

_ELO = 400 / math.log(10)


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


def add_up(
    game: Game, env: dict[str, Any], names: Sequence[str], games: list[Match], interrupted: bool
) -> ArenaResult:
    count = len(names)
    outcomes = np.zeros((count, count, 3), int)  # [i, j]: i's wins, draws and losses against j
    efforts, forfeits = [Effort() for _ in names], [0] * count
    for match in games:
        first, second = match.seats
        outcomes[first, second, 1 - match.result] += 1
        outcomes[second, first, 1 + match.result] += 1
        forfeits[second if match.result > 0 else first] += bool(match.reason)
        for entrant, effort in zip(match.seats, match.efforts, strict=True):
            efforts[entrant].add(effort)
    distinct = np.zeros((count, count), int)
    for (i, j), _ in {(tuple(sorted(match.seats)), _identity(game, match)) for match in games}:
        distinct[i, j] = distinct[j, i] = distinct[i, j] + 1
    weights = distinct / outcomes.sum(axis=2).clip(min=1)
    elos, errors = elo_ratings(outcomes @ np.array([1, 0.5, 0]) * weights)
    records = np.column_stack([outcomes.sum(axis=1), forfeits]).tolist()
    standings = list(map(_standing, names, records, elos.tolist(), errors.tolist(), efforts))
    pairs = [
        _pair(names[i], names[j], int(distinct[i, j]), *outcomes[i, j].tolist())
        for i, j in combinations(range(count), 2)
    ]
    in_all = len({_identity(game, match) for match in games})
    return ArenaResult(game.name, env, standings, pairs, in_all, interrupted, games)


def _identity(game: Game, match: Match) -> tuple[int, ...]:
    """Where there is chance, the same moves under another seed are another game."""
    return match.seed if game.chance else 0, *match.actions


def _standing(
    name: str, record: tuple[int, int, int, int], elo: float, error: float, effort: Effort
) -> Standing:
    """`record` is the wins, draws, losses and forfeits."""
    moves = max(effort.decisions, 1)
    return Standing(
        name,
        *record,
        elo=elo,
        elo_ci95=(elo - Z95 * error, elo + Z95 * error),
        nodes_per_move=effort.nodes / moves,
        cutoffs=effort.cutoffs,
        cutoffs_per_move=effort.cutoffs / moves,
        simulations_per_move=effort.simulations / moves,
        depth_per_move=effort.depth / moves,
        ms_per_move=1000 * effort.seconds / moves,
    )


def _pair(first: str, second: str, distinct: int, wins: int, draws: int, losses: int) -> Pair:
    points, games = wins + draws / 2, wins + draws + losses
    score = points / games if games else 0.5
    return Pair(
        first, second, wins, draws, losses, score, score_interval(score, distinct), distinct
    )


def elo_ratings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood ratings with mean 0, and their standard errors.

    `points[i, j]` is what i scored against j, a draw counting a half. The model is Bradley and
    Terry's: i expects 1 / (1 + 10 ** ((elo_j - elo_i) / 400)). Every pair is credited with one
    more draw, which keeps a clean sweep finite.
    """
    points = points + (1 - np.eye(len(points))) / 2
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(200):  # Newton's method, with steps short enough not to overshoot
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * expected.T
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, hermitian=True)
        step = covariance @ (points - games * expected).sum(axis=1)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return _ELO * strengths, _ELO * np.sqrt(covariance.diagonal())
