"""95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z95 = 1.96
_T95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365)  # beyond, a series is within 0.002


Bounds = tuple[float | None, float | None]  # of what a value can be; `None` where there is none

_TAIL = 0.025


def mean_interval(
    values: Sequence[float], bounds: Bounds = (None, None)
) -> tuple[float, float] | None:
    """Student's interval for the mean, as far as it lies within the bounds. One value has none."""
    if len(values) < 2:
        return None
    mean, std = float(np.mean(values)), float(np.std(values, ddof=1))
    reach = students_quantile(len(values)) * std / math.sqrt(len(values))
    return clipped((mean - reach, mean + reach), bounds)


def unanimous_interval(value: float, count: int, bounds: Bounds) -> tuple[float, float]:
    """For `count` equal values: as far towards a bound as other values could be, and yet be missed.

    Where there is no bound, nothing can be said but the value.
    """
    missed = 1 - _TAIL ** (1 / count)
    low, high = (value if bound is None else value + missed * (bound - value) for bound in bounds)
    return low, high


def clipped(interval: Sequence[float], bounds: Bounds) -> tuple[float, float]:
    low, high = np.clip(interval, *as_numbers(bounds)).tolist()
    return low, high


def students_quantile(count: int) -> float:
    """How many standard errors the interval for the mean of `count` values reaches."""
    freedom = count - 1
    return _T95[freedom - 1] if freedom <= len(_T95) else Z95 + 2.38 / freedom + 3 / freedom**2


def score_interval(score: float, games: int) -> tuple[float, float]:
    """Wilson's interval for a fraction of the points. Draws make it wider than it need be."""
    centre = score * games + Z95**2 / 2
    reach = Z95 * math.sqrt(score * (1 - score) * games + Z95**2 / 4)
    low, high = ((centre + side * reach) / (games + Z95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def as_numbers(bounds: Bounds) -> tuple[float, float]:
    low, high = bounds
    return -math.inf if low is None else low, math.inf if high is None else high


def count_interval(count: int) -> tuple[float, float]:
    """Garwood's exact interval for the mean of a Poisson count."""
    return _poisson_mean(count - 1, 1 - _TAIL) if count else 0.0, _poisson_mean(count, _TAIL)


def _poisson_mean(count: int, probability: float) -> float:
    """The mean under which at most `count` events have this probability, by bisection."""
    reach = 20 + int(20 * math.sqrt(count))  # beyond it, the terms are nothing
    events = np.arange(max(0, count - reach), count + 1)
    log_factorials = np.array([math.lgamma(each + 1) for each in events.tolist()])
    low, high = max(0, count - reach / 4), count + reach / 4
    for _ in range(60):
        mean = (low + high) / 2
        is_too_low = np.exp(events * math.log(mean) - mean - log_factorials).sum() > probability
        low, high = (mean, high) if is_too_low else (low, mean)
    return mean
