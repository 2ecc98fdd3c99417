"""sb3-contrib's MaskablePPO on a small Gomoku: with subprocesses, then with the native batch."""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecMonitor

import gridplay
from gridplay.sb3 import NativeVecEnv

ENV_ID = "gridplay:gridplay/Gomoku-v0"  # in this form, a subprocess imports gridplay by itself
OPTIONS = {"size": 4, "connect": 3, "opponent": "random", "seat": "random", "illegal": "raise"}


def learn(name: str, envs: VecEnv) -> None:
    steps = 1024 // envs.num_envs
    model = MaskablePPO("MlpPolicy", envs, 3e-3, steps, batch_size=256, seed=0, device="cpu")

    def act(observation, info):
        return model.predict(observation, action_masks=info["action_mask"], deterministic=True)[0]

    before = gridplay.evaluate("gomoku", act, episodes=200, env=OPTIONS).mean
    model.learn(12_000)
    after = gridplay.evaluate("gomoku", act, episodes=200, env=OPTIONS).mean
    envs.close()
    print(f"{name}: the mean result was {before:+.2f}, and is {after:+.2f}")
    assert after > max(0.6, before + 0.2)


if __name__ == "__main__":
    learn("subprocesses", make_vec_env(ENV_ID, 2, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv))
    learn("native batch", VecMonitor(NativeVecEnv(ENV_ID, 64, **OPTIONS)))
