"""Every speed as a ratio to a peer's, measured in the same run on one core: `make bench`.

The two take turns, since a machine's speed drifts. A ratio is the median of those turns' ratios.
"""

import argparse
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen
from typing import Any

import numpy as np

from timing import READINGS, Meter

MODULES = ("tetris", "snake", "gomoku", "random_playouts", "ppo")  # of comparisons/


@cache
def meter_of(source: str | Callable[[], Meter], python: str) -> Meter:
    if callable(source):
        return source()
    script = Path(__file__).parent / "peers" / f"{source}.py"
    env = os.environ | {"PYTHONPATH": str(script.parent.parent)}
    # It ends when this process does, which closes its input.
    peer: Any = Popen([python, script], env=env, stdin=PIPE, stdout=PIPE, text=True)

    def read() -> float:
        print(file=peer.stdin, flush=True)
        for line in peer.stdout:
            if line.startswith("reading "):
                return float(line.split()[1])
        raise SystemExit(f"{script.name} failed")

    return read


def compare(ours: Meter, theirs: Meter) -> tuple[float, float, float]:
    """Our rate, theirs, and the ratio."""
    own, other = np.transpose([(ours(), theirs()) for _ in range(READINGS)])
    return median(own), median(other), median(own / other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--rejax", required=True, help="the Python that has rejax installed")
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # the peers' processes inherit it
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Workload | Ours, a second | Peer | Theirs | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    for module in MODULES:
        for name, make_meter, peer, goal in import_module(f"comparisons.{module}").COMPARISONS:
            if args.only.lower() in name.lower():
                python = args.rejax if peer.name.startswith("rejax") else args.peers
                meters = (meter_of(each, python) for each in (make_meter, peer.make_meter))
                ours, theirs, times = compare(*meters)
                ratio = f"{times:,.{1 if times >= 1 else 2}f}"
                cells = (name, f"{ours:,.0f}", peer.name, f"{theirs:,.0f}", ratio, str(goal))
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
