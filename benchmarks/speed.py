"""Every speed as a ratio to a peer's, measured in the same run on one core: `make bench`."""

import argparse
import os
import subprocess
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

MODULES = ("tetris", "snake", "gomoku", "random_playouts", "ppo")  # of comparisons/


@cache
def measured(measure: str | Callable[[], float], python: str) -> float:
    if callable(measure):
        return measure()
    script = Path(__file__).parent / "peers" / f"{measure}.py"
    env = os.environ | {"PYTHONPATH": str(script.parent.parent)}
    done = subprocess.run([python, script], env=env, check=True, stdout=subprocess.PIPE, text=True)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # the peers' processes inherit it
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Workload | Ours, a second | Peer | Theirs | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    for module in MODULES:
        for name, measure, peer, goal in import_module(f"comparisons.{module}").COMPARISONS:
            if args.only.lower() in name.lower():
                theirs, ours = (measured(each, args.peers) for each in (peer.measure, measure))
                ratio = f"{ours / theirs:,.{1 if ours >= theirs else 2}f}"
                cells = (name, f"{ours:,.0f}", peer.name, f"{theirs:,.0f}", ratio, str(goal))
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
