"""A curriculum by warm starts: Snake on 8x8, and then on 24x24.

On the large board a beginner seldom lives to see it crowded, where most of the skill lies. The
small one is crowded within a few hundred steps, and one scorer of moves plays on either.

    python curriculum.py [SEED...]
"""

import sys
from tempfile import TemporaryDirectory

import gridplay

STEPS = 120 * 16_384  # from scratch; the curriculum gets half, both stages counted


def train(seed: int, size: int, steps: int, out: str, init: str | None = None) -> str:
    settings = {"seed": seed, "env": {"size": size}, "steps": steps, "init": init, "out": out}
    gridplay.train("snake", preset="pretrained", **settings)  # its settings, and not its weights
    return out


def compare(seed: int, folder: str) -> None:
    scratch = train(seed, 24, STEPS, f"{folder}/scratch")
    small = train(seed, 8, STEPS * 9 // 20, f"{folder}/small")
    large = train(seed, 24, STEPS // 20, f"{folder}/large", init=small)
    for name, run in (("from scratch", scratch), ("curriculum", large)):
        score = gridplay.evaluate("snake", run, 40, seed=seed)
        low, high = score.ci95
        print(f"seed {seed}, {name}: {score.mean:.1f} food ({low:.1f} to {high:.1f})", flush=True)


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or "012"):
        with TemporaryDirectory() as folder:
            compare(seed, folder)
