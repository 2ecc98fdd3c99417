"""How much each REINFORCE baseline cuts the variance of the gradient, on Tetris.

The policy is held still at two stages of the default preset. Each baseline first settles on the
same warm-up batches, then estimates the gradient from the same further ones.
"""

import copy
import tempfile

import gymnasium as gym
import numpy as np
import torch

import gridplay
from gridplay.learners import REINFORCE, NetworkPolicy, REINFORCESettings

EPISODES, WARM_UP, BATCHES = 16, 60, 400
BASELINES = ("none", "episode", "recent", "value")


def gradients(trained: NetworkPolicy, gamma: float) -> dict[str, np.ndarray]:
    envs = gym.make_vec("gridplay/Tetris-v0", EPISODES, **trained.env_options)
    envs.reset(seed=0)
    learners = {
        name: REINFORCE(
            copy.deepcopy(trained.agent), REINFORCESettings(baseline=name, gamma=gamma), envs, None
        )
        for name in BASELINES
    }
    found: dict[str, list[np.ndarray]] = {name: [] for name in BASELINES}
    for batch in range(WARM_UP + BATCHES):
        played = learners["none"].collect(list(range(batch * EPISODES, (batch + 1) * EPISODES)))
        for name, learner in learners.items():
            learner.agent.zero_grad()
            learner.accumulate_gradient(played)
            found[name].append(learner.agent.actor[0].weight.grad[0].numpy().copy())
    return {name: np.array(rows[WARM_UP:]) for name, rows in found.items()}


def main() -> None:
    torch.set_num_threads(1)
    print("| Policy after | " + " | ".join(f"`{name}`" for name in BASELINES) + " |")
    for steps in (20_000, 500_000):
        with tempfile.TemporaryDirectory() as folder:
            run = gridplay.train("tetris", steps=steps, out=folder)
            gamma = run.config["gamma"]
        variances = {
            name: rows.var(axis=0).sum() for name, rows in gradients(run.policy, gamma).items()
        }
        fractions = (f"{variance / variances['none']:.2f}" for variance in variances.values())
        print(f"| {steps:,} steps | " + " | ".join(fractions) + " |", flush=True)


if __name__ == "__main__":
    main()
