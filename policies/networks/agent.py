"""What every network is: an actor and a critic."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ...common.errors import UsageError
from ...envs.core.game import Game
from ..actions import BOX
from .architecture import Architecture
from .distributions import Distribution, distribution_for, log_policy
from .layers import StandardisingLinear, mlp
from .recurrence import Recurrence, Sequences

_MOMENTS_DECAY = 0.9  # how much of the returns' mean and mean square one update keeps
_FIRST_MOMENTS = (0.0, 1.0)  # a new agent's, which say nothing of the rewards' size
_FIRST_LOG_STD = -0.5  # of a `Box`'s numbers, where its bounds are -1 and 1


class Agent(nn.Module):
    """Takes observations `[B, ...]`, as floats or as `as_read` leaves them, and bool masks.

    The critic reads a *summary* of an observation, `[B, inputs]`.
    """

    actor: Any
    recurrence: Recurrence | None
    log_std: nn.Parameter | None
    by_rows: ClassVar[bool] = False  # it scores a row of the observation for each action
    by_cells: ClassVar[bool] = False  # it applies its layers at every cell of a board
    is_learning = False  # while the trainer updates it

    def __init__(self, architecture: Architecture, actor: nn.Module) -> None:
        super().__init__()
        self.architecture, self.actor = architecture, actor
        self.critic: Any = mlp(architecture.critic_layers)
        built, self.recurrence, self.log_std = architecture, None, None
        if built.recurrent:
            sizes = built.summary_size, built.recurrent_hidden, built.outputs
            self.recurrence = Recurrence(built.recurrent, *sizes)
        if built.actions and built.actions.kind == BOX:
            self.log_std = nn.Parameter(torch.full((built.outputs,), _FIRST_LOG_STD))
        # The mean and mean square of the returns that the critic's outputs are standardised by.
        self.return_moments = np.array(_FIRST_MOMENTS)

    @property
    def device(self) -> torch.device:
        return self.critic[0].bias.device

    @property
    def is_on_cpu(self) -> bool:
        return next(iter(self.critic)).bias.is_cpu  # quicker than `device`; every step asks

    def policy_parameters(self) -> list[nn.Parameter]:
        """All but the critic's: the actor's, and then any of a memory or of a `Box`'s noise."""
        others = [*(self.recurrence.parameters() if self.recurrence else ()), self.log_std]
        return [*self.actor.parameters(), *(each for each in others if each is not None)]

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

    def policy_and_values(self, batch: Any) -> tuple[Distribution, Tensor]:
        """For a `Minibatch`, in any action space, and with or without memory."""
        outputs, summary, _ = self.step(batch.observations, batch.masks, batch.memory)
        return self.distribution(outputs, batch.masks), self.values(summary)

    def policy(self, batch: Any) -> Distribution:
        """The first half of `policy_and_values`."""
        if self.recurrence:
            return self.policy_and_values(batch)[0]
        return self.distribution(self.logits(batch.observations, batch.masks), batch.masks)

    def distribution(self, outputs: Tensor, masks: Tensor) -> Distribution:
        return distribution_for(self.architecture.actions, outputs, masks, self.log_std)

    def step(
        self, observations: Tensor, masks: Tensor, memory: Sequences | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The actor's outputs, what the critic reads, and any memory's state after each row."""
        outputs, summary = self.logits_and_summary(observations, masks)
        if self.recurrence is None:
            return outputs, summary, None
        if memory is None:  # episodes begin
            memory = Sequences(outputs.new_zeros(masks.shape[0], self.architecture.memory_size))
        features, states = self.recurrence(summary.to(outputs.dtype), memory)
        recalled = states[:, : self.recurrence.width]
        return outputs + self.recurrence.head(recalled), torch.cat([features, recalled], 1), states

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The log of the policy, and the values, of `Discrete` actions and without memory."""
        self.require_plain()
        logits, summary = self.logits_and_summary(observations, masks)
        return log_policy(logits, masks), self.values(summary)

    def log_policy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The first half of `forward`."""
        self.require_plain()
        return log_policy(self.logits(observations, masks), masks)

    def state_values(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The second half of `forward`."""
        if self.recurrence:
            self.require_plain()
        return self.values(self.summary(observations, masks))

    def action_values(self, observations: Tensor, masks: Tensor, actions: Tensor) -> Tensor:
        """The logit of each observation's action, `[B]`, for a learner that makes them Q-values."""
        self.require_plain()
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

    def track_returns(self, returns: np.ndarray) -> None:
        """Follow their moments with the critic's units (PopArt; van Hasselt et al., 2016).

        A negative mean is not subtracted. Positions unlike any seen so far then look better than
        the usual ones, which draws the agent out while every step costs the same.
        """
        old = self.return_moments
        new = np.array([max(returns.mean(), 0), np.square(returns).mean()])
        kept = _MOMENTS_DECAY * (old != _FIRST_MOMENTS).any()
        self.change_units(old, new + kept * (old - new))

    @torch.no_grad()
    def change_units(self, before: np.ndarray, after: np.ndarray) -> None:
        """Standardise the critic's outputs by other moments, and keep the values as they are."""
        (old_mean, old_std), (mean, std) = _mean_and_std(before), _mean_and_std(after)
        self.critic[-1].weight.mul_(old_std / std)
        self.critic[-1].bias.mul_(old_std / std).add_((old_mean - mean) / std)
        self.return_moments[:] = after

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Fix the first layers' scales, so that inputs like these have about unit variance."""
        for layer, rows in self._first_layers(observations, masks):
            layer.calibrate(rows)

    @torch.no_grad()
    def track_inputs(self, observations: Tensor, masks: Tensor, weight: float) -> None:
        """Move the first layers' scales toward those of these inputs, by that fraction."""
        for layer, rows in self._first_layers(observations, masks):
            if type(layer) is StandardisingLinear:
                layer.track(rows, weight)

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Those that read the observation itself, each with its inputs: here, the summary's."""
        reader = self.recurrence.first if self.recurrence else self.critic[0]
        yield reader, self.summary(observations, masks)

    def require_plain(self) -> None:
        """Refuse to give a probability for each action of one observation, where there is none."""
        built = self.architecture
        if built.recurrent or built.actions:
            has = f"{built.actions.kind} actions" if built.actions else "memory"
            raise UsageError(
                f"this agent has {has}, so it has no score for each action of one observation; "
                "a learner must use agent.policy_and_values(batch)"
            )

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
    return mean, max(square - mean**2, 1e-4 * min(square, 1), 1e-24) ** 0.5
