"""Stable-Baselines3's PPO on Snake. It knows no masks, so an illegal move is simply a death."""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import gridplay

OPTIONS = {"size": 6, "observation": "moves"}

envs = make_vec_env("gridplay/Snake-v0", n_envs=16, seed=0, env_kwargs=OPTIONS)
model = PPO("MlpPolicy", envs, 3e-3, n_steps=64, batch_size=256, gamma=0.9, seed=0, device="cpu")


def act(observation):
    return model.predict(observation, deterministic=True)[0]


before = gridplay.evaluate("snake", act, episodes=20, env=OPTIONS).mean
model.learn(16_000)
after = gridplay.evaluate("snake", act, episodes=20, env=OPTIONS).mean
print(f"food a game: {before:.1f} before, {after:.1f} after")
assert after > before + 5
