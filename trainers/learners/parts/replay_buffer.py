"""The replay buffer: the latest rows of any named arrays, kept on the host and drawn uniformly."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ....common.errors import UsageError
from ....common.limits import require_memory
from ....policies.runs.checkpoint import MAX_BYTES, checked

Arrays = Mapping[str, np.ndarray]  # each `[rows, ...]`

_DRAWABLE, _ADDED = "drawable", "added"
_COPIES = 4  # itself, and those made while a checkpoint is written


class ReplayBuffer:
    """A ring of `capacity` rows, of the shapes and types in `example`. A bool takes one bit.

    Rows stay in the order of adding, and the oldest go first. So a row may refer to one that was
    added after it, by their distance, and no observation need be stored twice.
    """

    def __init__(self, capacity: int, example: Arrays, remedy: str) -> None:
        self.capacity, self._added = capacity, 0
        self._bit_shapes = {k: v.shape[1:] for k, v in example.items() if v.dtype == bool}
        empty = {k: self._compact(k, v[:0]) for k, v in example.items()}
        empty[_DRAWABLE] = np.zeros(0, bool)
        size = capacity * sum(v.itemsize * math.prod(v.shape[1:]) for v in empty.values())
        what = f"a replay buffer of {capacity:,} rows"
        require_memory(_COPIES * size, f"keeping and saving {what}", remedy)
        if 2 * size > MAX_BYTES:
            raise UsageError(f"{what} would take more than half of a checkpoint's limit: {remedy}")
        self._arrays = {k: np.zeros((capacity, *v.shape[1:]), v.dtype) for k, v in empty.items()}

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, arrays: Arrays, drawable: bool = True) -> None:
        """Rows that are not `drawable` are only referred to, and need not have every array."""
        count = len(next(iter(arrays.values())))
        places = (self._added + np.arange(count)[-self.capacity :]) % self.capacity
        for name, array in {**arrays, _DRAWABLE: np.full(count, drawable)}.items():
            self._arrays[name][places] = self._compact(name, array[-self.capacity :])
        self._added += count

    def draw(self, count: int) -> np.ndarray:
        """That many rows' numbers, with replacement, by torch's generator."""
        candidates = self._arrays[_DRAWABLE].nonzero()[0]
        return candidates[torch.randint(len(candidates), (count,)).numpy()]

    def draw_recent(self, count: int, fraction: float, least: int) -> np.ndarray:
        """From the latest `fraction` of all that was ever added: a window that grows."""
        window = min(len(self), max(least, int(fraction * self._added)))
        return (self._added - 1 - torch.randint(window, (count,)).numpy()) % self.capacity

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Numbers beyond the last row go on round the ring."""
        array = self._arrays[name].take(rows % self.capacity, axis=0)
        if (shape := self._bit_shapes.get(name)) is None:
            return array
        return np.unpackbits(array, axis=1, count=math.prod(shape)).view(bool).reshape(-1, *shape)

    def state_dict(self) -> dict[str, Tensor]:
        """Only the rows in use, and not copies of them."""
        used = {name: torch.from_numpy(array[: len(self)]) for name, array in self._arrays.items()}
        return used | {_ADDED: torch.tensor(self._added)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._added = max(0, int(checked(state, _ADDED, (), torch.int64)))
        for name, own in self.state_dict().items():
            own.numpy()[...] = checked(state, name, tuple(own.shape), own.dtype)

    def _compact(self, name: str, array: np.ndarray) -> np.ndarray:
        if (shape := self._bit_shapes.get(name)) is None:
            return array
        return np.packbits(array.reshape(len(array), math.prod(shape)), axis=1)
