"""How every speed is timed, ours and the peers' alike."""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

BATCH = 1024
READINGS = 15
_READING_SECONDS = 0.15

Meter = Callable[[], float]  # each call is a fresh reading, in units a second


class Peer(NamedTuple):
    name: str
    make_meter: str | Callable[[], Meter]  # or a script in peers/ that calls `serve`


class Comparison(NamedTuple):
    name: str
    make_meter: Callable[[], Meter]
    peer: Peer
    goal: float | str = ""  # a ratio, unless it says otherwise


def meter(work: Callable[[], float]) -> Meter:
    """`work` says how many units it did. Each reading begins with an untimed call, to warm up."""

    def read() -> float:
        work()
        units, started = 0.0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < _READING_SECONDS:
            units += work()
        return units / elapsed

    return read


def steady(read: Meter) -> float:
    return median(read() for _ in range(READINGS))


def serve(read: Meter) -> None:
    """A peer's process: it prints a reading for each line of its input."""
    for _ in sys.stdin:
        print("reading", read(), flush=True)
