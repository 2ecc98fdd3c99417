"""Advantage actor-critic (Mnih et al., 2016), with generalised advantage estimation.

    loss = -A_t log pi(a_t | s_t) - entropy_bonus * H(pi) + value_weight * (V(s_t) - G_t)^2

G is the lambda-return and A = G - V, normalised over the segment.
"""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ...policies.networks.agent import entropies
from ...rollouts.rollout import Rollout
from .learner import Shapes
from .returns import lambda_returns
from .segments import SegmentLearner
from .settings import A2cSettings

_UNITS_MEMORY = 0.9  # how much of the returns' mean and mean square one update keeps


class A2c(SegmentLearner):
    settings: A2cSettings
    memory_shapes: ClassVar[Shapes] = {"return_moments": (2,)}

    def schedule(self, steps: int) -> tuple[int, int]:
        """The passes over a segment, and the steps in a minibatch."""
        return 1, steps

    def policy_loss(
        self, log_chosen: Tensor, log_before: Tensor, advantages: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        return -(advantages * log_chosen).mean(), {}

    def update(self, rollout: Rollout) -> dict[str, float]:
        settings = self.settings
        if rollout.steps == 0:  # every env spent the segment on an autoreset
            return {}
        actions = self.tensor(rollout.actions[rollout.valid], torch.int64)[:, None]
        log_policy, outputs = self.assess(rollout.flat_observations, rollout.flat_masks)
        log_before, values = log_policy.gather(1, actions)[:, 0], self.values_from(outputs)
        returns = self._returns(rollout, values)
        errors = returns - values
        advantages = self.tensor((errors - errors.mean()) / (errors.std() + 1e-8))
        targets = self.tensor(self._in_critics_units(returns))

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            log_policy, outputs = self.agent(*self.inputs(rollout, rows))
            log_chosen = log_policy.gather(1, actions[rows])[:, 0]
            policy_loss, figures = self.policy_loss(log_chosen, log_before[rows], advantages[rows])
            value_loss = (outputs - targets[rows]).square().mean()
            with torch.set_grad_enabled(settings.entropy_bonus > 0):
                entropy = entropies(log_policy).mean()
            total = policy_loss + settings.value_weight * value_loss
            figures |= {"loss/policy": policy_loss, "loss/value": value_loss}
            return total - settings.entropy_bonus * entropy, figures | {"train/entropy": entropy}

        figures = self.fit(rollout, loss, *self.schedule(rollout.steps))
        explained = {"train/explained_variance": 1 - errors.var() / max(returns.var(), 1e-12)}
        return {name: float(value) for name, value in (figures | explained).items()}

    def values_from(self, outputs: Tensor) -> np.ndarray:
        """The critic's outputs, in units of reward."""
        shift, scale = self._units()
        return shift + scale * outputs.cpu().numpy().astype(np.float64)

    def _returns(self, rollout: Rollout, values: np.ndarray) -> np.ndarray:
        beyond = self.assess(rollout.bootstrap_observations, rollout.bootstrap_masks)[1]
        decays = (self.settings.gamma, self.settings.gae_lambda)
        return lambda_returns(rollout, rollout.rewards, values, self.values_from(beyond), *decays)

    def _units(self) -> tuple[float, float]:
        mean, square = self.memory.get("return_moments", (0.0, 1.0))
        return mean, max(square - mean**2, 1e-4) ** 0.5

    @torch.no_grad()
    def _in_critics_units(self, returns: np.ndarray) -> np.ndarray:
        """Follow the returns' mean and spread, and keep the values as they are (PopArt).

        After self-play a search reads the critic, so there its units stay those of the reward.
        """
        if self.is_self_play:
            return returns
        old_shift, old_scale = self._units()
        moments = np.array([returns.mean(), np.square(returns).mean()])
        before = self.memory.get("return_moments", np.array([0.0, 1.0]))
        self.memory["return_moments"] = moments + _UNITS_MEMORY * (before - moments)
        (shift, scale), last = self._units(), self.agent.critic[-1]
        last.weight.mul_(old_scale / scale)
        last.bias.mul_(old_scale / scale).add_((old_shift - shift) / scale)
        return (returns - shift) / scale
