"""What every network is: an actor and a critic."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...common.errors import UsageError
from ...envs.core.game import Game
from .inputs import as_inputs
from .layers import mlp

ILLEGAL = -1e9  # a logit; finite, so that 0 * log 0 is 0


@dataclass(frozen=True)
class Architecture:
    """Enough to build an `Agent` again."""

    kind: str  # a key of NETWORKS
    shape: tuple[int, ...]
    num_actions: int
    hidden: int
    layers: int
    critic_hidden: int = 64
    follows_policy: bool = False  # a scorer's critic weighs the rows by the policy, not equally
    per_cell: int = 0  # a CNN's actions for each cell; 0 if its actions are not cells
    own_critic: bool = False  # a user's module gives the values too
    categories: tuple[int, ...] = ()  # a scorer embeds a row's first entries, of so many values
    objective: str = ""  # "return" or "risk", if the logits are action values, with no critic
    keys: tuple[str, ...] = ()  # of a Dict observation, in the order in which they are flattened
    channels_last: bool = False  # a CNN reads `[height, width, channels]`
    scales_planes: bool = False  # a CNN's inputs, such as pixels, need not lie near 1

    def inputs(self, space: spaces.Space[Any] | None, observations: Any) -> np.ndarray:
        """A batch of an env's own observations, as the one array that the network reads."""
        return as_inputs(space, observations, self.shape, self.keys)


class Agent(nn.Module):
    """Takes float observations `[B, ...]` and bool masks `[B, actions]`.

    The critic reads a *summary* of an observation, `[B, inputs]`.
    """

    actor: Any
    axes: ClassVar[int | None] = None  # of the observations that it can read; `None` is any
    by_rows: ClassVar[bool] = False  # it scores a row of the observation for each action
    by_cells: ClassVar[bool] = False  # it applies its layers at every cell of a board
    is_learning = False  # while the trainer updates it

    def __init__(self, architecture: Architecture, actor: nn.Module, summary_size: int) -> None:
        super().__init__()
        self.architecture, self.actor = architecture, actor
        self.critic: Any = mlp(summary_size, architecture.critic_hidden, 2, 1)
        # The mean and mean square of the returns that the critic's outputs are standardised by.
        self.return_moments = np.array([0.0, 1.0])

    @property
    def device(self) -> torch.device:
        return self.critic[0].weight.device

    @property
    def is_on_cpu(self) -> bool:
        return next(iter(self.critic)).weight.is_cpu  # quicker than `device`; every step asks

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

    def values(self, summary: Tensor) -> Tensor:
        return self.critic(summary).squeeze(-1)

    @torch.no_grad()
    def change_units(self, before: np.ndarray, after: np.ndarray) -> None:
        """Standardise the critic's outputs by other moments, and keep the values as they are."""
        (old_mean, old_std), (mean, std) = mean_and_std(before), mean_and_std(after)
        self.critic[-1].weight.mul_(old_std / std)
        self.critic[-1].bias.mul_(old_std / std).add_((old_mean - mean) / std)
        self.return_moments[:] = after

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Fix the first layers' scales, so that inputs like these have about unit variance."""
        self.critic[0].calibrate(self.summary(observations, masks))

    def prepare(self, game: Game) -> None:
        """Called before the agent is shown a game's observations."""

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        return (shape, num_actions) == (self.architecture.shape, self.architecture.num_actions)

    def require_fit(self, shape: tuple[int, ...], num_actions: int) -> None:
        if not self.fits(shape, num_actions):
            raise UsageError(
                f"this network reads observations of shape {self.architecture.shape} and has "
                f"{self.architecture.num_actions} actions, but here they are {shape} and "
                f"{num_actions}: use the board it was trained on"
            )


def mean_and_std(moments: np.ndarray) -> tuple[float, float]:
    mean, square = moments
    return mean, max(square - mean**2, 1e-4) ** 0.5


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """The log of the softmax over the legal actions."""
    return logits.masked_fill(~masks, ILLEGAL).log_softmax(-1)


def entropies(log_probabilities: Tensor) -> Tensor:
    return -(log_probabilities.softmax(-1) * log_probabilities).sum(-1)
