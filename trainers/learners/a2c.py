"""Advantage actor-critic (Mnih et al., 2016).

    loss = -A log pi(a | s) + value_weight * (V - G)^2 - entropy_bonus * H(pi)

It is PPO with one gradient step on each whole segment, in which there is nothing to clip.
"""

from torch import Tensor

from gridplay.learners import PPO, A2CSettings, Metrics


class A2C(PPO):
    """Advantage actor-critic; one gradient step for each segment."""

    Settings = A2CSettings  # type: ignore[assignment]
    presets = "a2c"

    def policy_loss(
        self, log_chosen: Tensor, log_old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Metrics]:
        return -(advantages * log_chosen).mean(), {}
