"""What a preset learns, over several training seeds, through the command as a user runs it.

python benchmarks/learning.py tetris --seeds 0 1 2 3 4 --episodes 500 --env height=10
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from statistics import fmean
from typing import Any


def gridplay(*words: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "gridplay.scripts", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--deaths", type=int, help="score by deaths, and not by episodes")
    parser.add_argument("--train", default="", help="more flags for the training, in quotes")
    parser.add_argument("--env", nargs="+", default=[], help="env options for the evaluation")
    args = parser.parse_args()
    env, means = ["--env", *args.env] if args.env else [], []
    length = ["--deaths", args.deaths] if args.deaths else ["--episodes", args.episodes]
    print("| Seed | Whole command, s | Mean score | 95% interval | Ends |\n|--:|--:|--:|--:|---|")
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as run:
            started = time.perf_counter()
            flags = "--preset", args.preset, *args.train.split()
            gridplay("train", args.game, *flags, "--seed", seed, "--out", run)
            seconds = time.perf_counter() - started
            result = gridplay("eval", args.game, run, *length, "--seed", seed, *env)
        means.append(result["mean"])
        low, high = result["ci95"]
        ends = ", ".join(f"{count} {end}" for end, count in Counter(result["ends"]).most_common())
        form = ",.2f" if abs(means[-1]) < 2 else ",.1f"
        figures = f"{seconds:.0f} | {means[-1]:{form}} | {low:{form}} to {high:{form}}"
        print(f"| {seed} | {figures} | {ends} |", flush=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\nMean {fmean(means):,.1f}; peak memory {megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
