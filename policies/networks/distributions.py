"""A policy's distribution over the actions of each kind of space, under a mask."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..actions import MULTI_BINARY, MULTI_DISCRETE, ActionLayout

ILLEGAL = -1e9  # a logit; finite, so that 0 * log 0 is 0
_FEW_ACTIONS = 16
_HALF_LOG_TAU = math.log(math.tau) / 2
_LEAST_FRACTION = 1e-7  # keeps a normal draw finite


class Distribution:
    """One for each of B observations. Actions are `[B, ...]`, as a rollout holds them."""

    def sample(self, fractions: Tensor | None = None) -> Tensor:
        """A draw by torch's generator, or by these uniform numbers, `[B, parts]`."""
        raise NotImplementedError

    def mode(self) -> Tensor:
        """The likeliest legal action."""
        raise NotImplementedError

    def log_prob(self, actions: Tensor) -> Tensor:
        """`[B]`, of whole actions."""
        raise NotImplementedError

    def entropy(self) -> Tensor:
        """`[B]`."""
        raise NotImplementedError


class Categorical(Distribution):
    """For `Discrete` actions: the softmax of `[B, actions]` over the legal ones."""

    def __init__(self, logits: Tensor, masks: Tensor) -> None:
        self.log_policy = log_policy(logits, masks)

    def sample(self, fractions: Tensor | None = None) -> Tensor:
        totals = self.log_policy.detach().exp().cumsum(1)
        fractions = torch.rand_like(totals[:, :1]) if fractions is None else fractions
        # The point lies above 0 and at most at the total, so in some legal action's interval.
        points = (1 - fractions).clamp(min=_LEAST_FRACTION) * totals[:, -1:]
        return (totals < points).sum(1)

    def mode(self) -> Tensor:
        return self.log_policy.argmax(1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_policy.gather(1, actions[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return entropy(self.log_policy)


class MultiCategorical(Distribution):
    """For `MultiDiscrete` actions: independent choices, whose logits lie side by side."""

    def __init__(self, logits: Tensor, masks: Tensor, layout: ActionLayout) -> None:
        # Each part becomes a row of one `Categorical`, padded with illegal choices.
        choices, sizes = np.arange(layout.sizes.max()), layout.sizes[:, None]
        columns, exists = (
            torch.as_tensor(each, device=logits.device)
            for each in (layout.firsts[:, None] + np.minimum(choices, sizes - 1), choices < sizes)
        )
        rows = logits[:, columns], masks[:, columns] & exists
        self.parts = Categorical(*(each.flatten(0, 1) for each in rows))
        self._shape, self._count = layout.shape, len(sizes)

    def sample(self, fractions: Tensor | None = None) -> Tensor:
        fractions = None if fractions is None else fractions.reshape(-1, 1)
        return self.parts.sample(fractions).reshape(-1, *self._shape)

    def mode(self) -> Tensor:
        return self.parts.mode().reshape(-1, *self._shape)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.parts.log_prob(actions.flatten()).reshape(-1, self._count).sum(1)

    def entropy(self) -> Tensor:
        return self.parts.entropy().reshape(-1, self._count).sum(1)


class Bernoulli(MultiCategorical):
    """For `MultiBinary` actions: one logit for each bit, the log of the odds that it is 1."""

    def __init__(self, logits: Tensor, masks: Tensor, layout: ActionLayout) -> None:
        pairs = torch.stack([torch.zeros_like(logits), logits], 2)
        super().__init__(pairs.flatten(1), masks, layout)


class Gaussian(Distribution):
    """For a `Box`: independent normal numbers, which are clipped only on their way to the env.

    The `means`, `log_std` and the densities are in units in which the bounds are -1 and 1.
    """

    def __init__(self, means: Tensor, log_std: Tensor, layout: ActionLayout) -> None:
        self.means, self.log_std, self._shape = means, log_std, layout.shape
        centre, radius = layout.centre_and_radius
        radius = np.where(radius > 0, radius, 1)  # where the bounds meet, the clip decides
        self._centre, self._radius = torch.as_tensor(
            np.array([centre, radius], np.float32), device=means.device
        )

    def sample(self, fractions: Tensor | None = None) -> Tensor:
        fractions = torch.rand_like(self.means) if fractions is None else fractions
        noise = torch.special.ndtri(fractions.clamp(_LEAST_FRACTION, 1 - _LEAST_FRACTION))
        return self._as_actions((self.means + self.log_std.exp() * noise).detach())

    def mode(self) -> Tensor:
        return self._as_actions(self.means)

    def log_prob(self, actions: Tensor) -> Tensor:
        scaled = (actions.reshape(self.means.shape) - self._centre) / self._radius
        deviations = (scaled - self.means) * (-self.log_std).exp()
        return -0.5 * deviations.square().sum(1) - (self.log_std + _HALF_LOG_TAU).sum()

    def entropy(self) -> Tensor:
        return (self.log_std + (_HALF_LOG_TAU + 0.5)).sum().expand(len(self.means))

    def _as_actions(self, scaled: Tensor) -> Tensor:
        return (self._centre + self._radius * scaled).reshape(-1, *self._shape)


def distribution_for(
    layout: ActionLayout | None, outputs: Tensor, masks: Tensor, log_std: Any
) -> Distribution:
    """`None` stands for `Discrete` actions."""
    if layout is None:
        return Categorical(outputs, masks)
    if layout.kind == MULTI_DISCRETE:
        return MultiCategorical(outputs, masks, layout)
    if layout.kind == MULTI_BINARY:
        return Bernoulli(outputs, masks, layout)
    return Gaussian(outputs, log_std, layout)


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """The log of the softmax over the legal actions."""
    return _over_actions(torch.log_softmax, torch.where(masks, logits, ILLEGAL))


def entropy(log_policy: Tensor) -> Tensor:
    """H = -sum_a pi(a) log pi(a), for each row of `[B, actions]`."""
    return -(_over_actions(torch.softmax, log_policy) * log_policy).sum(-1)


def _over_actions(function: Any, rows: Tensor) -> Tensor:
    """Torch's CPU kernels vectorise along the last axis, which a few actions would not fill."""
    is_narrow = rows.ndim == 2 and rows.is_cpu and rows.shape[1] < _FEW_ACTIONS
    return function(rows.T, 0).T if is_narrow else function(rows, -1)
