"""A curriculum by warm starts: four in a row against `greedy`, on 8x8 and then on 15x15.

On the large board a beginner's stones fall far from the fight, and it loses every game alike. On
the small one it soon blocks, and then wins; and a CNN plays on either.

    python curriculum.py [SEED...]
"""

import sys
from tempfile import TemporaryDirectory

import gridplay

STEPS = 60 * 1024  # from scratch; the curriculum gets half, both stages counted
PPO = {"algo": "ppo", "layers": 2, "minibatch": 256, "learning_rate": 0.005}


def train(seed: int, size: int, steps: int, out: str, init: str | None = None) -> str:
    env = {"size": size, "connect": 4, "opponent": "greedy"}
    gridplay.train("gomoku", seed=seed, env=env, steps=steps, init=init, out=out, **PPO)
    return out


def compare(seed: int, folder: str) -> None:
    scratch = train(seed, 15, STEPS, f"{folder}/scratch")
    small = train(seed, 8, STEPS // 3, f"{folder}/small")
    large = train(seed, 15, STEPS // 6, f"{folder}/large", init=small)
    for name, run in (("from scratch", scratch), ("curriculum", large)):
        # It draws its moves, as in training: otherwise it would play one game again and again.
        score = gridplay.evaluate("gomoku", f"{run}:sample=true", 400, seed=seed)
        low, high = score.ci95
        print(f"seed {seed}, {name}: {score.mean:+.2f} ({low:+.2f} to {high:+.2f})", flush=True)


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or "012"):
        with TemporaryDirectory() as folder:
            compare(seed, folder)
