"""What is learned from, as tensors. Each array is moved to the device once."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....policies.networks.agent import Agent
from ....policies.networks.policy import bytes_of_pass
from ....rollouts.rollout import Rollout

_CHUNK_VALUES = 2**20  # observation values in one pass, so that memory does not grow with a batch
_CHUNK_BYTES = 2**25
_GPU_FRACTION = 1 / 16  # of its memory in one pass: estimates are rough, and runs may share it


class Minibatch(SimpleNamespace):
    """Some rows of `Samples`: the `observations`, bool `masks`, and each column by its name.

    The observations are floats, unless the agent is quicker on whole numbers. For a network of
    your own, `agent.as_floats` converts those.
    """


class Samples:
    """Positions for an agent to read, with any named columns, such as their actions or targets.

    The observations are an env's own, from this `space`; or with none, arrays as the agent reads
    them. They stay compact until some rows are asked for.
    """

    def __init__(
        self, agent: Agent, observations: Any, masks: np.ndarray, space: Any = None, **columns: Any
    ) -> None:
        arrays = agent.architecture.inputs(space, observations), masks.view(bool)
        self._compact, self.masks = (torch.as_tensor(each, device=agent.device) for each in arrays)
        self.columns: dict[str, Tensor] = {}
        self._agent, self.chunk_size = agent, chunk_size(agent)
        self.add(**columns)

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def observations(self) -> Tensor:
        """All of them at once, as floats."""
        return self._agent.as_floats(self._compact)

    def add(self, **columns: Any) -> None:
        """Arrays or tensors `[rows, ...]`. Floats become float32, and whole numbers int64."""
        for name, column in columns.items():
            tensor = torch.as_tensor(column)
            if len(tensor) != len(self):
                raise ValueError(
                    f"{name} has {len(tensor)} rows, but there are {len(self)} samples"
                )
            whole = torch.bool if tensor.dtype == torch.bool else torch.int64
            dtype = torch.float32 if tensor.is_floating_point() else whole
            self.columns[name] = tensor.to(dtype).to(self.masks.device)

    def inputs(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The float observations and the masks of these rows."""
        observations = self._agent.as_floats(self._compact.index_select(0, rows))
        return observations, self.masks.index_select(0, rows)

    def take(self, rows: Tensor) -> Minibatch:
        """These rows, with every column."""
        return self._minibatch(lambda tensor: tensor.index_select(0, rows))

    def chunks(self) -> Iterator[Minibatch]:
        """All the rows in order, as many at a time as fit in one pass of the network."""
        for first in range(0, len(self), self.chunk_size):
            yield self._minibatch(itemgetter(slice(first, first + self.chunk_size)))

    def _minibatch(self, pick: Callable[[Tensor], Tensor]) -> Minibatch:
        columns = {name: pick(column) for name, column in self.columns.items()}
        observations = self._agent.as_read(pick(self._compact))
        return Minibatch(observations=observations, masks=pick(self.masks), **columns)

    @torch.no_grad()
    def predict(self, network: Callable[[Tensor, Tensor], Any]) -> Any:
        """What `network(observations, masks)` gives for all the rows: a tensor, or a tuple."""
        parts = [network(chunk.observations, chunk.masks) for chunk in self.chunks()]
        if parts and isinstance(parts[0], tuple):
            return tuple(map(torch.cat, zip(*parts, strict=True)))
        return torch.cat(parts) if parts else torch.zeros(0, device=self.masks.device)


class Transitions(Samples):
    """A rollout's valid steps, in the order of `array[rollout.valid]`, with their `actions`."""

    def __init__(self, agent: Agent, rollout: Rollout, space: Any) -> None:
        arrays = rollout.flat_observations, rollout.flat_masks
        super().__init__(agent, *arrays, space, actions=rollout.actions[rollout.valid])
        self._rollout, self._space = rollout, space
        self.actions = self.columns["actions"]

    @cached_property
    def rewards(self) -> Tensor:
        return self.flat(self._rollout.rewards)

    @cached_property
    def next(self) -> Samples:
        """Where each step led."""
        arrays = self._rollout.flat_next_observations, self._rollout.flat_next_masks
        return Samples(self._agent, *arrays, self._space)

    @cached_property
    def next_signs(self) -> Tensor:
        """For the next value: 0 after a termination, -1 if the other player is to move, else 1."""
        played = self._rollout
        return self.flat(
            np.where(played.next_players == played.players, 1, -1) * ~played.terminated
        )

    @cached_property
    def bootstrap(self) -> Samples:
        """`next`, only at the steps that the rollout marks as `cut`."""
        arrays = self._rollout.bootstrap_observations, self._rollout.bootstrap_masks
        return Samples(self._agent, *arrays, self._space)

    def flat(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        """Any array `[time, env, ...]`, in the same order."""
        return torch.as_tensor(array[self._rollout.valid], dtype=dtype, device=self.masks.device)


def chunk_size(agent: Agent) -> int:
    """The observations in one pass: on a GPU, as many as its memory holds."""
    shape = agent.architecture.shape
    if agent.is_on_cpu and agent.architecture.reads_compact:  # each pass makes a table's gradient
        return max(1, _CHUNK_BYTES // bytes_of_pass(agent, shape, learning=True))
    if agent.device.type != "cuda":
        return max(1, _CHUNK_VALUES // math.prod(shape))
    room = torch.cuda.get_device_properties(agent.device).total_memory * _GPU_FRACTION
    return max(1, int(room / bytes_of_pass(agent, shape, learning=True)))
