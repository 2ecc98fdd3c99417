"""Batches of observations, which may be dicts or tuples of arrays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces


def map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply `function` to the arrays at the same place in each of `trees`."""
    if isinstance(trees[0], dict):
        return {key: map_arrays(function, *(tree[key] for tree in trees)) for key in trees[0]}
    if isinstance(trees[0], tuple):
        return tuple(map_arrays(function, *parts) for parts in zip(*trees, strict=True))
    return function(*trees)


def row_of(batch: Any, row: Any) -> Any:
    return map_arrays(lambda array: array[row], batch)


def leaves_of(space: Any, batch: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The path, such as `board/0`, the space and the values of each part. `batch` may be `None`."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space, batch
        return
    for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        values = None if batch is None else batch[key]
        yield from leaves_of(part, values, f"{path}/{key}" if path else str(key))


def on_host(value: Any) -> Any:
    """Torch's or JAX's array, which an env or a wrapper may give, as NumPy's."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    return np.asarray(value.cpu() if hasattr(value, "cpu") else value)
