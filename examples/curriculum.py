"""A curriculum by a warm start: Snake on 10x10, and then on 20x20.

On the large board a beginner seldom lives to see it crowded, where most of the skill lies. The
small one is soon crowded, and one scorer of moves plays on either. The first stage must be long
enough to learn to fill its board, and the second gentle, or the curriculum does worse than none.

    python curriculum.py [SEED...]
"""

import sys
from tempfile import TemporaryDirectory

import gridplay

UPDATE = 256 * 64  # steps


def train(seed: int, size: int, updates: int, out: str, **settings: object) -> str:
    settings |= {"seed": seed, "env": {"size": size}, "steps": updates * UPDATE, "out": out}
    gridplay.train("snake", preset="pretrained", **settings)  # its settings, and not its weights
    return out


def compare(seed: int, folder: str) -> None:
    scratch = train(seed, 20, 300, f"{folder}/scratch")
    small = train(seed, 10, 140, f"{folder}/small")
    # Gently: these steps show only the start of a game, and must not undo the rest.
    large = train(seed, 20, 10, f"{folder}/large", init=small, learning_rate=1e-4)
    for name, run in (("from scratch", scratch), ("curriculum", large)):
        score = gridplay.evaluate("snake", run, 40, seed=seed)
        low, high = score.ci95
        print(f"seed {seed}, {name}: {score.mean:.0f} food ({low:.0f} to {high:.0f})", flush=True)


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or "012"):
        with TemporaryDirectory() as folder:
            compare(seed, folder)
