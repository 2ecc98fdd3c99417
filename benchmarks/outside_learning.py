"""What a learner reaches on other projects' envs with no setting given, over several seeds.

.venv-outside/bin/python benchmarks/outside_learning.py --algo ppo
"""

import argparse
import time
from functools import partial
from tempfile import TemporaryDirectory

import gymnasium as gym
from minatar.gym import BaseEnv
from torch import nn

import gridplay


def without_velocities() -> gym.Env:
    env = gym.make("CartPole-v1")
    space = gym.spaces.Box(env.observation_space.low[::2], env.observation_space.high[::2])
    return gym.wrappers.TransformObservation(env, lambda seen: seen[::2], space)


def two_layers(inputs: gym.Space, actions: gym.Space, norm: type = nn.Identity) -> nn.Module:
    hidden = nn.Linear(inputs.shape[0], 64), norm(64), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(64, actions.n))


def minatar(game: str) -> partial:
    return partial(BaseEnv, game, use_minimal_action_set=True)


TUNED_ON = {
    "CartPole-v1": ("CartPole-v1", {}),
    "Acrobot-v1": ("Acrobot-v1", {}),
    "LunarLander-v3": ("LunarLander-v3", {}),
    "Pendulum-v1": ("Pendulum-v1", {}),
    "MiniGrid-DoorKey-5x5-v0": ("minigrid:MiniGrid-DoorKey-5x5-v0", {}),
    "CartPole, velocities hidden": (without_velocities, {"recurrent": "gru"}),
}
HELD_OUT = {
    "CartPole, own module": ("CartPole-v1", {"network": two_layers}),
    "CartPole, own module, batch norm": (
        "CartPole-v1",
        {"network": partial(two_layers, norm=nn.BatchNorm1d)},
    ),
    "MountainCar-v0": ("MountainCar-v0", {}),
    "MountainCarContinuous-v0": ("MountainCarContinuous-v0", {}),
    "LunarLanderContinuous-v3": ("LunarLanderContinuous-v3", {}),
    "FrozenLake-v1": ("FrozenLake-v1", {}),
    "MiniGrid-LavaGapS5-v0": ("minigrid:MiniGrid-LavaGapS5-v0", {}),
    "MinAtar Breakout": (minatar("breakout"), {}),
}


def main() -> None:
    cases, parser = TUNED_ON | HELD_OUT, argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names begin so")
    parser.add_argument("--steps", type=int, help="in place of the default")
    args = parser.parse_args()
    budget = {} if args.steps is None else {"steps": args.steps}
    print("| Env | Steps | Longest time | Each seed's mean over 100 episodes |\n|---|--:|--:|---|")
    for label, (env, settings) in cases.items():
        if not label.startswith(tuple(args.only)):
            continue
        means, seconds = [], []
        for seed in args.seeds:
            with TemporaryDirectory() as out:
                started = time.perf_counter()
                run = gridplay.train(env, args.algo, seed, out=out, **settings | budget)
                seconds.append(time.perf_counter() - started)
                means.append(gridplay.evaluate(env, run.policy, 100, seed=seed).mean)
        scores = ", ".join(f"{mean:.3g}" for mean in means)
        print(f"| {label} | {run.steps:,} | {max(seconds):.0f} s | {scores} |", flush=True)


if __name__ == "__main__":
    main()
