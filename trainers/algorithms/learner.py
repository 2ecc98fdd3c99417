"""What learners share: an agent, its optimisers, and their place in a checkpoint."""

import math
from collections.abc import Iterator
from typing import ClassVar, Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ...common.errors import UsageError
from ...envs.core.game import Game
from ...policies.networks.agent import Agent
from ...policies.networks.checkpoint import checked, under
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Policy
from ...rollouts.drivers import Envs
from ...rollouts.loop import Episode
from ...rollouts.rollout import Rollout
from .adam import Adam
from .settings import Settings

FINAL_RATE = 0.1
_CHUNK_VALUES = 2**20  # observation values in one pass, so that memory does not grow with a batch


class Experience(Protocol):
    steps: int
    episodes: list[Episode]


Shapes = dict[str, tuple[int | None, ...]]
Played = TypeVar("Played", bound=Experience)


class Learner(Generic[Played]):
    """A subclass says what to `collect` and how to `update`."""

    keeps_games: ClassVar[bool] = False  # whether games go on from one update to the next
    memory_shapes: ClassVar[Shapes] = {}  # of what `update` may add to `memory`, and a resume reads

    def __init__(
        self, agent: Agent, settings: Settings, critic_rate: float, max_norm: float = math.inf
    ) -> None:
        self.agent, self.settings, self.device = agent, settings, agent.device
        self.policy: Policy = NetworkPolicy(agent, greedy=False)
        self.is_self_play, self._max_norm = False, max_norm
        self.optimisers = {
            "actor": Adam(agent.actor, settings.learning_rate),
            "critic": Adam(agent.critic, critic_rate),
        }
        self.memory: dict[str, np.ndarray] = {}  # whatever else must outlast an update

    def meet(self, game: Game | None, observation: str, is_self_play: bool) -> None:
        """Called before training, with `None` for an outside env. Refuse a task here."""
        self.is_self_play = is_self_play

    def collect(self, envs: Envs, seeds: list[int] | None) -> Played:
        """Play new games under `seeds`, or go on with those under way."""
        raise NotImplementedError

    def update(self, experience: Played, /) -> dict[str, float]:
        """Learn from what was played; returns the figures to log."""
        raise NotImplementedError

    def rate_share(self, share_done: float) -> float:
        return 1 - (1 - FINAL_RATE) * share_done

    def anneal(self, share_done: float) -> dict[str, float]:
        """Lower whatever falls as the run goes on; returns the figures to log."""
        rate = self.settings.learning_rate * self.rate_share(share_done)
        self.optimisers["actor"].rate = rate
        return {"train/learning_rate": rate}

    def step(self, part: str) -> Tensor:
        """Apply and clear the gradients of `"actor"` or `"critic"`; returns their norm."""
        optimiser = self.optimisers[part]
        norm = nn.utils.clip_grad_norm_(
            optimiser.parameters, self._max_norm, foreach=self.device.type == "cpu" or None
        )
        optimiser.step()
        return norm

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def inputs(self, rollout: Rollout, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The observations and masks of some of the valid steps."""
        observations = rollout.flat_observations.take(rows.numpy(), axis=0)
        masks = rollout.flat_masks.take(rows.numpy(), axis=0)
        return self.tensor(observations), self.tensor(masks, torch.bool)

    def chunk_size(self, observations: np.ndarray) -> int:
        return max(1, _CHUNK_VALUES // math.prod(observations.shape[1:]))

    def chunks(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some steps at a time: their rows, observations and masks."""
        size = self.chunk_size(observations)
        for first in range(0, len(masks), size):
            rows = slice(first, first + size)
            yield rows, self.tensor(observations[rows]), self.tensor(masks[rows], torch.bool)

    def tensors(self) -> dict[str, Tensor]:
        tensors = {f"agent.{name}": value for name, value in self.agent.state_dict().items()}
        tensors |= {f"memory.{name}": torch.tensor(value) for name, value in self.memory.items()}
        for part, optimiser in self.optimisers.items():
            tensors |= {f"adam.{part}.{name}": value for name, value in optimiser.tensors().items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        load_weights(self.agent, tensors)
        shapes: Shapes = {name: array.shape for name, array in self.memory.items()}
        shapes |= {n: shape for n, shape in self.memory_shapes.items() if f"memory.{n}" in tensors}
        for name, shape in shapes.items():
            saved = checked(tensors, f"memory.{name}", shape, torch.float32, torch.float64)
            self.memory[name] = saved.numpy()
        for part, optimiser in self.optimisers.items():
            optimiser.restore(tensors, f"adam.{part}.")


def load_weights(agent: Agent, tensors: dict[str, Tensor]) -> None:
    try:
        agent.load_state_dict(under("agent.", tensors))
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise UsageError(f"the checkpoint does not fit the network: {reason}") from None


def choose_device(name: str) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    if not available.get(name, True):
        raise UsageError(f"device {name} is not available to this build of torch; use cpu")
    return torch.device(name)
