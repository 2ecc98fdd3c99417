"""A one-step actor-critic on Snake, with nothing but torch and `gym.make_vec`."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

GAMMA, UPDATES = 0.9, 1000

torch.manual_seed(0)
envs = gym.make_vec("gridplay:gridplay/Snake-v0", 128, size=6, observation="moves")
inputs, actions = gym.spaces.flatdim(envs.single_observation_space), envs.single_action_space.n
network = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, actions + 1))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)

observations, infos = envs.reset(seed=0)
ended, scores = np.zeros(envs.num_envs, bool), []
for _ in range(UPDATES):
    outputs = network(torch.as_tensor(observations))
    logits = outputs[:, :-1].masked_fill(torch.as_tensor(infos["action_mask"] == 0), -1e9)
    policy = torch.distributions.Categorical(logits=logits)
    chosen = policy.sample()
    observations, rewards, terminated, truncated, infos = envs.step(chosen.numpy())

    with torch.no_grad():  # a game that was cut short still has a future
        future = network(torch.as_tensor(observations))[:, -1] * torch.as_tensor(~terminated)
    errors = torch.as_tensor(rewards) + GAMMA * future - outputs[:, -1]
    losses = errors**2 / 2 - errors.detach() * policy.log_prob(chosen)
    optimiser.zero_grad()
    losses[~ended].mean().backward()  # an env spends the step after its end on the reset
    optimiser.step()

    ended = terminated | truncated
    scores += infos["score"][ended].tolist()

before, after = np.mean(scores[:100]), np.mean(scores[-100:])
print(f"food a game: {before:.1f} at first, {after:.1f} at last")
assert after > before + 5
