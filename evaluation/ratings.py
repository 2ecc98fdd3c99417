"""Elo ratings from results."""

import math

import numpy as np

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
