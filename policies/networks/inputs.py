"""From an env's own observations to the one array that a network reads.

An array stays as it is. Anything else is flattened as Gymnasium would, a choice to a one-hot,
but without the `action_mask` of a Dict: the network is given that apart. An observation that is
all choices can also stay as their numbers, which is far smaller.
"""

import math
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from ...common.arrays import leaves_of
from ...common.errors import UsageError
from ...common.limits import require_memory
from ...envs.core.batch import MASK
from .images import Image, is_image

_ARRAYS = (spaces.Box, spaces.MultiBinary)
_CHOICES = (spaces.Discrete, spaces.MultiDiscrete)
_COMPACT = set(map(np.dtype, (bool, np.int8, np.uint8, np.float32)))  # every device has these


def input_space(space: spaces.Space[Any]) -> spaces.Box:
    """The space of what a network is given."""
    space = _without_mask(space, None)[0]
    flat: Any = spaces.flatten_space(space)
    shape = (space.shape or ()) if _is_array(space) else flat.shape
    with np.errstate(over="ignore"):
        low, high = (bound.reshape(shape).astype(np.float32) for bound in (flat.low, flat.high))
    return spaces.Box(low, high)


def input_keys(space: spaces.Space[Any]) -> tuple[str, ...]:
    """The paths of a Dict's parts, in the order in which Gymnasium flattens them."""
    space = _without_mask(space, None)[0]
    return tuple(path for path, *_ in leaves_of(space, None)) if _has_keys(space) else ()


def as_inputs(
    space: spaces.Space[Any] | None,
    batch: Any,
    shape: tuple[int, ...],
    keys: tuple[str, ...] = (),
    is_binary: bool = False,
) -> np.ndarray:
    """`[B, ...]`, for a network that was built to read `shape`, and a Dict's parts by `keys`."""
    if isinstance(space, spaces.Dict) and shape != (spaces.flatdim(space),):  # format 1 read masks
        space, batch = _without_mask(space, batch)
    is_array = space is None or _is_array(space)
    array = np.asarray(batch) if is_array else _flattened(space, batch, keys)
    if array.dtype in _COMPACT:
        return array
    is_small = is_binary and array.dtype.kind in "iu" and abs(array).max(initial=0) < 2**7
    return array.astype(np.int8 if is_small else np.float32)


def choices_in(space: spaces.Space[Any], keys: tuple[str, ...] = ()) -> tuple[int, ...]:
    """The size of each, if an observation is nothing but choices."""
    parts = {path: part for path, part, _ in leaves_of(_without_mask(space, None)[0], None)}
    if not all(isinstance(part, _CHOICES) for part in parts.values()):
        return ()
    return tuple(np.concatenate(list(map(choice_sizes, _in_order(parts, keys)))).tolist())


def images_in(space: spaces.Space[Any], keys: tuple[str, ...] = ()) -> tuple[Image, ...]:
    parts = {path: part for path, part, _ in leaves_of(_without_mask(space, None)[0], None)}
    images, first = [], 0
    for part in _in_order(parts, keys):
        images += [Image.of(part.shape, first)] if is_image(part) else []
        first += spaces.flatdim(part)
    return tuple(images)


def as_choices(
    space: spaces.Space[Any] | None, batch: Any, sizes: tuple[int, ...], keys: tuple[str, ...] = ()
) -> np.ndarray:
    """`[B, choices]`, each counted from 0. With no `space`, they are taken to be so already."""
    if space is not None:
        space, batch = _without_mask(space, batch)
        parts = {}
        for path, part, values in leaves_of(space, batch):
            values, start = _rows(part, values), np.ravel(getattr(part, "start", 0))
            parts[path] = values - start if start.any() else values
        columns = _in_order(parts, keys)
        batch = columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)
    array = np.reshape(batch, (len(batch), math.prod(np.shape(batch)[1:])))
    if array.shape[1] != len(sizes):  # one-hots
        return array.astype(np.float32, copy=False)
    if array.dtype in (np.int8, np.uint8, np.int32):
        return array
    return array.astype(np.uint8 if max(sizes) <= 2**8 else np.int32)


def choice_sizes(space: spaces.Discrete | spaces.MultiDiscrete) -> np.ndarray:
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)


def _is_array(space: spaces.Space[Any]) -> bool:
    return isinstance(space, _ARRAYS) and space.shape != ()


def _without_mask(space: spaces.Space[Any], batch: Any) -> tuple[spaces.Space[Any], Any]:
    if not isinstance(space, spaces.Dict) or MASK not in space.spaces or len(space) == 1:
        return space, batch
    (key, only), *others = parts = [(key, part) for key, part in space.items() if key != MASK]
    return (spaces.Dict(parts), batch) if others else (only, batch and batch[key])


def _has_keys(space: spaces.Space[Any]) -> bool:
    is_tuple = isinstance(space, spaces.Tuple)
    return isinstance(space, spaces.Dict) or (is_tuple and any(map(_has_keys, cast(Any, space))))


def _flattened(space: Any, batch: Any, keys: tuple[str, ...]) -> np.ndarray:
    parts = {path: _flat(part, values) for path, part, values in leaves_of(space, batch)}
    return np.concatenate(_in_order(parts, keys), axis=1)


def _in_order(parts: dict[str, Any], keys: tuple[str, ...]) -> list[Any]:
    if keys and parts.keys() != set(keys):
        raise UsageError(
            f"this network reads the parts {', '.join(keys)} of an observation, "
            f"but here they are {', '.join(parts)}"
        )
    return [parts[path] for path in keys or parts]


def _rows(space: Any, batch: Any) -> np.ndarray:
    return np.reshape(batch, (len(batch), math.prod(space.shape)))


def _flat(space: Any, batch: Any) -> np.ndarray:
    values = _rows(space, batch)
    if isinstance(space, _ARRAYS):
        return values
    sizes = choice_sizes(space)
    require_memory(4 * len(values) * int(sizes.sum()), "one-hot observations", "use fewer steps")
    hot = np.zeros((len(values), sizes.sum()), bool)  # beside an image, it stays bytes
    # Only an episode's last observation may lie outside its space, and nothing is learned from it.
    choices = (values.astype(int) - np.ravel(space.start)).clip(0, sizes - 1)
    np.put_along_axis(hot, choices + sizes.cumsum() - sizes, 1, axis=1)
    return hot
