"""95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z95 = 1.96
_T95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365)  # beyond, a series is within 0.002


Bounds = tuple[float | None, float | None]  # of what a value can be; `None` where there is none

_ENOUGH_TO_BOUND = 6  # from so many values on, their range holds the median 95% of the time


def mean_interval(
    values: Sequence[float], bounds: Bounds = (None, None)
) -> tuple[float, float] | None:
    """Student's interval for the mean, as far as it lies within the bounds. One value has none."""
    if len(values) < 2:
        return None
    mean, std = float(np.mean(values)), float(np.std(values, ddof=1))
    reach = students_quantile(len(values)) * std / math.sqrt(len(values))
    low, high = np.clip([mean - reach, mean + reach], *_as_numbers(bounds)).tolist()
    return low, high


def students_quantile(count: int) -> float:
    """How many standard errors the interval for the mean of `count` values reaches."""
    freedom = count - 1
    return _T95[freedom - 1] if freedom <= len(_T95) else Z95 + 2.38 / freedom + 3 / freedom**2


def known_bounds(declared: Bounds, values: Sequence[float]) -> Bounds:
    """Where no bound is declared, only the values themselves are known to be possible."""
    if len(values) < _ENOUGH_TO_BOUND:
        return declared
    low, high = declared
    return min(values) if low is None else low, max(values) if high is None else high


def score_interval(score: float, games: int) -> tuple[float, float]:
    """Wilson's interval for a fraction of the points. Draws make it wider than it need be."""
    centre = score * games + Z95**2 / 2
    reach = Z95 * math.sqrt(score * (1 - score) * games + Z95**2 / 4)
    low, high = ((centre + side * reach) / (games + Z95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def _as_numbers(bounds: Bounds) -> tuple[float, float]:
    low, high = bounds
    return -math.inf if low is None else low, math.inf if high is None else high


def count_interval(count: int) -> tuple[float, float]:
    """For the mean of a Poisson count: Byar's close approximation to the exact interval."""

    def end(events: int, side: int) -> float:
        return events * (1 - 1 / (9 * events) + side * Z95 / (3 * math.sqrt(events))) ** 3

    return end(count, -1) if count else 0.0, end(count + 1, 1)
