"""Advantage actor-critic (Mnih et al., 2016): PPO with one step on a segment, so nothing to clip.

policy loss = -A log pi(a | s)
"""

from torch import Tensor

from .descent import Metrics
from .ppo import Ppo
from .settings import A2cSettings


class A2c(Ppo):
    Settings = A2cSettings  # type: ignore[assignment]

    def schedule(self) -> tuple[int, int]:
        return 1, self.envs.num_envs * self.settings.segment_steps

    def policy_loss(
        self, log_chosen: Tensor, log_old: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Metrics]:
        return -(advantages * log_chosen).mean(), {}
