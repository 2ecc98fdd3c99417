"""Observations that make no arrays when they are batched, such as text, as ones that do."""

import re
import zlib
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..common.arrays import leaves_of
from ..common.errors import UsageError

_WORD_BUCKETS = 256

Conversion = tuple[spaces.Space[Any], Callable[[Any], Any]]


class _Stackable(gym.wrappers.TransformObservation[Any, Any, Any]):
    is_gridplays = True  # wherever a run plays, it is put on again


def stackable(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    if (found := conversion_of(env.observation_space)) is None:
        return env
    return _Stackable(env, found[1], found[0])


def conversion_of(space: spaces.Space[Any]) -> Conversion | None:
    """The new space, and a function from an observation to one of it; `None` if it stacks."""
    parts = [part for _, part, _ in leaves_of(space, None)]
    if all(part.shape is not None for part in parts):
        return None
    if all(map(_is_flattenable, parts)):
        return spaces.flatten_space(space), partial(spaces.flatten, space)
    return _with_words(space)


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # an env's own kind of space, such as MiniGrid's missions
        return False


def _with_words(space: Any) -> Conversion:
    if isinstance(space, spaces.Dict):
        parts = {key: _with_words(part) for key, part in space.items()}
        joined = spaces.Dict([(key, part) for key, (part, _) in parts.items()])
        return joined, lambda seen: {key: own(seen[key]) for key, (_, own) in parts.items()}
    if space.shape is not None:
        return space, np.asarray
    if isinstance(space.sample(), str):
        return spaces.MultiBinary(_WORD_BUCKETS), _bag_of_words
    raise UsageError(f"observations must be of a fixed size, or text, not {space}")


def _bag_of_words(text: str) -> np.ndarray:
    """Hashed words, and pairs of them, so that "red key, blue box" is not "blue key, red box"."""
    words, bag = re.findall(r"\w+", text.lower()), np.zeros(_WORD_BUCKETS, np.int8)
    for term in (*words, *map(" ".join, pairwise(words))):
        bag[zlib.crc32(term.encode()) % _WORD_BUCKETS] = 1
    return bag
