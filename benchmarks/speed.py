"""Every speed as a ratio to a peer's, measured in the same run on one core: `make bench`."""

import argparse
import os
import subprocess
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from gridplay.envs.registry import GAMES


@cache
def peer_rate(python: str, name: str) -> float:
    script = Path(__file__).parent / "peers" / f"{name}.py"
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
    modules = [f"comparisons.{game}" for game in GAMES if find_spec(f"comparisons.{game}")]
    rows = [row for module in modules for row in import_module(module).COMPARISONS]
    for name, measure, peer, goal in rows:
        if args.only.lower() in name.lower():
            theirs, ours = peer_rate(args.peers, peer), measure()
            cells = (
                name,
                f"{ours:,.0f}",
                peer,
                f"{theirs:,.0f}",
                f"{ours / theirs:.1f}",
                goal or "",
            )
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
