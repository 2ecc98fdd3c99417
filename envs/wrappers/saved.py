"""The wrappers that are part of a trained agent, and giving them back their state to play."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv

from ...common.errors import UsageError
from .chains import chains_of, name_of, places_of
from .state import State, freeze, load_state, state_of

NORMALISER, FLATTENER = "NormalizeObservation", "FlattenObservation"


class SavedWrapper(NamedTuple):
    name: str  # of its class
    state: dict
    is_portable: bool  # Gymnasium's own normaliser or flattener, which a network can stand in for
    is_in_env: bool  # the env's id or function puts it on, and not the run's list of wrappers


class Scaling(NamedTuple):
    """What portable wrappers do: `(observation - shift) / scale`, in the shape of these."""

    shift: np.ndarray
    scale: np.ndarray

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        if math.prod(shape := observations.shape[1:]) != self.shift.size:
            raise UsageError(
                f"this run's wrappers took observations of {self.shift.size} values, but here "
                f"their shape is {shape}: use the options that it was trained with"
            )
        return (observations.reshape(-1, *self.shift.shape) - self.shift) / self.scale


def scaling_of(wrappers: Sequence[SavedWrapper], shape: tuple[int, ...]) -> Scaling | None:
    """For a network that reads `shape`."""
    shift, scale = np.zeros(shape), np.ones(shape)
    for state in (each.state for each in wrappers if each.name == NORMALISER):
        shift = shift + scale * np.reshape(state["obs_rms.mean"], shape)
        scale = scale * np.sqrt(np.reshape(state["obs_rms.var"], shape) + state["epsilon"])
    return Scaling(shift.astype(np.float32), scale.astype(np.float32)) if wrappers else None


def names_in(wrappers: Sequence[SavedWrapper]) -> str:
    return " and ".join(each.name for each in wrappers)


def lacking_in(env: Any, wrappers: Sequence[SavedWrapper]) -> Sequence[SavedWrapper]:
    """The outermost ones, which the env lacks and a network can stand in for; or a refusal."""
    for chain in chains_of(env):
        names = [*_out_of_reach(env, wrappers), *map(name_of, chain)]
        places = places_of((each.name for each in wrappers), names)
        count = places.index(None) if None in places else len(places)
        lacking = wrappers[count:]
        has_gap = any(place is not None for place in places[count:])
        if has_gap or not all(each.is_portable for each in lacking):
            raise UsageError(
                f"this run learned under {names_in(wrappers)}, and plays only in an env that has "
                f"the same wrappers; this one lacks {lacking[0].name}"
            )
    return lacking


def load_wrappers(env: Any, wrappers: Sequence[SavedWrapper], frozen: bool = True) -> bool:
    """Give the env's own wrappers the saved state, once. Returns whether that changed any."""
    has_changed = False
    for chain in chains_of(env):
        places = places_of((each.name for each in wrappers), list(map(name_of, chain)))
        for saved, place in zip(wrappers, places, strict=True):
            if place is not None and saved.state:
                has_changed |= _load(chain[place], saved.state)
                if frozen:
                    freeze(chain[place])
    return has_changed


def _load(wrapper: Any, state: State) -> bool:
    if data_equivalence(vars(wrapper).get("_gridplay_loaded"), state, exact=True):
        return False
    before = state_of(wrapper)
    load_state(wrapper, state)
    vars(wrapper)["_gridplay_loaded"] = state
    return not data_equivalence({path: before.get(path) for path in state}, state, exact=True)


def _out_of_reach(env: Any, wrappers: Sequence[SavedWrapper]) -> list[str]:
    """The names of the wrappers in other processes, innermost first."""
    if not isinstance(env.unwrapped, AsyncVectorEnv):
        return []
    names = re.findall(r"<(\w+)", env.unwrapped.call("__str__")[0])[::-1]
    for each in wrappers:
        if each.state and each.name in names:
            raise UsageError(f"{each.name} cannot be given its state in another process")
    return names
