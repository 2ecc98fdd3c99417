"""Walking an env's wrappers, and listening in between them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import SyncVectorEnv, VectorWrapper
from pettingzoo.utils import BaseWrapper

_WRAPPERS = (gym.Wrapper, VectorWrapper, BaseWrapper)


def wrappers_of(env: Any) -> list[Any]:
    """Innermost first. A PettingZoo env in Gymnasium's guise has wrappers of both kinds."""
    if isinstance(env, _WRAPPERS):
        return [*wrappers_of(env.env), env]
    return wrappers_of(env.aec) if "aec" in vars(env) else []


def chains_of(env: Any) -> list[list[Any]]:
    """For each single env within reach, all that lies around it. They share the vector wrappers."""
    singles = env.unwrapped.envs if isinstance(env.unwrapped, SyncVectorEnv) else []
    return [wrappers_of(single) + wrappers_of(env) for single in singles] or [wrappers_of(env)]


def name_of(wrapper: Any) -> str:
    return type(wrapper).__name__


def places_of(names: Iterable[str], chain: Sequence[str]) -> list[int | None]:
    """Where each name stands in a chain of names, after the one before it."""
    places, start = list[int | None](), 0
    for name in names:
        places.append(chain.index(name, start) if name in chain[start:] else None)
        start = start if places[-1] is None else places[-1] + 1
    return places


def intercept(env: Any, method: str, listener: Callable[..., Any]) -> None:
    """Send the calls of one env's method through `listener(method, *arguments)`.

    A wrapper of ours in between would hide the env's attributes from the wrapper above it.
    """
    original = vars(env).get(method) or partial(getattr(type(env), method), env)
    vars(env)[method] = partial(listener, original)
