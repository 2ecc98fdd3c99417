"""The networks: an actor and a critic, in a shape that suits the observation."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ...common.errors import UsageError, unknown
from ...envs.core.game import Game
from .layers import ConvStack, mlp, zeroed

_ILLEGAL = -1e9  # a logit; finite, so that 0 * log 0 is 0
_HEAD_CHANNELS = 4  # of a CNN whose actions are not cells


@dataclass(frozen=True)
class Architecture:
    """Enough to build an `Agent` again."""

    kind: str  # a key of AGENTS
    shape: tuple[int, ...]
    num_actions: int
    hidden: int
    layers: int
    critic_hidden: int = 64
    follows_policy: bool = False  # a scorer's critic weighs the rows by the policy, not equally
    per_cell: int = 0  # a CNN's actions for each cell; 0 if its actions are not cells


class Agent(nn.Module):
    """Takes float observations `[B, ...]` and bool masks `[B, actions]`.

    The critic reads a *summary* of an observation, `[B, inputs]`.
    """

    actor: Any

    def __init__(self, architecture: Architecture, actor: nn.Module, summary_size: int) -> None:
        super().__init__()
        self.architecture, self.actor = architecture, actor
        self.critic: Any = mlp(summary_size, architecture.critic_hidden, 2, 1)

    @property
    def device(self) -> torch.device:
        return self.critic[0].weight.device

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        """`[B, actions]`; those of illegal actions mean nothing."""
        raise NotImplementedError

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        return observations.flatten(1)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(observations, masks), self.summary(observations, masks)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The log of the policy, and the values."""
        logits, summary = self.logits_and_summary(observations, masks)
        return log_policy(logits, masks), self.values(summary)

    def values(self, summary: Tensor) -> Tensor:
        return self.critic(summary).squeeze(-1)

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Fix the first layers' scales, so that inputs like these have about unit spread."""
        self.critic[0].calibrate(self.summary(observations, masks))

    def meet(self, game: Game) -> None:
        """Called before the agent is shown a game's observations."""

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        return (shape, num_actions) == (self.architecture.shape, self.architecture.num_actions)


class Mlp(Agent):
    """The whole observation to one logit an action."""

    def __init__(self, architecture: Architecture) -> None:
        inputs, sizes = math.prod(architecture.shape), (architecture.hidden, architecture.layers)
        super().__init__(architecture, mlp(inputs, *sizes, architecture.num_actions), inputs)

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.actor(observations.flatten(1))

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        super().calibrate(observations, masks)
        self.actor[0].calibrate(observations.flatten(1))


class Custom(Agent):
    """The user's own module, from observations to logits."""

    def __init__(self, architecture: Architecture, actor: nn.Module) -> None:
        super().__init__(architecture, actor, math.prod(architecture.shape))

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits = self.actor(observations)
        if getattr(logits, "shape", None) != masks.shape:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UsageError(
                f"the network must give logits of shape {tuple(masks.shape)}, not {found}"
            )
        return logits


class Scorer(Agent):
    """One small network applied to each action's row of features."""

    def __init__(self, architecture: Architecture) -> None:
        inputs = architecture.shape[-1]
        actor = mlp(inputs, architecture.hidden, architecture.layers, 1)
        super().__init__(architecture, actor, inputs)

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        if self.architecture.layers == 0:  # cheaper than picking out the legal rows
            return self.actor(observations).squeeze(-1)
        legal, rows = _legal_rows(observations, masks)
        return _among_zeros(self.actor(rows).squeeze(-1), legal, masks)

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        if self.architecture.follows_policy:
            return self.logits_and_summary(observations, masks)[1]
        return observations.sum(1) / masks.sum(-1, keepdim=True).clamp(min=1)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        if not self.architecture.follows_policy:
            return super().logits_and_summary(observations, masks)
        logits = self.logits(observations, masks)
        return logits, _expected_row(logits, masks, observations)

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        means = self.summary(observations, masks)
        self.critic[0].calibrate(means)
        # To a linear scorer, only differences between one position's actions matter.
        spread = (observations - means.unsqueeze(1))[masks].std(dim=0, correction=0)
        spread = torch.where(spread > 1e-5, spread, observations[masks].std(dim=0, correction=0))
        self.actor[0].calibrate(observations[masks], spread)

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        return shape == (num_actions, self.architecture.shape[-1])


class _Convolutional(Agent):
    """The critic reads the actor's own features, which are most of the work."""

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.logits_and_summary(observations, masks)[0]

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.logits_and_summary(observations, masks)[1]

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Planes are scaled already."""


class Cnn(_Convolutional):
    """Convolutions over the board. Where actions are cells, it plays any size of board."""

    def __init__(self, architecture: Architecture) -> None:
        (planes, height, width), channels = architecture.shape, architecture.hidden
        parts: dict[str, nn.Module] = {"tower": ConvStack(planes, channels, architecture.layers)}
        if architecture.per_cell:
            parts["cells"] = zeroed(nn.Linear(channels, architecture.per_cell))
        else:
            parts["cells"] = nn.Linear(channels, _HEAD_CHANNELS)
            parts["head"] = mlp(_HEAD_CHANNELS * height * width, 0, 0, architecture.num_actions)
        super().__init__(architecture, nn.ModuleDict(parts), 2 * channels)
        self._outputs: dict[tuple[int, ...], Tensor] = {}  # by height, width and actions

    def meet(self, game: Game) -> None:
        if self.architecture.per_cell:
            _, height, width = game.layout("board")[1]
            places = game.action_places()
            if len(places) and places[:, 2].max() < self.architecture.per_cell:
                cells = places[:, 0] * width + places[:, 1]
                outputs = torch.tensor(cells * self.architecture.per_cell + places[:, 2])
                self._outputs[height, width, game.num_actions] = outputs

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        features = self.actor.tower(observations).permute(0, 2, 3, 1).flatten(1, 2)
        summary = torch.cat([features.mean(1), features.amax(1)], 1)
        outputs = self.actor.cells(features).flatten(1)
        if not self.architecture.per_cell:
            return self.actor.head(outputs), summary
        order = self._outputs[*observations.shape[2:], masks.shape[1]]
        return outputs[:, order.to(outputs.device)], summary

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        if not self.architecture.per_cell:
            return super().fits(shape, num_actions)
        return shape[0] == self.architecture.shape[0] and (*shape[1:], num_actions) in self._outputs


class BoardScorer(_Convolutional):
    """Convolutions over the board that each action would leave, summed to one score."""

    def __init__(self, architecture: Architecture) -> None:
        channels = architecture.hidden
        tower = ConvStack(architecture.shape[1], channels, architecture.layers, upright=True)
        parts = {"tower": tower, "head": zeroed(nn.Linear(channels, 1))}
        super().__init__(architecture, nn.ModuleDict(parts), channels)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        legal, boards = _legal_rows(observations, masks)
        totals = self.actor.tower(boards).permute(0, 2, 3, 1).sum((1, 2))
        rows = _among_zeros(totals, legal, masks)
        logits = self.actor.head(rows).squeeze(-1)
        return logits, _expected_row(logits, masks, rows) / math.prod(boards.shape[2:]) ** 0.5

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        return len(shape) == 4 and shape[:2] == (num_actions, self.architecture.shape[1])


AGENTS: dict[str, Any] = {
    "mlp": Mlp,
    "scorer": Scorer,
    "cnn": Cnn,
    "board_scorer": BoardScorer,
    "custom": Custom,
}


def make_agent(architecture: Architecture, module: nn.Module | None = None) -> Agent:
    if architecture.kind not in AGENTS:
        raise unknown("kind of network", architecture.kind, AGENTS)
    if architecture.kind != "custom":
        return AGENTS[architecture.kind](architecture)
    if module is None:
        raise UsageError("this run trained your own network: pass one like it as network=")
    return Custom(architecture, module)


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """The log of the softmax over the legal actions."""
    return logits.masked_fill(~masks, _ILLEGAL).log_softmax(-1)


def entropies(log_probabilities: Tensor) -> Tensor:
    return -(log_probabilities.softmax(-1) * log_probabilities).sum(-1)


def _legal_rows(observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Where the legal actions are in the flattened masks, and their rows."""
    legal = masks.flatten().nonzero().squeeze(1)
    return legal, observations.flatten(0, 1).index_select(0, legal)


def _among_zeros(rows: Tensor, legal: Tensor, masks: Tensor) -> Tensor:
    """Undo `_legal_rows`."""
    spread = rows.new_zeros((masks.numel(), *rows.shape[1:])).index_copy(0, legal, rows)
    return spread.unflatten(0, masks.shape)


def _expected_row(logits: Tensor, masks: Tensor, rows: Tensor) -> Tensor:
    """The mean of `[B, actions, features]` under the policy, which it passes no gradient to."""
    chances = logits.detach().masked_fill(~masks, _ILLEGAL).softmax(-1)
    return torch.bmm(chances.unsqueeze(1), rows).squeeze(1)
