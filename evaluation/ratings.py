"""Strength from results."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np

Z95 = 1.96
_T95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365)  # beyond, a series is within 0.002
_ELO = 400 / math.log(10)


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


def score_interval(points: float, games: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of the points. Draws make it wider than it need be."""
    if games == 0:
        return 0.0, 1.0
    centre = points + Z95**2 / 2
    reach = Z95 * math.sqrt(points * (games - points) / games + Z95**2 / 4)
    low, high = ((centre + side * reach) / (games + Z95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def students_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval for the mean of a few values, such as seeds' scores. One value has none."""
    if (freedom := len(values) - 1) < 1:
        return None
    is_listed = freedom <= len(_T95)
    quantile = _T95[freedom - 1] if is_listed else Z95 + 2.38 / freedom + 3 / freedom**2
    reach = quantile * stdev(values) / math.sqrt(len(values))
    return fmean(values) - reach, fmean(values) + reach
