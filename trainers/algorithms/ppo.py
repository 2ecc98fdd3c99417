"""Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation.

    loss = -min(r A, clip(r, 1 ± clip) A) - entropy_bonus * H(pi) + value_weight * (V - G)^2

G is the lambda-return, and A = G - V, normalised over the segment. r = pi(a | s) / pi_old(a | s);
both are masked alike, so it starts at 1.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...policies.networks.agent import entropies, mean_and_std
from ...rollouts.rollout import Rollout, rollout
from ..learner import Learner
from .descent import Adam, Metrics, descend, predict, require_memory_to_learn
from .returns import lambda_returns
from .settings import A2cSettings, PpoSettings

_MOMENTS_DECAY = 0.9  # how much of the returns' mean and mean square one update keeps


class Ppo(Learner):
    Settings = PpoSettings

    def setup(self) -> None:
        settings = self.settings
        self.adam = Adam(self.agent, settings.max_gradient_norm)
        self.return_moments = self.agent.return_moments  # one array, saved with the learner
        if self.both_seats and self.game is not None and self.game.pays_result:
            self.simulations = 0
        remedy = "lower num_envs or segment_steps"
        require_memory_to_learn(self, settings.segment_steps, remedy, self.schedule()[1])

    def schedule(self) -> tuple[int, int]:
        """The passes over a segment, and the steps in a minibatch."""
        return self.settings.epochs, self.settings.minibatch

    def collect(self, seeds: list[int] | None) -> Rollout:
        return rollout(self.envs, self.policy, steps=self.settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        settings, steps = self.settings, self.transitions(played)
        actions = steps.actions[:, None]
        log_policy, outputs = predict(self.agent, steps)  # one pass is quicker than one a step
        log_old, values = log_policy.gather(1, actions)[:, 0], self.values_from(outputs)
        beyond = self.values_from(predict(self.agent, steps.bootstrap)[1])
        decays = settings.gamma, settings.gae_lambda
        returns = lambda_returns(played, played.rewards, values, beyond, *decays)
        errors = returns - values
        advantages = self.tensor((errors - errors.mean()) / (errors.std() + 1e-8))
        targets = self.tensor(self._in_critics_units(returns))

        def loss(rows: Tensor) -> tuple[Tensor, Metrics]:
            log_policy, outputs = self.agent(*steps.inputs(rows))
            log_chosen = log_policy.gather(1, actions[rows])[:, 0]
            policy_loss, metrics = self.policy_loss(log_chosen, log_old[rows], advantages[rows])
            value_loss = (outputs - targets[rows]).square().mean()
            with torch.set_grad_enabled(settings.entropy_bonus > 0):
                entropy = entropies(log_policy).mean()
            total = policy_loss + settings.value_weight * value_loss
            metrics |= {"loss/policy": policy_loss, "loss/value": value_loss}
            return total - settings.entropy_bonus * entropy, metrics | {"train/entropy": entropy}

        explained = {"train/explained_variance": 1 - errors.var() / max(returns.var(), 1e-12)}
        return descend(self, steps, loss, *self.schedule()) | explained

    def policy_loss(
        self, log_chosen: Tensor, log_old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Metrics]:
        log_ratios = log_chosen - log_old
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        loss = -torch.minimum(ratios * advantages, clipped * advantages).mean()
        with torch.no_grad():
            divergence = (ratios - 1 - log_ratios).mean()
            clipped_fraction = (clipped != ratios).float().mean()
        return loss, {"train/kl": divergence, "train/clipped_share": clipped_fraction}

    def values_from(self, outputs: Tensor) -> np.ndarray:
        """The critic's outputs, in units of reward."""
        mean, std = mean_and_std(self.return_moments)
        return mean + std * outputs.cpu().numpy().astype(np.float64)

    def _in_critics_units(self, returns: np.ndarray) -> np.ndarray:
        """Follow the returns' mean and std, and keep the values as they are (PopArt).

        After self-play a search reads the critic, so there its units stay those of the reward.
        """
        if self.both_seats:
            return returns
        old, new = self.return_moments, np.array([returns.mean(), np.square(returns).mean()])
        self.agent.change_units(old, new + _MOMENTS_DECAY * (old - new))
        mean, std = mean_and_std(self.return_moments)
        return (returns - mean) / std


class A2c(Ppo):
    """Advantage actor-critic (Mnih et al., 2016): one step on a segment, so nothing to clip."""

    Settings = A2cSettings  # type: ignore[assignment]

    def schedule(self) -> tuple[int, int]:
        return 1, self.envs.num_envs * self.settings.segment_steps

    def policy_loss(
        self, log_chosen: Tensor, log_old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Metrics]:
        return -(advantages * log_chosen).mean(), {}
