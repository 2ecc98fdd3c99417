"""How every speed is timed, ours and the peers' alike."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

BATCH = 1024


class Peer(NamedTuple):
    name: str
    measure: str | Callable[[], float]  # or a script in peers/ that prints its units a second


class Comparison(NamedTuple):
    name: str
    ours: Callable[[], float]
    peer: Peer
    goal: float | str = ""  # a ratio, unless it says otherwise


def rate(work: Callable[[], float], seconds: float = 0.4, repeats: int = 5) -> float:
    """Units a second, the median of `repeats`; `work` says how many it did. Warms up first."""
    work()
    rates = []
    for _ in range(repeats):
        units, started = 0.0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds:
            units += work()
        rates.append(units / elapsed)
    return median(rates)
