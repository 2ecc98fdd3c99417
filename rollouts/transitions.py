"""The on-policy buffer: a rollout's valid steps as tensors, each moved to the device once."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..policies.networks.agent import Agent
from ..policies.networks.policy import bytes_of_pass
from .rollout import Rollout

_CHUNK_VALUES = 2**20  # observation values in one pass, so that memory does not grow with a batch
_GPU_FRACTION = 1 / 16  # of its memory in one pass: estimates are rough, and runs may share it


class Inputs:
    """Observations and masks for an agent. They stay compact until some rows are asked for."""

    def __init__(self, space: Any, observations: Any, masks: np.ndarray, agent: Agent) -> None:
        arrays = agent.architecture.inputs(space, observations), masks.view(bool)
        self._compact, self.masks = (torch.as_tensor(each, device=agent.device) for each in arrays)
        self.chunk_size = chunk_size(agent)

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def observations(self) -> Tensor:
        return self._compact.float()

    def inputs(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self._compact.index_select(0, rows).float(), self.masks.index_select(0, rows)

    def chunks(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some steps at a time: their rows, observations and masks."""
        for first in range(0, len(self), self.chunk_size):
            rows = slice(first, first + self.chunk_size)
            yield rows, self._compact[rows].float(), self.masks[rows]


class Transitions(Inputs):
    """Tensors `[steps, ...]`, in the order of `array[rollout.valid]`."""

    def __init__(self, rollout: Rollout, space: Any, agent: Agent) -> None:
        super().__init__(space, rollout.flat_observations, rollout.flat_masks, agent)
        self._rollout, self._space, self._agent = rollout, space, agent
        self.actions = self.flat(rollout.actions, torch.int64)

    @cached_property
    def rewards(self) -> Tensor:
        return self.flat(self._rollout.rewards)

    @cached_property
    def next(self) -> Inputs:
        """Where each step led."""
        arrays = self._rollout.flat_next_observations, self._rollout.flat_next_masks
        return Inputs(self._space, *arrays, self._agent)

    @cached_property
    def next_signs(self) -> Tensor:
        """For the next value: 0 after a termination, -1 if the other player is to move, else 1."""
        played = self._rollout
        return self.flat(
            np.where(played.next_players == played.players, 1, -1) * ~played.terminated
        )

    @cached_property
    def bootstrap(self) -> Inputs:
        """`next`, only at the steps that the rollout marks as `cut`."""
        arrays = self._rollout.bootstrap_observations, self._rollout.bootstrap_masks
        return Inputs(self._space, *arrays, self._agent)

    def flat(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        """Any array `[time, env, ...]`, in the same order."""
        return torch.as_tensor(array[self._rollout.valid], dtype=dtype, device=self.masks.device)


def chunk_size(agent: Agent) -> int:
    """The observations in one pass: on a GPU, as many as its memory holds."""
    shape = agent.architecture.shape
    if agent.device.type != "cuda":
        return max(1, _CHUNK_VALUES // math.prod(shape))
    room = torch.cuda.get_device_properties(agent.device).total_memory * _GPU_FRACTION
    return max(1, int(room / bytes_of_pass(agent, shape, learning=True)))
