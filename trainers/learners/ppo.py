"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation.

    loss = -min(r A, clip(r, 1 ± clip) A) + value_weight * (V - G)^2 - entropy_bonus * H(pi)

A is the advantage, normalised over the segment, and G is the lambda-return. The ratio
r = pi(a | s) / pi_old(a | s) starts at 1, since both policies are masked alike.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridplay import Learner, rollout
from gridplay.learners import (
    Metrics,
    Minibatch,
    PPOSettings,
    Rollout,
    Transitions,
    adam,
    gae,
    minimize,
    set_rates,
)


class PPO(Learner):
    """Proximal policy optimisation; several clipped steps for each segment."""

    Settings = PPOSettings
    presets = "ppo"

    def setup(self) -> None:
        self.require_memory_to_learn(self.settings.segment_steps, self.settings.minibatch)
        self.optimizer = adam(self.agent)
        self.return_moments = self.agent.return_moments  # one array, saved with the learner
        predicts_result = self.both_seats and self.game is not None and self.game.pays_result
        if (predicts_result or self.has_one_player) and not self.settings.recurrent:
            self.simulations = 0  # so its critic can guide a search

    def collect(self, seeds: list[int] | None) -> Rollout:
        return rollout(self.envs, self.policy, steps=self.settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        steps, (mean, std) = self.transitions(played), self.agent.value_units
        log_old, outputs = steps.map(self.log_prob_and_values)
        last_outputs = steps.bootstrap.map(lambda batch: self.agent.policy_and_values(batch)[1])
        values, bootstrap_values = (
            mean + std * each.cpu().numpy().astype(float) for each in (outputs, last_outputs)
        )
        advantages = self.advantages(played, values, bootstrap_values)
        returns = values + advantages
        steps.add(
            log_old=log_old,
            advantages=self.normalized(advantages),
            value_targets=self.value_targets(returns),
        )
        explained = 1 - advantages.var() / max(returns.var(), 1e-12)
        return self.optimize(steps) | {"train/explained_variance": explained}

    def log_prob_and_values(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        policy, values = self.agent.policy_and_values(batch)
        return policy.log_prob(batch.actions), values

    def advantages(
        self, played: Rollout, values: np.ndarray, bootstrap_values: np.ndarray
    ) -> np.ndarray:
        """One for each valid step, in units of reward. The critic learns `values` plus these."""
        gamma, lam = self.settings.gamma, self.settings.gae_lambda
        return gae(played, played.rewards, values, bootstrap_values, gamma, lam)

    def normalized(self, advantages: np.ndarray) -> np.ndarray:
        """What the policy's loss is given."""
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def value_targets(self, returns: np.ndarray) -> np.ndarray:
        """The returns, standardised by their running moments. In self-play they need no scale."""
        if not self.both_seats:
            self.agent.track_returns(returns)
        mean, std = self.agent.value_units
        return (returns - mean) / std

    def optimize(self, steps: Transitions) -> Metrics:
        """Several epochs of minibatch steps on `loss`."""
        settings = self.settings
        rates = settings.learning_rate * self.decay, settings.value_learning_rate * self.decay
        set_rates(self.optimizer, *rates)
        schedule = settings.minibatch, settings.epochs
        return minimize(self.loss, steps, self.optimizer, *schedule, settings.max_gradient_norm)

    def loss(self, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The mean over a minibatch of the columns that `update` added, and what to log."""
        settings = self.settings
        policy, values = self.agent.policy_and_values(batch)
        log_chosen = policy.log_prob(batch.actions)
        policy_loss, metrics = self.policy_loss(log_chosen, batch.log_old, batch.advantages)
        value_loss = self.value_loss(values, batch.value_targets)
        with torch.set_grad_enabled(settings.entropy_bonus > 0):
            bonus = policy.entropy().mean()
        weight = settings.entropy_bonus * (1 - (1 - settings.final_entropy) * self.fraction_done)
        total = policy_loss + settings.value_weight * value_loss - weight * bonus
        parts = {"loss/policy": policy_loss, "loss/value": value_loss, "train/entropy": bonus}
        return total, metrics | parts

    def policy_loss(
        self, log_chosen: Tensor, log_old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Metrics]:
        """The clipped surrogate objective, negated, and what to log."""
        log_ratios = log_chosen - log_old
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        loss = -torch.minimum(ratios * advantages, clipped * advantages).mean()
        with torch.no_grad():
            divergence = (ratios - 1 - log_ratios).mean()
            clipped_fraction = (clipped != ratios).float().mean()
        return loss, {"train/kl": divergence, "train/clipped_share": clipped_fraction}

    def value_loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The critic's mean squared error."""
        return (values - targets).square().mean()
