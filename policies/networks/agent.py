"""What every network is: an actor and a critic."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ...common.errors import UsageError
from ...envs.core.game import Game
from .architecture import Architecture
from .layers import mlp

ILLEGAL = -1e9  # a logit; finite, so that 0 * log 0 is 0
_FEW_ACTIONS = 16


class Agent(nn.Module):
    """Takes observations `[B, ...]`, as floats or as `as_read` leaves them, and bool masks.

    The critic reads a *summary* of an observation, `[B, inputs]`.
    """

    actor: Any
    by_rows: ClassVar[bool] = False  # it scores a row of the observation for each action
    by_cells: ClassVar[bool] = False  # it applies its layers at every cell of a board
    is_learning = False  # while the trainer updates it

    def __init__(self, architecture: Architecture, actor: nn.Module) -> None:
        super().__init__()
        self.architecture, self.actor = architecture, actor
        self.critic: Any = mlp(architecture.critic_layers)
        # The mean and mean square of the returns that the critic's outputs are standardised by.
        self.return_moments = np.array([0.0, 1.0])

    @property
    def device(self) -> torch.device:
        return self.critic[0].bias.device

    @property
    def is_on_cpu(self) -> bool:
        return next(iter(self.critic)).bias.is_cpu  # quicker than `device`; every step asks

    def as_floats(self, compact: Tensor) -> Tensor:
        """From what `Architecture.inputs` gave to the architecture's `shape`."""
        sizes = self.architecture.choices
        if compact.shape[1:] != (len(sizes),) or not sizes:
            return compact.float()
        firsts = torch.tensor(np.cumsum(sizes) - sizes, device=compact.device)
        lasts = torch.tensor(np.cumsum(sizes) - 1, device=compact.device)
        hot = torch.zeros(len(compact), sum(sizes), device=compact.device)
        return hot.scatter_(1, (firsts + compact).clamp(firsts, lasts), 1)

    def as_read(self, compact: Tensor) -> Tensor:
        """The same, unless this network is quicker without the floats."""
        return compact if self.architecture.reads_compact else compact.float()

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        """`[B, actions]`; those of illegal actions mean nothing."""
        return self.logits_and_summary(observations, masks)[0]

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.logits_and_summary(observations, masks)[1]

    def summary_from(self, logits: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        """`summary`, where the logits are known already."""
        return self.summary(observations, masks)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The log of the policy, and the values."""
        logits, summary = self.logits_and_summary(observations, masks)
        return log_policy(logits, masks), self.values(summary)

    def log_policy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The first half of `forward`."""
        return log_policy(self.logits(observations, masks), masks)

    def state_values(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The second half of `forward`."""
        return self.values(self.summary(observations, masks))

    def action_values(self, observations: Tensor, masks: Tensor, actions: Tensor) -> Tensor:
        """The logit of each observation's action, `[B]`, for a learner that makes them Q-values."""
        if not self.by_rows:
            return self.logits(observations, masks).gather(1, actions[:, None])[:, 0]
        rows = observations[torch.arange(len(actions), device=actions.device), actions]
        return self.logits(rows[:, None], torch.ones_like(masks[:, :1]))[:, 0]

    def values(self, summary: Tensor) -> Tensor:
        return self.critic(summary).squeeze(-1)

    @property
    def value_units(self) -> tuple[float, float]:
        """A mean and a standard deviation: a value of v stands for a return of mean + std * v."""
        return _mean_and_std(self.return_moments)

    @torch.no_grad()
    def change_units(self, before: np.ndarray, after: np.ndarray) -> None:
        """Standardise the critic's outputs by other moments, and keep the values as they are."""
        (old_mean, old_std), (mean, std) = _mean_and_std(before), _mean_and_std(after)
        self.critic[-1].weight.mul_(old_std / std)
        self.critic[-1].bias.mul_(old_std / std).add_((old_mean - mean) / std)
        self.return_moments[:] = after

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Fix the first layers' scales, so that inputs like these have about unit variance."""
        self.critic[0].calibrate(self.summary(observations, masks))

    def prepare(self, game: Game) -> None:
        """Called before the agent is shown a game's observations."""

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        built = self.architecture
        is_choices = bool(built.choices) and math.prod(shape) == len(built.choices)
        return (shape == built.shape or is_choices) and num_actions == built.num_actions

    def require_fit(self, shape: tuple[int, ...], num_actions: int) -> None:
        if not self.fits(shape, num_actions):
            raise UsageError(
                f"this network reads observations of shape {self.architecture.shape} and has "
                f"{self.architecture.num_actions} actions, but here they are {shape} and "
                f"{num_actions}: use the board it was trained on"
            )


def _mean_and_std(moments: np.ndarray) -> tuple[float, float]:
    mean, square = moments
    return mean, max(square - mean**2, 1e-4) ** 0.5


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
