"""From an env's own observations to the one array that a network reads.

An array stays as it is. Anything else is flattened as Gymnasium would, a choice to a one-hot,
but without the `action_mask` of a Dict: the network is given that apart.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from ...common.limits import require_memory
from ...envs.core.batch import MASK

_ARRAYS = (spaces.Box, spaces.MultiBinary)
_COMPACT = set(map(np.dtype, (bool, np.int8, np.uint8, np.float32)))  # every device has these


def input_space(space: spaces.Space[Any]) -> spaces.Box:
    """The space of what a network is given."""
    space = _without_mask(space, None)[0]
    flat: Any = spaces.flatten_space(space)
    shape = (space.shape or ()) if _is_array(space) else flat.shape
    with np.errstate(over="ignore"):
        low, high = (bound.reshape(shape).astype(np.float32) for bound in (flat.low, flat.high))
    return spaces.Box(low, high)


def as_inputs(space: spaces.Space[Any] | None, batch: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`[B, ...]`, for a network that was built to read `shape`."""
    if isinstance(space, spaces.Dict) and shape != (spaces.flatdim(space),):  # format 1 read masks
        space, batch = _without_mask(space, batch)
    array = np.asarray(batch) if space is None or _is_array(space) else _flattened(space, batch)
    return array if array.dtype in _COMPACT else array.astype(np.float32)


def choice_sizes(space: spaces.Discrete | spaces.MultiDiscrete) -> np.ndarray:
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)


def _is_array(space: spaces.Space[Any]) -> bool:
    return isinstance(space, _ARRAYS) and space.shape != ()


def _without_mask(space: spaces.Space[Any], batch: Any) -> tuple[spaces.Space[Any], Any]:
    if not isinstance(space, spaces.Dict) or MASK not in space.spaces or len(space) == 1:
        return space, batch
    (key, only), *others = parts = [(key, part) for key, part in space.items() if key != MASK]
    return (spaces.Dict(parts), batch) if others else (only, batch and batch[key])


def _flattened(space: Any, batch: Any) -> np.ndarray:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return np.concatenate([_flattened(part, batch[key]) for key, part in parts], axis=1)
    values = np.reshape(batch, (len(batch), math.prod(space.shape)))
    if isinstance(space, _ARRAYS):
        return values
    sizes = choice_sizes(space)
    require_memory(4 * len(values) * int(sizes.sum()), "one-hot observations", "use fewer steps")
    hot = np.zeros((len(values), sizes.sum()), np.int8)
    columns = values.astype(int) - np.ravel(space.start) + sizes.cumsum() - sizes
    np.put_along_axis(hot, columns, 1, axis=1)
    return hot
