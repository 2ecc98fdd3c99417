"""What a wrapper changes.

Its class usually says so. One with a `step` of its own may do anything, so all its calls are
watched for as long as the agent trains. If it never changed an observation or an action in that
time, the agent has learned from the bare env's, and can do without it.
"""

from collections.abc import Callable
from enum import Flag, auto
from functools import partial
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from ...common.arrays import map_arrays
from ..core.batch import MASK
from .chains import intercept


class Effect(Flag):
    NONE = 0
    OBSERVATION = auto()
    ACTION = auto()
    REWARD = auto()
    END = auto()
    AGENT = OBSERVATION | ACTION  # a wrapper that changes either is part of the agent


# The classes of Gymnasium's and PettingZoo's whose methods are known.
_KNOWN = {
    name: effect
    for effect, names in {
        Effect.OBSERVATION: "ObservationWrapper VectorObservationWrapper FrameStackObservation",
        Effect.ACTION: "ActionWrapper VectorActionWrapper RepeatAction",
        Effect.AGENT: "MaxAndSkipObservation AtariPreprocessing",
        Effect.REWARD: "RewardWrapper VectorRewardWrapper NormalizeReward",
        Effect.END: "TimeLimit",
        Effect.NONE: "Wrapper VectorWrapper Autoreset OrderEnforcing PassiveEnvChecker "
        "RecordEpisodeStatistics RecordVideo RenderCollection HumanRendering DictInfoToList "
        "ArrayConversion BaseWrapper OrderEnforcingWrapper AssertOutOfBoundsWrapper "
        "TerminateIllegalWrapper CaptureStdoutWrapper",
    }.items()
    for name in names.split()
}

_Parts = dict[Effect, Any]  # what goes through a wrapper in one call


def is_from_library(kind: type) -> bool:
    return kind.__module__.startswith(("gymnasium.", "pettingzoo."))


def effect_by_class(wrapper: Any) -> Effect:
    """The least that it changes."""
    effect = Effect.NONE
    for kind in filter(is_from_library, type(wrapper).__mro__):
        effect |= _KNOWN.get(kind.__name__, Effect.NONE)
    if not isinstance(wrapper, AECEnv):
        if wrapper.observation_space != wrapper.env.observation_space:
            effect |= Effect.OBSERVATION
        if wrapper.action_space != wrapper.env.action_space:
            effect |= Effect.ACTION
    return effect


def is_opaque(wrapper: Any) -> bool:
    """Whether it may change more than its class says."""
    owners = (
        next(kind for kind in type(wrapper).__mro__ if method in vars(kind))
        for method in _methods(wrapper)
    )
    return not all(is_from_library(kind) and kind.__name__ in _KNOWN for kind in owners)


def may_change(wrapper: Any, effect: Effect) -> bool:
    return bool(effect_by_class(wrapper) & effect) or is_opaque(wrapper)


class Witness:
    """Its `effect` is all that one wrapper has been seen to change.

    Our own games need no help from a wrapper: they bring their masks, and start by themselves.
    """

    def __init__(self, wrapper: Any, is_our_game: bool) -> None:
        self.effect, self._is_our_game = effect_by_class(wrapper), is_our_game
        self._calls: list[tuple[str, _Parts]] | None = None  # made inside the call under way
        if not is_our_game and "action_masks" in dir(wrapper):
            self.effect |= Effect.OBSERVATION
        if is_opaque(wrapper) and not self.effect & Effect.AGENT:
            for method in _methods(wrapper):
                intercept(wrapper.env, method, partial(self._on_inner, wrapper.env, method))
                intercept(wrapper, method, partial(self._on_outer, wrapper, method))

    def _on_inner(
        self, env: Any, method: str, call: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        if self._calls is None:
            return call(*args, **kwargs)
        result, parts = _recorded(env, method, call, args, kwargs)
        self._calls.append((method, parts))
        return result

    def _on_outer(
        self, env: Any, method: str, call: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        if self.effect & Effect.AGENT or self._calls is not None:
            return call(*args, **kwargs)
        self._calls = calls = list[tuple[str, _Parts]]()
        try:
            result, outside = _recorded(env, method, call, args, kwargs)
        finally:
            self._calls = None
        steps = sum(name == "step" for name, _ in calls)
        if steps != (method == "step") and not (method == "reset" and self._is_our_game):
            self.effect |= Effect.ACTION
        inside = calls[-1][1] if method == "reset" and calls else dict(calls).get(method, {})
        for effect, value in outside.items():
            if not _same(value, inside.get(effect)):
                self.effect |= effect
        return result


def _methods(wrapper: Any) -> tuple[str, str]:
    return ("observe", "step") if isinstance(wrapper, AECEnv) else ("reset", "step")


def _recorded(
    env: Any, method: str, call: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, _Parts]:
    """A call's result, and copies of its parts, since a wrapper may change them in place."""
    given = (*args, *kwargs.values())
    parts: _Parts = {Effect.ACTION: _copied(given)} if method == "step" else {}
    result = call(*args, **kwargs)
    if method == "observe":
        parts[Effect.OBSERVATION] = _copied((result, env.infos.get(given[0], {}).get(MASK)))
    elif isinstance(env, AECEnv):
        parts[Effect.REWARD] = dict(env.rewards)
    else:
        mask = result[-1].get(MASK) if isinstance(result[-1], dict) else None
        parts[Effect.OBSERVATION] = _copied((result[0], mask))
        if method == "step":
            parts[Effect.REWARD], parts[Effect.END] = _copied((result[1], result[2:4]))
    return result, parts


def _copied(value: Any) -> Any:
    return map_arrays(lambda part: part.copy() if isinstance(part, np.ndarray) else part, value)


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        is_alike = isinstance(second, dict) and first.keys() == second.keys()
        return is_alike and all(_same(first[key], second[key]) for key in first)
    if isinstance(first, tuple):
        is_alike = isinstance(second, tuple) and len(first) == len(second)
        return is_alike and all(map(_same, first, second))
    return first is second or np.array_equal(first, second)
