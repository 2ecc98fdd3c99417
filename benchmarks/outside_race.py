"""Seconds of training until a good score: our PPO as it comes, and Stable-Baselines3's as tuned.

Theirs has the settings that RL Baselines3 Zoo publishes for each env. Both use one torch thread,
and take turns. Whenever the steps have grown by a fifth, the greedy policy plays 16 unseen
episodes, off the clock; the race ends at the first mean that reaches the mark.

.venv-outside/bin/python benchmarks/outside_race.py
"""

import argparse
import math
import time
from collections.abc import Callable
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import gymnasium as gym
import torch
from minigrid.wrappers import FlatObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization

import gridplay

EPISODES, FIRST_CHECK, GROWTH, UNSEEN = 16, 4096, 1.2, 10_000
# The mark, and the Zoo's envs, steps, normalisation and settings.
ZOO = {
    "CartPole-v1": (475, 8, 10**5, False, {
        "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20,
        "learning_rate": lambda left: 0.001 * left, "clip_range": lambda left: 0.2 * left,
    }),
    "Acrobot-v1": (-90, 16, 10**6, True, {"n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}),
    "LunarLander-v3": (200, 16, 10**6, False, {
        "n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01,
    }),
    "Pendulum-v1": (-200, 4, 10**5, False, {
        "n_steps": 1024, "gamma": 0.9, "learning_rate": 0.001, "use_sde": True,
        "sde_sample_freq": 4,
    }),
    "MiniGrid-DoorKey-5x5-v0": (0.9, 8, 10**5, True, {"n_steps": 128, "learning_rate": 2.5e-4}),
}  # fmt: skip


class Clock:
    """Counts setting up and training, but not the checks."""

    def __init__(self, mark: float) -> None:
        self.mark, self.seconds, self.steps, self.has_won = mark, 0.0, 0, False
        self._due, self._since = FIRST_CHECK, time.perf_counter()

    def tick(self, steps: int, score: Callable[[], float]) -> None:
        self.seconds, self.steps = self.seconds + time.perf_counter() - self._since, steps
        if steps >= self._due:
            self._due, self.has_won = steps * GROWTH, score() >= self.mark
        self._since = time.perf_counter()

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, {self.steps:,} steps{'' if self.has_won else ', not reached'}"
        )


def ours(name: str, seed: int, mark: float, **settings: int) -> Clock:
    def on_update(update) -> None:
        clock.tick(update.steps, lambda: gridplay.evaluate(name, update.policy, EPISODES).mean)
        if clock.has_won:
            update.stop()

    clock = Clock(mark)
    with TemporaryDirectory() as out:
        gridplay.train(name, "ppo", seed, out=out, on_update=on_update, **settings)
    return clock


def theirs(name: str, seed: int) -> Clock:
    mark, count, steps, is_normalised, settings = ZOO[name]

    def make(count: int, seed: int, training: bool):
        wrapper = FlatObsWrapper if "MiniGrid" in name else None
        envs = make_vec_env(lambda: gym.make(name), count, seed, wrapper_class=wrapper)
        return VecNormalize(envs, training, norm_reward=training) if is_normalised else envs

    def score() -> float:
        unseen = make(EPISODES, UNSEEN, training=False)
        if is_normalised:
            sync_envs_normalization(model.get_env(), unseen)
        return evaluate_policy(model, unseen, EPISODES)[0]

    class Timing(BaseCallback):
        def _on_rollout_start(self) -> None:
            clock.tick(self.num_timesteps, score)

        def _on_step(self) -> bool:
            return not clock.has_won

    clock = Clock(mark)
    model = PPO("MlpPolicy", make(count, seed, training=True), seed=seed, device="cpu", **settings)
    model.learn(steps, Timing())
    return clock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    seeds, ratios = parser.parse_args().seeds, []
    torch.set_num_threads(1)
    print("| Env | Mark | Seed | Ours | Theirs | Ratio |\n|---|--:|--:|--:|--:|--:|")
    for name, (mark, *_) in ZOO.items():
        ours(name, 0, mark, steps=1)  # compiles
        for seed in seeds:
            own, other = ours(name, seed, mark), theirs(name, seed)
            ratios.append(own.seconds / other.seconds if own.has_won else math.inf)
            print(f"| {name} | {mark} | {seed} | {own} | {other} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
