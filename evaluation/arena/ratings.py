"""Maximum-likelihood Elo ratings, with their standard errors.

`points[i, j]` is what i scored against j, a draw counting a half. The model is Bradley and Terry's:
i expects 1 / (1 + 10 ** ((elo_j - elo_i) / 400)). A pair is credited with one more draw, which
keeps a clean sweep finite.
"""

import math

import numpy as np

_ELO = 400 / math.log(10)


def elo_ratings(
    points: np.ndarray, do_meet: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """With mean 0. Unless `do_meet` marks the pairs, they are those of a round robin."""
    do_meet = 1 - np.eye(len(points)) if do_meet is None else do_meet
    strengths, covariance = _fit(points + do_meet / 2)
    return _ELO * strengths, _ELO * np.sqrt(covariance.diagonal())


def elo_over_first(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the first player's as 0, where not all pairs have met."""
    strengths, covariance = _fit(points + (points + points.T > 0) / 2)
    variances = covariance.diagonal() + covariance[0, 0] - 2 * covariance[0]
    return _ELO * (strengths - strengths[0]), _ELO * np.sqrt(variances.clip(min=0))


def _fit(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(200):  # Newton's method, with steps short enough not to overshoot
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * expected.T
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, hermitian=True)
        step = covariance @ (points - games * expected).sum(axis=1)
        strengths += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return strengths, covariance
