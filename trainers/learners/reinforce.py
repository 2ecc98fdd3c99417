"""REINFORCE (Williams, 1992): the Monte Carlo policy gradient over whole episodes.

    gradient = mean over episodes of  sum_t (G_t - b_t) * grad log pi(a_t | s_t)

Returns are never bootstrapped: an episode that `episode_steps` truncates earns what it earned.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridplay import Learner, rollout
from gridplay.learners import (
    Metrics,
    Minibatch,
    REINFORCESettings,
    Rollout,
    Transitions,
    adam,
    discounted_returns,
    episode_numbers,
    gradient_step,
    set_rates,
)

RECENT_EPISODES = 100
VALUE_STEPS = 8  # minibatches in the one pass that fits the value baseline


class REINFORCE(Learner):
    """Monte Carlo policy gradient; each update plays one whole episode in each env."""

    Settings = REINFORCESettings
    presets = "reinforce"

    def setup(self) -> None:
        self.require_memory_to_learn(steps=None)
        self.optimizer = adam(self.agent)
        set_rates(self.optimizer, self.settings.learning_rate, self.settings.value_learning_rate)
        self.recent = np.zeros((0, 2))  # of each episode: the sum of its returns, and its steps

    def collect(self, seeds: list[int] | None) -> Rollout:
        return rollout(self.envs, self.policy, episodes=self.envs.num_envs, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        metrics, rate = self.accumulate_gradient(played), self.settings.learning_rate * self.decay
        set_rates(self.optimizer, rate)
        norm = gradient_step(self.optimizer)
        return metrics | {"train/gradient_norm": norm, "train/learning_rate": rate}

    def accumulate_gradient(self, played: Rollout) -> Metrics:
        """Leave the estimate, negated, in the actor's `.grad`s, and update the baseline."""
        steps, done = self.transitions(played), played.terminated | played.truncated
        returns = discounted_returns(played.rewards, done, played.players, self.settings.gamma)
        steps.add(returns=returns[played.valid])
        if self.settings.baseline == "value":
            steps.add(horizons=self.horizons(played)[played.valid])
            baselines, metrics = self.value_baseline(steps)
        else:
            baselines, metrics = self.tensor(self.mean_baseline(played, returns[played.valid])), {}
        steps.add(advantages=steps.columns["returns"] - baselines)

        total_loss = total_entropy = torch.zeros((), device=self.device)
        for chunk in steps.chunks():
            loss, bonus = self.loss(chunk)
            ((loss - self.settings.entropy_bonus * bonus) / len(played.episodes)).backward()
            total_loss, total_entropy = total_loss + loss.detach(), total_entropy + bonus.detach()
        if self.settings.gradient_variance:
            episodes = episode_numbers(done, played.valid)
            metrics["train/gradient_variance"] = self.gradient_variance(steps, episodes)
        return metrics | {
            "loss/policy": total_loss / len(played.episodes),
            "train/entropy": total_entropy / len(steps),
        }

    def loss(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        """Sums over these steps: the surrogate whose gradient is the estimate, and the entropy."""
        policy = self.agent.policy(batch)
        log_chosen = policy.log_prob(batch.actions)
        # Where the entropy is only logged, the actions' mean surprise estimates it for free.
        entropies = policy.entropy() if self.settings.entropy_bonus else -log_chosen.detach()
        return -(batch.advantages * log_chosen).sum(), entropies.sum()

    def mean_baseline(self, played: Rollout, returns: np.ndarray) -> np.ndarray | float:
        """b_t. All baselines but `episode` are fixed before these episodes, so add no bias."""
        if self.settings.baseline == "none":
            return 0.0
        episodes = episode_numbers(played.terminated | played.truncated, played.valid)
        sums, counts = np.bincount(episodes, returns), np.bincount(episodes)
        if self.settings.baseline == "episode":
            return (sums / counts)[episodes]
        recent = self.recent.reshape(-1, 2)
        self.recent = np.concatenate([recent, np.stack([sums, counts], 1)])[-RECENT_EPISODES:]
        return recent[:, 0].sum() / max(recent[:, 1].sum(), 1)

    def horizons(self, played: Rollout) -> np.ndarray:
        """What part of a steady stream of rewards can still come, at each step, before the cap."""
        settings, times = self.settings, len(played.valid)
        if not settings.time_aware or settings.episode_steps is None:
            return np.ones(played.valid.shape)
        left = max(settings.episode_steps, times) - np.indices(played.valid.shape, float)[0]
        worths = left if settings.gamma == 1 else 1 - settings.gamma**left
        return worths / worths[0]

    def value_baseline(self, steps: Transitions) -> tuple[Tensor, Metrics]:
        """b_t = horizon * V(s_t). The critic is fitted only afterwards, so it adds no bias."""
        agent, returns, horizons = self.agent, steps.columns["returns"], steps.columns["horizons"]
        summaries = steps.predict(agent.summary)
        with torch.no_grad():
            baselines = horizons * agent.values(summaries)
        if agent.architecture.own_critic:  # it may share the actor's weights, so it shares its step
            weight = 1 / (len(steps) * returns.square().mean().sqrt().clamp(min=1))
            for chunk in steps.chunks():
                values = agent.state_values(chunk.observations, chunk.masks)
                (weight * (chunk.horizons * values - chunk.returns).square().sum()).backward()
        else:
            # Steps are in time order, so a stride gives each minibatch some of every episode.
            for first in range(min(VALUE_STEPS, len(returns))):
                rows = slice(first, None, VALUE_STEPS)
                errors = horizons[rows] * agent.values(summaries[rows]) - returns[rows]
                errors.square().mean().backward()
                gradient_step(self.optimizer)
        return baselines, {"loss/value": (baselines - returns).square().mean()}

    def gradient_variance(self, steps: Transitions, episodes: np.ndarray) -> Tensor:
        """Of the mean of the n episodes' gradients g_i: sum_i |g_i - mean|^2 / (n (n - 1))."""
        weights = [each for each in self.agent.policy_parameters() if each.requires_grad]
        order = self.tensor(episodes.argsort(kind="stable"), torch.int64)
        mean = squares = torch.zeros((), device=self.device)
        for count, own in enumerate(order.split(np.bincount(episodes).tolist()), 1):
            gradient = torch.zeros((), device=self.device)
            for rows in own.split(steps.chunk_size):
                loss, bonus = self.loss(steps.take(rows))
                total = loss - self.settings.entropy_bonus * bonus
                parts = torch.autograd.grad(total, weights, materialize_grads=True)
                gradient = gradient + torch.cat([part.flatten() for part in parts])
            step = gradient - mean  # Welford's method
            mean = mean + step / count
            squares = squares + step @ (gradient - mean)
        return squares / (count * (count - 1))
