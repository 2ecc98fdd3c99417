"""Batches of observations, which may be dicts or tuples of arrays."""

from collections.abc import Callable
from typing import Any


def map_arrays(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply `function` to the arrays at the same place in each of `trees`."""
    if isinstance(trees[0], dict):
        return {key: map_arrays(function, *(tree[key] for tree in trees)) for key in trees[0]}
    if isinstance(trees[0], tuple):
        return tuple(map_arrays(function, *parts) for parts in zip(*trees, strict=True))
    return function(*trees)


def row_of(batch: Any, row: Any) -> Any:
    return map_arrays(lambda array: array[row], batch)
