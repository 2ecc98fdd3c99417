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

from ....common.errors import UsageError
from ....policies.networks.agent import Agent
from ....policies.networks.footprint import bytes_of_pass
from ....policies.networks.recurrence import Sequences
from ....rollouts.rollout import Rollout
from .returns import episode_numbers

_CHUNK_VALUES = 2**20  # observation values in one pass, so that memory does not grow with a batch
_CHUNK_BYTES = 2**25
_GPU_FRACTION = 1 / 16  # of its memory in one pass: estimates are rough, and runs may share it


class Minibatch(SimpleNamespace):
    """Some rows of `Samples`: the `observations`, bool `masks`, and each column by its name.

    The observations are floats, unless the agent is quicker on whole numbers. For a network of
    your own, `agent.as_floats` converts those.
    """

    memory: Sequences | None = None  # for an agent that has one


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

    def shuffled(self) -> Tensor:
        """All the rows, in a random order."""
        return torch.randperm(len(self), device=self.masks.device)

    def chunks(self) -> Iterator[Minibatch]:
        """All the rows in order, as many at a time as fit in one pass of the network."""
        for first in range(0, len(self), self.chunk_size):
            yield self._minibatch(itemgetter(slice(first, first + self.chunk_size)))

    def _minibatch(self, pick: Callable[[Tensor], Tensor]) -> Minibatch:
        columns = {name: pick(column) for name, column in self.columns.items()}
        observations = self._agent.as_read(pick(self._compact))
        batch = Minibatch(observations=observations, masks=pick(self.masks), **columns)
        if self._agent.recurrence:
            if "memory" not in columns:
                raise UsageError("an agent with memory needs the column memory of its samples")
            batch.memory = Sequences(columns["memory"])
        return batch

    def predict(self, network: Callable[[Tensor, Tensor], Any]) -> Any:
        """What `network(observations, masks)` gives for all the rows: a tensor, or a tuple."""
        return self.map(lambda batch: network(batch.observations, batch.masks))

    @torch.no_grad()
    def map(self, function: Callable[[Minibatch], Any]) -> Any:
        """The same, for a function of a `Minibatch`."""
        parts = list(map(function, self.chunks()))
        if parts and isinstance(parts[0], tuple):
            return tuple(map(torch.cat, zip(*parts, strict=True)))
        return torch.cat(parts) if parts else torch.zeros(0, device=self.masks.device)


class Transitions(Samples):
    """A rollout's valid steps, in the order of `array[rollout.valid]`, with their `actions`.

    For an agent with memory, steps that follow one another in an episode form sequences of up to
    `sequence_steps`. These are shuffled whole, and the gradient flows back through each.
    """

    def __init__(
        self, agent: Agent, rollout: Rollout, space: Any, sequence_steps: int = 2**62
    ) -> None:
        arrays = rollout.flat_observations, rollout.flat_masks
        super().__init__(agent, *arrays, space, actions=rollout.actions[rollout.valid])
        self._rollout, self._space = rollout, space
        self.actions = self.columns["actions"]
        self.add(**self._memory("memory", rollout.valid))
        self._sequences = sequence_numbers(rollout, sequence_steps) if agent.recurrence else None

    def shuffled(self) -> Tensor:
        if self._sequences is None:
            return super().shuffled()
        places = torch.randperm(int(self._sequences.max()) + 1).numpy()[self._sequences]
        return torch.as_tensor(places.argsort(kind="stable"), device=self.masks.device)

    def take(self, rows: Tensor) -> Minibatch:
        batch = super().take(rows)
        if self._sequences is not None and batch.memory is not None:
            own = rows.cpu().numpy()
            sequences, times = self._sequences[own], self._times[own]
            begins = np.append(True, (np.diff(sequences) != 0) | (np.diff(times) != 1))
            batch.memory = Sequences.of(batch.memory.first_states, begins)
        return batch

    @cached_property
    def _times(self) -> np.ndarray:
        return self._rollout.valid.nonzero()[0]

    def _memory(self, name: str, steps: np.ndarray) -> dict[str, np.ndarray]:
        """As a column, if the agent has one."""
        if not self._agent.recurrence:
            return {}
        if name not in self._rollout.extras:
            raise UsageError("an agent with memory learns only from its own NetworkPolicy's play")
        return {"memory": self._rollout.extras[name][steps]}

    @cached_property
    def rewards(self) -> Tensor:
        return self.flat(self._rollout.rewards)

    @cached_property
    def next(self) -> Samples:
        """Where each step led."""
        arrays = self._rollout.flat_next_observations, self._rollout.flat_next_masks
        memory = self._memory("next_memory", self._rollout.valid)
        return Samples(self._agent, *arrays, self._space, **memory)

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
        memory = self._memory("next_memory", self._rollout.cut)
        return Samples(self._agent, *arrays, self._space, **memory)

    def flat(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        """Any array `[time, env, ...]`, in the same order."""
        return torch.as_tensor(array[self._rollout.valid], dtype=dtype, device=self.masks.device)


def sequence_numbers(rollout: Rollout, longest: int) -> np.ndarray:
    """Which sequence each valid step belongs to. A new one begins with each episode."""
    done, times = rollout.terminated | rollout.truncated, np.indices(rollout.valid.shape)[0]
    begins = np.roll(done | ~rollout.valid, 1, axis=0) | (times == 0)
    ages = times - np.maximum.accumulate(times * begins)
    return episode_numbers(np.roll(ages % longest == 0, -1, axis=0), rollout.valid)


def chunk_size(agent: Agent) -> int:
    """The observations in one pass: on a GPU, as many as its memory holds."""
    shape = agent.architecture.shape
    if agent.is_on_cpu and agent.architecture.reads_compact:  # each pass makes a table's gradient
        return max(1, _CHUNK_BYTES // bytes_of_pass(agent, shape, learning=True))
    if agent.device.type != "cuda":
        return max(1, _CHUNK_VALUES // math.prod(shape))
    room = torch.cuda.get_device_properties(agent.device).total_memory * _GPU_FRACTION
    return max(1, int(room / bytes_of_pass(agent, shape, learning=True)))
