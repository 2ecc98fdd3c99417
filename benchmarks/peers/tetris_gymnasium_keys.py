"""Tetris-Gymnasium's own env, in which an action is a key, under random play."""

import random

import gymnasium as gym
import tetris_gymnasium.envs  # noqa: F401 (registers the id)

from timing import Meter, meter, serve


def keys() -> Meter:
    env, rng = gym.make("tetris_gymnasium/Tetris").unwrapped, random.Random(0)
    env.reset(seed=0)

    def work() -> int:
        for _ in range(100):
            if env.step(rng.randrange(env.action_space.n))[2]:
                env.reset()
        return 100

    return meter(work)


serve(keys())
