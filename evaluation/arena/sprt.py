"""A sequential probability ratio test of two policies, over pairs of games, as in Fishtest.

An opening's two games are one trial, in which the first policy scores 0, 1/4, ... or 1. Each
hypothesis fixes the mean of that score; of the distributions with that mean, it is represented by
the likeliest (Van den Bergh, "The MLE of a multinomial distribution with a given expectation").
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ...common.errors import UsageError
from ...envs.core.game import Game
from .matches import Match

ERROR_RATE = 0.05  # of accepting either hypothesis when the other is true
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
MAX_ELO = 1000
MOST_REPEATS = 50  # pairs in a row that are no new evidence

_SCORES = np.linspace(0, 1, 5)
_UNSEEN = 1e-3  # the count of a score that has not come up, so that it stays possible


@dataclass
class Sprt:
    """H0: the first policy is `elo0` stronger than the second. H1: it is `elo1` stronger."""

    elo0: float
    elo1: float
    pairs: list[int] = field(default_factory=lambda: [0] * 5)  # by score, lowest first
    llr: float = 0.0
    bounds: tuple[float, float] = (-BOUND, BOUND)
    accepted: str | None = None  # "H0" or "H1"


class SequentialTest:
    """Pairs count in the order of their openings, so the verdict is the same on any workers."""

    def __init__(self, elos: Any, game: Game) -> None:
        is_pair = isinstance(elos, list | tuple) and len(elos) == 2
        are_numbers = is_pair and all(isinstance(elo, Real) for elo in elos)
        if not (are_numbers and -MAX_ELO <= elos[0] < elos[1] <= MAX_ELO):
            limits = f"two Elo differences within ±{MAX_ELO}, the lower first, such as 0 and 10"
            raise UsageError(f"sprt takes {limits}, not {elos!r:.40}")
        self.result, self._game = Sprt(float(elos[0]), float(elos[1])), game
        self._games = self._repeats = 0
        self._seen = set[tuple[tuple[int, ...], ...]]()

    def is_over(self, finished: Mapping[int, Match]) -> bool:
        """Take in what is new among the finished games, which are by their place in the arena."""
        while self.result.accepted is None and self._repeats < MOST_REPEATS:
            if self._games not in finished or self._games + 1 not in finished:
                return False
            self._add(finished[self._games], finished[self._games + 1])
            self._games += 2
        return True

    def _add(self, as_first: Match, as_second: Match) -> None:
        identity = as_first.identity(self._game), as_second.identity(self._game)
        self._repeats = self._repeats + 1 if identity in self._seen else 0
        if not self._repeats:
            self._seen.add(identity)
            result = self.result
            result.pairs[2 + as_first.result - as_second.result] += 1
            result.llr = log_likelihood_ratio(result.pairs, result.elo0, result.elo1)
            result.accepted = (
                "H1" if result.llr >= BOUND else "H0" if result.llr <= -BOUND else None
            )


def log_likelihood_ratio(pairs: Sequence[int], elo0: float, elo1: float) -> float:
    counts = np.maximum(pairs, _UNSEEN)
    null, other = (_likeliest(counts, 1 / (1 + 10 ** (-elo / 400))) for elo in (elo0, elo1))
    return float(counts @ np.log(other / null))


def _likeliest(counts: np.ndarray, mean: float) -> np.ndarray:
    """p_i = f_i / (1 + t (s_i - mean)), for frequencies f and the one t that gives that mean."""
    gaps, low, high = _SCORES - mean, -1 / (1 - mean), 1 / mean
    for _ in range(50):
        tilt = (low + high) / 2
        probabilities = counts / counts.sum() / (1 + tilt * gaps)
        low, high = (tilt, high) if probabilities @ gaps > 0 else (low, tilt)
    return probabilities
