"""Tianshou's DQN on the PettingZoo env of a small Gomoku, moving second against a random player."""

import logging

import numpy as np
import pettingzoo
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as RandomPlayer
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import gridplay  # noqa: F401 (registers the ids)

ENVS = 16


def make_env() -> PettingZooEnv:
    # Tianshou's buffer takes a key that only the last info has for missing data.
    options = {"size": 4, "connect": 3, "constant_info": True}
    return PettingZooEnv(pettingzoo.make("aec", "gridplay/Gomoku-v0", **options))


def mean_result() -> float:
    games = Collector(players, DummyVectorEnv([make_env] * ENVS))
    return games.collect(n_episode=320, reset_before_collect=True).returns[:, 1].mean()


logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it warns of a return a player
np.random.seed(0)  # noqa: NPY002 (Tianshou draws from the global generator)
torch.manual_seed(0)
env = make_env()
shape = env.observation_space["observation"].shape
network = Net(state_shape=shape, action_shape=env.action_space.n, hidden_sizes=[128, 128])
learner = DQN(
    policy=DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1),
    optim=AdamOptimizerFactory(lr=1e-3),
    gamma=0.9,
    n_step_return_horizon=2,  # a move and the reply, so that it is the learner's turn again
    target_update_freq=100,
)
players = MultiAgentOffPolicyAlgorithm(
    algorithms=[RandomPlayer(env.action_space), learner], env=env
)
buffer = VectorReplayBuffer(20_000, ENVS)
collector = Collector(players, DummyVectorEnv([make_env] * ENVS), buffer, exploration_noise=True)

before = mean_result()
players.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=20_000,
        collection_step_num_env_steps=20 * ENVS,
        update_step_num_gradient_steps_per_sample=0.04,
        batch_size=256,
        multi_agent_return_reduction=lambda returns: returns[:, 1],
        verbose=False,
        show_progress=False,
    )
)
after = mean_result()
print(f"the second player's mean result was {before:+.2f}, and is {after:+.2f}")
assert after > max(0.5, before + 0.2)
