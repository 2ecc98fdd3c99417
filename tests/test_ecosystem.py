import functools

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv


@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_maskable_ppo_gets_its_masks_from_subprocesses(start_method):
    make = functools.partial(gym.make, "gridplay:gridplay/Tetris-v0", height=6, illegal="raise")
    envs = SubprocVecEnv([lambda: Monitor(make())], start_method)
    model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    envs.close()
    assert len(model.ep_info_buffer) > 3  # whole games, and `raise` met no illegal action
