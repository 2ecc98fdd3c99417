"""Our side of the speed comparisons. Choosing the actions is timed too."""

import random
from typing import Any

import gymnasium as gym

import gridplay
from gridplay.envs.core.batch import random_actions
from gridplay.envs.core.rng import make_rngs
from timing import BATCH, Meter, meter


def single_steps(env_id: str, **options: Any) -> Meter:
    """Random legal play through `gym.make`."""
    return steps_of(gym.make(env_id, **options))


def steps_of(env: gym.Env[Any, Any], at_once: int = 100) -> Meter:
    rng, (_, info) = random.Random(0), env.reset(seed=0)

    def work() -> int:
        nonlocal info
        for _ in range(at_once):
            *_, terminated, truncated, info = env.step(rng.choice(info["action_mask"].nonzero()[0]))
            if terminated or truncated:
                _, info = env.reset()
        return at_once

    return meter(work)


def batch_steps(env_id: str, **options: Any) -> Meter:
    """Random legal play through `gym.make_vec`. Steps spent on an autoreset are not counted."""
    envs = gym.make_vec(env_id, BATCH, **options)
    rngs, (_, info) = make_rngs(range(BATCH)), envs.reset(seed=0)

    def work() -> int:
        nonlocal info
        resetting = info["_end"].sum() if "end" in info else 0
        info = envs.step(random_actions(info["action_mask"], rngs))[-1]
        return BATCH - resetting

    return meter(work)


def rollout_steps(env_id: str, **options: Any) -> Meter:
    """The same batch filling a rollout buffer of 32 steps, as a trainer does."""
    envs = gym.make_vec(env_id, BATCH, **options)
    envs.reset(seed=0)
    return meter(lambda: gridplay.rollout(envs, "random", steps=32).valid.sum())
