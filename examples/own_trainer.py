"""A trainer of your own on `gridplay.rollout`: a bare policy gradient, a weight a feature."""

import gymnasium as gym
import numpy as np
import torch

import gridplay

weights = torch.zeros(9, requires_grad=True)


def distribution(features: np.ndarray, masks: np.ndarray) -> torch.distributions.Categorical:
    logits = (torch.as_tensor(features) @ weights).masked_fill(torch.as_tensor(masks == 0), -1e9)
    return torch.distributions.Categorical(logits=logits, validate_args=False)


class Sampler(gridplay.Policy):
    reads = "afterstates"

    @torch.no_grad()
    def act(self, turn: gridplay.Turn) -> np.ndarray:
        return distribution(turn.inputs, turn.masks).sample().numpy()


torch.manual_seed(0)
envs = gym.make_vec("gridplay/Tetris-v0", 128, height=5, observation="afterstates")
optimiser = torch.optim.Adam([weights], lr=0.15)
for update in range(30):
    played = gridplay.rollout(envs, Sampler(), episodes=128, seed=128 * update)
    # One episode an env, so a step's return is the sum of what follows it in its column.
    returns = played.rewards[::-1].cumsum(axis=0)[::-1][played.valid]
    advantages = torch.as_tensor(returns - returns.mean())
    policy = distribution(played.flat_observations, played.flat_masks)
    loss = -(advantages * policy.log_prob(torch.as_tensor(played.actions[played.valid]))).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"update {update}: {np.mean([episode.score for episode in played.episodes]):.1f} lines")


def greedy(state: gridplay.State) -> int:
    scores = state.observe("afterstates") @ weights.detach().numpy()
    return max(state.legal_actions(), key=scores.__getitem__)


result = gridplay.evaluate("tetris", greedy, episodes=10, env={"height": 10})
print(f"{result.mean:.0f} lines a game on 10x10")
