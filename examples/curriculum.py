"""A curriculum by warm starts: Tetris on a small board first, against a run from scratch.

On a small board games are short and every one ends in a death, so a step teaches more.
The curriculum gets half of the steps, all its stages counted.
"""

import sys
from statistics import fmean
from tempfile import TemporaryDirectory

import gridplay

STEPS = 1_200_000  # from scratch
LARGE = {"width": 10, "height": 12}
STAGES = [  # the board, the share of the steps, and the first learning rate
    ({"width": 10, "height": 6}, 0.15, 0.15),
    ({"width": 10, "height": 8}, 0.22, 0.08),
    (LARGE, 0.04, 0.005),
]


def compare(seed: int, folder: str) -> list[float]:
    scratch = gridplay.train("tetris", seed=seed, env=LARGE, steps=STEPS, out=f"{folder}/scratch")
    source, spent = None, 0
    for number, (board, share, rate) in enumerate(STAGES):
        run = gridplay.train(
            "tetris",
            seed=seed,
            init=source,
            env=board,
            steps=round(share * STEPS),
            learning_rate=rate,
            out=f"{folder}/stage-{number}",
        )
        source, spent = run.path, spent + run.steps

    means = []
    for name, own, steps in (("scratch", scratch, scratch.steps), ("curriculum", run, spent)):
        score = gridplay.evaluate("tetris", own.policy, 200, seed=seed, env=LARGE)
        low, high = score.ci95
        print(
            f"seed {seed}, {name}: {steps:,} steps, {score.mean:,.0f} lines ({low:,.0f} to {high:,.0f})"
        )
        means.append(score.mean)
    return means


if __name__ == "__main__":
    results = []
    for seed in map(int, sys.argv[1:] or "012"):
        with TemporaryDirectory() as folder:
            results.append(compare(seed, folder))
    print(
        "means: scratch {:,.0f}, curriculum {:,.0f}".format(*map(fmean, zip(*results, strict=True)))
    )
