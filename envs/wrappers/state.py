"""What a wrapper remembers, as plain data by the path of each attribute, such as `obs_rms.mean`."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import reduce
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from ...common.errors import UsageError
from .chains import name_of

State = dict[str, Any]

SCALARS = (type(None), int, float, str, bytes, np.number, np.bool_)
GENERATOR = "bit_generator.state"  # ends the path of a NumPy generator

_NO_STATE = (gym.Env, gym.vector.VectorEnv, AECEnv, gym.Space)
_BOOKKEEPING = ("_gridplay", "_metadata", "_cached_spec", "_saved_kwargs", "_update_running_mean")
_MAX_DEPTH = 3  # of objects within objects


def state_of(wrapper: Any) -> State:
    """A copy of its own `state_dict`, if it has one; else of the data that its attributes hold."""
    if hasattr(type(wrapper), "state_dict"):
        return {"": deepcopy(wrapper.state_dict())}
    return deepcopy(dict(_data_in(wrapper, "")))


def load_state(wrapper: Any, state: Mapping[str, Any]) -> None:
    """An object that a new wrapper has yet to make is left to it."""
    for path, saved in deepcopy(state).items():
        *owners, name = path.split(".")
        owner = reduce(lambda thing, part: getattr(thing, part, None), owners, wrapper)
        current: Any = getattr(owner, name, None) if path else wrapper
        if is_statistic(owner) and np.shape(current) != np.shape(saved):
            raise UsageError(
                f"the run's {name_of(wrapper)} has statistics of shape {np.shape(saved)}, but "
                f"here they are {np.shape(current)}: use the options that it was trained with"
            )
        if hasattr(current, "load_state_dict"):
            current.load_state_dict(saved)
        elif path and owner is not None:
            setattr(owner, name, _refilled(current, saved))


def is_statistic(value: Any) -> bool:
    """A running mean and variance, as Gymnasium and Stable-Baselines3 keep them."""
    return {"mean", "var", "count"} <= set(getattr(value, "__dict__", ()))


def statistics_of(wrapper: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(wrapper).items() if is_statistic(value)}


def share_statistics(copies: Sequence[Any]) -> None:
    """One network reads all the envs, so it has one set of statistics to be played with."""
    for copy in copies[1:]:
        vars(copy).update(statistics_of(copies[0]))


def freeze(wrapper: Any) -> None:
    if "update_running_mean" in dir(wrapper):
        wrapper.update_running_mean = False
        return
    for statistic in statistics_of(wrapper).values():
        statistic.update = _ignore


def _ignore(*_: Any) -> None:
    pass


def _data_in(thing: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in vars(thing).items():
        path = prefix + name
        if name.startswith(_BOOKKEEPING) or isinstance(value, _NO_STATE):
            continue
        if _is_data(value):
            yield path, value
        elif isinstance(value, np.random.Generator):
            yield f"{path}.{GENERATOR}", value.bit_generator.state
        elif hasattr(type(value), "state_dict"):
            yield path, value.state_dict()
        elif (
            hasattr(value, "__dict__") and not callable(value) and path.count(".") < _MAX_DEPTH - 1
        ):
            yield from _data_in(value, f"{path}.")


def _is_data(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf" and value.itemsize <= 8
    if isinstance(value, dict):
        return all(map(_is_data, value)) and all(map(_is_data, value.values()))
    if type(value) in (list, tuple, set, deque):
        return all(map(_is_data, value))
    return isinstance(value, SCALARS) or type(value).__name__ == "Tensor"


def _refilled(current: Any, saved: Any) -> Any:
    """`saved`, in the kind of container that the wrapper made."""
    if isinstance(current, deque) and isinstance(saved, list | deque):
        return deque(saved, current.maxlen)
    if isinstance(current, dict) and isinstance(saved, dict):
        current.clear()
        for key, item in saved.items():
            current[key] = _refilled(current[key] if type(current) is defaultdict else None, item)
        return current
    return saved
