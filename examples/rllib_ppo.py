"""RLlib's PPO, with masks, on a small Gomoku. On a cluster, set RAY_ADDRESS and add runners."""

import os

import gymnasium as gym
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune import register_env
from torch import nn

import gridplay

OPTIONS = {"size": 4, "connect": 3, "opponent": "random", "seat": "random", "illegal": "raise"}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        inputs = gym.spaces.flatdim(self.observation_space["observation"])
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 128), nn.ReLU())
        self.actor, self.critic = nn.Linear(128, self.action_space.n), nn.Linear(128, 1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.actor(self.body(seen["observation"].float()))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(self.body(batch[Columns.OBS]["observation"].float())).squeeze(-1)


def mean_result(module: MaskedModule) -> float:
    def act(observation):
        seen = {name: torch.as_tensor(array[None]) for name, array in observation.items()}
        logits = module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
        return int(logits.argmax())

    return gridplay.evaluate("gomoku", act, 200, env=OPTIONS | {"mask_in_observation": True}).mean


os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
if "RAY_ADDRESS" not in os.environ:
    ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
register_env("gomoku", lambda options: gym.make("gridplay:gridplay/Gomoku-v0", **options))
algorithm = (
    PPOConfig()
    .environment("gomoku", env_config=OPTIONS | {"mask_in_observation": True})
    .env_runners(num_env_runners=1, num_envs_per_env_runner=16)
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .training(lr=3e-3, train_batch_size_per_learner=1024, minibatch_size=256, num_epochs=10)
    .debugging(seed=0)
    .build_algo()
)
before = mean_result(algorithm.get_module())
for _ in range(10):
    algorithm.train()
after = mean_result(algorithm.get_module())
algorithm.stop()
print(f"the mean result was {before:+.2f}, and is {after:+.2f}")
assert after > max(0.6, before + 0.2)
