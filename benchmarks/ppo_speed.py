"""Our PPO against sb3-contrib's MaskablePPO: steps a second, and what the same steps teach.

Both play 6x6 Gomoku, four in a row, against a random opponent, on one torch thread. The networks
are Stable-Baselines3's usual 2 x 64 for the actor and for the critic, with ReLUs, and the update
settings are our PPO's defaults. Each keeps its own first weights and its own ways of normalising
advantages and returns. A speed is that of the median update, playing included and logging not.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv

import gridplay
from gridplay.learners import PPOSettings
from gridplay.sb3 import NativeVecEnv

ENV_ID = "gridplay/Gomoku-v0"
ENV = {"size": 6, "connect": 4, "opponent": "random", "seat": "random"}
SETTINGS = PPOSettings(network="mlp", standardise=False, device="cpu")
SEGMENT = SETTINGS.num_envs * SETTINGS.segment_steps


class Trained(NamedTuple):
    steps_a_second: float
    policy: gridplay.Policy


def ours(updates: int, seed: int = 0) -> Trained:
    rates: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        run = gridplay.train(
            "gomoku",
            "ppo",
            env=ENV,
            out=folder,
            on_update=lambda update: rates.append(update.figures["train/steps_per_second"]),
            **SETTINGS.as_dict() | {"seed": seed, "steps": updates * SEGMENT},
        )
    return Trained(median(rates), run.policy)


class _Stopwatch(BaseCallback):
    def _on_training_start(self) -> None:
        self.times: list[float] = []

    def _on_rollout_start(self) -> None:
        self.times.append(time.perf_counter())

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return True


class _Greedy(gridplay.Policy):
    def __init__(self, model: MaskablePPO) -> None:
        self.model = model

    def act(self, turn: Any) -> np.ndarray:
        return self.model.predict(turn.inputs, action_masks=turn.masks, deterministic=True)[0]


def _theirs(make_envs: Callable[[], VecEnv], updates: int, seed: int = 0) -> Trained:
    torch.set_num_threads(SETTINGS.threads)
    layers = {"pi": [SETTINGS.hidden] * SETTINGS.layers, "vf": [SETTINGS.critic_hidden] * 2}
    model = MaskablePPO(
        "MlpPolicy",
        make_envs(),
        learning_rate=lambda left: (
            SETTINGS.learning_rate * np.interp(left, (0, 1), (SETTINGS.final_rate, 1))
        ),
        n_steps=SETTINGS.segment_steps,
        batch_size=SETTINGS.minibatch,
        n_epochs=SETTINGS.epochs,
        gamma=SETTINGS.gamma,
        gae_lambda=SETTINGS.gae_lambda,
        clip_range=SETTINGS.clip,
        ent_coef=SETTINGS.entropy_bonus,
        vf_coef=SETTINGS.value_weight,
        max_grad_norm=SETTINGS.max_gradient_norm,
        policy_kwargs={"net_arch": layers, "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
    )
    model.learn(updates * SEGMENT, stopwatch := _Stopwatch())
    return Trained(SEGMENT / median(np.diff(stopwatch.times)), _Greedy(model))


on_native_batch = partial(_theirs, partial(NativeVecEnv, ENV_ID, SETTINGS.num_envs, **ENV))
on_dummy_vec_env = partial(
    _theirs, partial(make_vec_env, ENV_ID, SETTINGS.num_envs, env_kwargs=ENV)
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--updates",
        type=int,
        nargs="+",
        default=[10, 40],
        help=f"runs' lengths, in {SEGMENT} steps",
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=2000, help="unseen, played greedily")
    args = parser.parse_args()
    trainers = {"ours": ours, "MaskablePPO, `NativeVecEnv`": on_native_batch}
    rates: dict[str, list[float]] = {name: [] for name in trainers}
    print("| Steps | Trainer | Mean result, -1 to 1 | By seed |\n|--:|---|--:|---|")
    for updates in args.updates:
        for name, train in trainers.items():
            results = []
            for seed in range(args.seeds):
                rate, policy = train(updates, seed)
                rates[name].append(rate)
                score = gridplay.evaluate("gomoku", policy, episodes=args.episodes, env=ENV)
                results.append(score.mean)
            by_seed = ", ".join(f"{result:.3f}" for result in results)
            print(f"| {updates * SEGMENT:,} | {name} | {fmean(results):.3f} | {by_seed} |")

    # It plays the same games as on the native batch, so only its speed is measured.
    rates["MaskablePPO, `DummyVecEnv`"] = [on_dummy_vec_env(min(args.updates)).steps_a_second]
    print("\n| Trainer | Steps a second | Ours to it |\n|---|--:|--:|")
    for name, own in rates.items():
        print(f"| {name} | {median(own):,.0f} | {median(rates['ours']) / median(own):.1f} |")


if __name__ == "__main__":
    main()
