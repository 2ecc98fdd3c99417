"""95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z95 = 1.96
_T95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365)  # beyond, a series is within 0.002


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's interval for the mean. One value has none."""
    if (freedom := len(values) - 1) < 1:
        return None
    is_listed = freedom <= len(_T95)
    quantile = _T95[freedom - 1] if is_listed else Z95 + 2.38 / freedom + 3 / freedom**2
    mean, std = float(np.mean(values)), float(np.std(values, ddof=1))
    reach = quantile * std / math.sqrt(len(values))
    return mean - reach, mean + reach


def score_interval(points: float, games: int) -> tuple[float, float]:
    """Wilson's interval for a fraction of the points. Draws make it wider than it need be."""
    if games == 0:
        return 0.0, 1.0
    centre = points + Z95**2 / 2
    reach = Z95 * math.sqrt(points * (games - points) / games + Z95**2 / 4)
    low, high = ((centre + side * reach) / (games + Z95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
