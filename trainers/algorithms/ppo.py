"""Proximal policy optimisation (Schulman et al., 2017): A2C, several times over one segment.

    policy loss = -min(r A, clip(r, 1 - clip, 1 + clip) A),   r = pi(a | s) / pi_before(a | s)

Both policies are masked alike, so r starts at 1.
"""

import torch
from torch import Tensor

from .a2c import A2c
from .settings import PpoSettings


class Ppo(A2c):
    settings: PpoSettings

    def schedule(self, steps: int) -> tuple[int, int]:
        return self.settings.epochs, self.settings.minibatch

    def policy_loss(
        self, log_chosen: Tensor, log_before: Tensor, advantages: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        log_ratios = log_chosen - log_before
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        loss = -torch.minimum(ratios * advantages, clipped * advantages).mean()
        with torch.no_grad():
            divergence = (ratios - 1 - log_ratios).mean()
            clipped_share = (clipped != ratios).float().mean()
        return loss, {"train/kl": divergence, "train/clipped_share": clipped_share}
