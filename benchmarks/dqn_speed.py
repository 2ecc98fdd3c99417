"""Our DQN against Stable-Baselines3's, in steps a second on CartPole-v1.

Both use one torch thread and the defaults of `DQNSettings`: the same number of Gymnasium's own
envs, the same MLP, buffer, minibatch and n-step returns, and as many gradient steps for each env
step. Theirs is not double DQN, so ours does more for a target. A speed is that of the median
update, playing and logging included, once learning has begun. The two take turns.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import gridplay
from gridplay.learners import DQNSettings

ENV_ID = "CartPole-v1"
SETTINGS = DQNSettings(device="cpu")
SEGMENT = SETTINGS.num_envs * SETTINGS.segment_steps
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

Tick = Callable[..., None]  # called once an update


def ours(steps: int, tick: Tick) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = SETTINGS.as_dict() | {"steps": steps}
        gridplay.train(ENV_ID, "dqn", out=folder, on_update=tick, **settings)


def theirs(steps: int, tick: Tick) -> None:
    class Ticking(BaseCallback):
        _on_rollout_start = staticmethod(tick)

        def _on_step(self) -> bool:
            return True

    torch.set_num_threads(SETTINGS.threads)
    model = DQN(
        "MlpPolicy",
        make_vec_env(ENV_ID, SETTINGS.num_envs),
        learning_rate=SETTINGS.learning_rate,
        buffer_size=SETTINGS.buffer_size,
        learning_starts=SETTINGS.learning_starts,
        batch_size=SETTINGS.minibatch,
        tau=SETTINGS.target_rate,
        gamma=SETTINGS.gamma,
        train_freq=SETTINGS.segment_steps,
        gradient_steps=SETTINGS.gradient_steps,
        n_steps=SETTINGS.n_step,
        target_update_interval=SEGMENT,
        exploration_fraction=SETTINGS.exploration,
        exploration_initial_eps=SETTINGS.first_epsilon,
        exploration_final_eps=SETTINGS.final_epsilon,
        max_grad_norm=SETTINGS.max_gradient_norm,
        policy_kwargs={"net_arch": [SETTINGS.hidden] * SETTINGS.layers},
        seed=SETTINGS.seed,
        device="cpu",
    )
    model.learn(steps, Ticking())


def speed(train: Callable[[int, Tick], None], steps: int, clock: Callable[[], float]) -> float:
    times: list[float] = []
    train(steps, lambda *_: times.append(clock()))
    return SEGMENT / median(np.diff(times)[SETTINGS.learning_starts // SEGMENT + 1 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu, on a busy machine")
    args = parser.parse_args()
    print("| Ours | Stable-Baselines3 | Ratio |\n|--:|--:|--:|")
    for _ in range(args.rounds):
        own, peers = (speed(train, args.steps, CLOCKS[args.clock]) for train in (ours, theirs))
        print(f"| {own:,.0f} | {peers:,.0f} | {own / peers:.2f} |")


if __name__ == "__main__":
    main()
