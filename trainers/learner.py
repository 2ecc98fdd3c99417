"""What learners share: an agent, its optimiser, and their place in a checkpoint."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..envs.errors import UsageError
from ..policies.networks import Agent, NetworkPolicy
from .checkpoints import under
from .drivers import Envs
from .rollouts import Rollout
from .settings import Settings

FINAL_RATE = 0.1
_CHUNK_VALUES = 2**20  # observation values in one pass, so that memory does not grow with a batch


class Learner:
    """A subclass says what to `collect` and how to `update`."""

    def __init__(self, agent: Agent, settings: Settings, critic_rate: float) -> None:
        self.agent, self.settings = agent, settings
        self.device = next(agent.critic.parameters()).device
        self.policy = NetworkPolicy(agent, greedy=False)
        self.optimisers = {
            "actor": torch.optim.Adam(agent.actor.parameters(), settings.learning_rate),
            "critic": torch.optim.Adam(agent.critic.parameters(), critic_rate),
        }
        self.memory: dict[str, np.ndarray] = {}  # whatever else must outlast an update

    def collect(self, envs: Envs, seeds: list[int]) -> Rollout:
        raise NotImplementedError

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Learn from a rollout; returns the figures to log."""
        raise NotImplementedError

    def decay_rate(self, share_done: float) -> float:
        rate = self.settings.learning_rate * (1 - (1 - FINAL_RATE) * share_done)
        self.optimisers["actor"].param_groups[0]["lr"] = rate
        return rate

    def step(self, part: str) -> Tensor:
        """Apply and clear the gradients of `"actor"` or `"critic"`; returns their norm."""
        optimiser = self.optimisers[part]
        norm = nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], float("inf"))
        optimiser.step()
        optimiser.zero_grad()
        return norm

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def chunks(self, rollout: Rollout) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """The valid steps, some at a time: their rows, observations and masks."""
        observations, masks = rollout.flat_observations, rollout.flat_masks
        size = max(1, _CHUNK_VALUES // observations[0].size)
        for first in range(0, len(masks), size):
            rows = slice(first, first + size)
            yield rows, self.tensor(observations[rows]), self.tensor(masks[rows], torch.bool)

    def tensors(self) -> dict[str, Tensor]:
        tensors = {f"agent.{name}": value for name, value in self.agent.state_dict().items()}
        tensors |= {f"memory.{name}": torch.tensor(value) for name, value in self.memory.items()}
        for part, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"adam.{part}.{index}.{name}": value for name, value in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        load_weights(self.agent, tensors)
        self.memory = {name: value.numpy() for name, value in under("memory.", tensors).items()}
        for part, optimiser in self.optimisers.items():
            state: dict[int, dict[str, Any]] = {}
            for key, value in under(f"adam.{part}.", tensors).items():
                index, _, name = key.partition(".")
                state.setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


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
