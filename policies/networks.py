"""Networks, chosen from the observation, and the policy that plays by one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..envs.chance import make_rngs
from ..envs.errors import UsageError
from ..envs.game import Game
from .choice import best_actions, sample_actions
from .policy import OBSERVATION, Policy, Turn

MAX_WEIGHTS = 200_000_000
_CRITIC_WIDTH = 64
_SPREAD_FLOOR = 0.5  # of the median input's


@dataclass(frozen=True)
class Architecture:
    """Enough to build an `Agent` again.

    `kind` is `"mlp"` (the whole observation to one logit an action), `"scorer"` (one small network
    applied to each action's row of features) or `"custom"` (the user's own module).
    """

    kind: str
    shape: tuple[int, ...]
    num_actions: int
    hidden: int
    layers: int


class StandardisingLinear(nn.Linear):
    """A linear layer on `(x - shift) / scale`, folded into the weights since `x` is far larger."""

    shift: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("shift", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def calibrate(self, samples: Tensor, spread: Tensor | None = None) -> None:
        spread = samples.std(dim=0, correction=0) if spread is None else spread
        self.shift.copy_(samples.mean(dim=0))
        # An input that hardly varied so far would be blown up once it does.
        floor = spread[spread > 0].median().nan_to_num(1.0) * _SPREAD_FLOOR
        self.scale.copy_(spread.clamp(min=floor))

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight / self.scale
        return nn.functional.linear(input, weight, self.bias - weight @ self.shift)


def perceptron(inputs: int, hidden: int, layers: int, outputs: int) -> nn.Sequential:
    """`layers` hidden layers of ReLUs. The output starts at zero, which is a uniform policy."""
    if inputs * hidden * (layers > 0) + hidden * hidden * (layers - 1) > MAX_WEIGHTS:
        raise UsageError(f"the network would have more than {MAX_WEIGHTS:,} weights")
    widths = [hidden] * layers + [outputs]
    modules: list[Any] = [StandardisingLinear(inputs, widths[0])]
    for width in widths[1:]:
        modules += [nn.ReLU(), nn.Linear(hidden, width)]
    nn.init.zeros_(modules[-1].weight)
    nn.init.zeros_(modules[-1].bias)
    return nn.Sequential(*modules)


class Agent(nn.Module):
    """An actor and a critic that share no weights. Both take float observations and bool masks."""

    def __init__(self, architecture: Architecture, actor: nn.Module | None = None) -> None:
        super().__init__()
        self.architecture = architecture
        hidden, layers = architecture.hidden, architecture.layers
        self._by_rows = architecture.kind == "scorer"
        inputs = architecture.shape[-1] if self._by_rows else math.prod(architecture.shape)
        if architecture.kind != "custom":
            actor = perceptron(
                inputs, hidden, layers, 1 if self._by_rows else architecture.num_actions
            )
        elif actor is None:
            raise UsageError("this run trained your own network: pass one like it as network=")
        self.actor = actor
        self.critic = perceptron(inputs, _CRITIC_WIDTH, 2, 1)

    def logits(self, observations: Tensor) -> Tensor:
        """`[B, ...] -> [B, actions]`, unmasked."""
        if self._by_rows:
            return self.actor(observations).squeeze(-1)
        is_custom = self.architecture.kind == "custom"
        logits = self.actor(observations if is_custom else observations.flatten(1))
        expected = (len(observations), self.architecture.num_actions)
        if getattr(logits, "shape", None) != expected:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise UsageError(f"the network must give logits of shape {expected}, not {found}")
        return logits

    def log_probabilities(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The masked softmax. Illegal actions get a finite floor, so that 0 * log 0 is 0."""
        return self.logits(observations).masked_fill(~masks, -1e9).log_softmax(-1)

    def critic_inputs(self, observations: Tensor, masks: Tensor) -> Tensor:
        """`[B, ...] -> [B, inputs]`: the observation, or the mean of its legal actions' rows."""
        if not self._by_rows:
            return observations.flatten(1)
        return observations.sum(1) / masks.sum(-1, keepdim=True).clamp(min=1)

    def values(self, critic_inputs: Tensor) -> Tensor:
        return self.critic(critic_inputs).squeeze(-1)

    @torch.no_grad()
    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        """Fix the first layers' scales, so that inputs like these have about unit spread."""
        own: Any = self
        means = self.critic_inputs(observations, masks)
        own.critic[0].calibrate(means)
        if self._by_rows:  # only differences between one position's actions matter
            spread = (observations - means.unsqueeze(1))[masks].std(dim=0, correction=0)
            own.actor[0].calibrate(observations[masks], spread)
        elif self.architecture.kind != "custom":
            own.actor[0].calibrate(means)


class NetworkPolicy(Policy):
    """Plays an agent's most likely legal action or, with `greedy=False`, draws from its softmax."""

    def __init__(self, agent: Agent, greedy: bool = True) -> None:
        self.agent, self.greedy = agent, greedy
        self._device = next(agent.critic.parameters()).device

    def prepare(self, game: Game | None) -> None:
        if game is not None and self.trained_on not in (None, game.name):
            raise UsageError(f"this policy was trained on {self.trained_on}, not {game.name}")
        if game is not None and self.reads != OBSERVATION:  # shows a misfit, and compiles
            states, first = game.new_state().batch, np.zeros(1, np.int64)
            self.act(Turn(states.observe(self.reads), states.masks(), first, make_rngs([0])))

    def act(self, turn: Turn) -> np.ndarray:
        observations = np.asarray(turn.inputs)
        self._check_fit(observations.shape[1:], turn.masks.shape[1])
        with torch.inference_mode():
            inputs = torch.as_tensor(observations, dtype=torch.float32, device=self._device)
            logits = self.agent.logits(inputs).float().contiguous().cpu().numpy()
        if self.greedy:
            return best_actions(logits, turn.masks)
        return sample_actions(logits, turn.masks, turn.rngs)

    def _check_fit(self, shape: tuple[int, ...], num_actions: int) -> None:
        trained = self.agent.architecture
        if trained.kind == "scorer" and shape == (num_actions, trained.shape[-1]):
            return
        if (shape, num_actions) != (trained.shape, trained.num_actions):
            raise UsageError(
                f"this network reads observations of shape {trained.shape} and has "
                f"{trained.num_actions} actions, but here they are {shape} and {num_actions}: "
                "use the board it was trained on"
            )
