"""Tetris-Gymnasium's grouped actions with feature vectors, under random legal play."""

import gymnasium as gym
import numpy as np
import tetris_gymnasium.envs  # noqa: F401 (registers the id)
from tetris_gymnasium.wrappers.grouped import GroupedActionsObservations
from tetris_gymnasium.wrappers.observation import FeatureVectorObservation

from timing import Meter, meter, serve


def placements() -> Meter:
    inner = gym.make("tetris_gymnasium/Tetris", gravity=False)
    env = GroupedActionsObservations(inner, observation_wrappers=[FeatureVectorObservation(inner)])
    rng, (_, info) = np.random.default_rng(0), env.reset(seed=0)

    def work() -> int:
        nonlocal info
        *_, terminated, truncated, info = env.step(rng.choice(np.flatnonzero(info["action_mask"])))
        if terminated or truncated:
            _, info = env.reset()
        return 1

    return meter(work)


serve(placements())
