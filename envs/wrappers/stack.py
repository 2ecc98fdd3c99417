"""The wrappers of the envs in which an agent trains."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Any

from gymnasium import spaces

from .chains import chains_of, name_of, places_of
from .effects import Effect, Witness, is_from_library
from .saved import FLATTENER, NORMALISER, SavedWrapper
from .state import GENERATOR, SCALARS, load_state, share_statistics, state_of, statistics_of

_ARRAYS = (spaces.Box, spaces.MultiBinary)
_PORTABLE = {NORMALISER: _ARRAYS, FLATTENER: (*_ARRAYS, spaces.Discrete, spaces.MultiDiscrete)}


class _Layer:
    """One wrapper, with a copy around each single env."""

    def __init__(self, copies: list[Any], is_our_game: bool, is_in_env: bool) -> None:
        share_statistics(copies)
        self.copies, self.name, self.is_in_env = copies, name_of(copies[0]), is_in_env
        self.earlier_effect = Effect.NONE  # from before the run was resumed
        self._witnesses = [Witness(copy, is_our_game) for copy in copies]
        self._settings = {k: v for k, v in state_of(copies[0]).items() if isinstance(v, SCALARS)}

    @property
    def effect(self) -> Effect:
        return reduce(or_, (each.effect for each in self._witnesses), self.earlier_effect)

    def state(self, copy: Any) -> dict[str, Any]:
        """A number that has never changed is a setting, which the wrapper's maker gives again."""
        return {
            path: value
            for path, value in state_of(copy).items()
            if not (isinstance(value, SCALARS) and value == self._settings.get(path, ...))
        }

    def saved(self) -> SavedWrapper:
        """Each episode draws its own random numbers. Gymnasium's keep only statistics for long."""
        first, state = self.copies[0], self.state(self.copies[0])
        if not is_from_library(type(first)):
            state = {path: value for path, value in state.items() if not path.endswith(GENERATOR)}
            return SavedWrapper(self.name, state, False, self.is_in_env)
        state = {k: v for k, v in state.items() if k.partition(".")[0] in statistics_of(first)}
        state |= {"epsilon": first.epsilon} if self.name == NORMALISER else {}
        space = getattr(first.env, "single_observation_space", first.env.observation_space)
        is_portable = isinstance(space, _PORTABLE.get(self.name, ()))
        return SavedWrapper(self.name, state, is_portable, self.is_in_env)


class WrapperStack:
    """Make it before the envs' first reset. The innermost `own` wrappers came with the env."""

    def __init__(self, envs: Any, own: int, is_our_game: bool) -> None:
        self._layers = [
            _Layer(list({id(copy): copy for copy in copies}.values()), is_our_game, depth < own)
            for depth, copies in enumerate(zip(*chains_of(envs), strict=False))
            if not getattr(type(copies[0]), "is_gridplays", False)
        ]

    def names(self, effect: Effect) -> list[str]:
        """Of the wrappers that have had this effect so far."""
        return [layer.name for layer in self._layers if layer.effect & effect]

    def of_agent(self) -> tuple[SavedWrapper, ...]:
        return tuple(layer.saved() for layer in self._layers if layer.effect & Effect.AGENT)

    def state_dict(self) -> dict[str, Any]:
        layers = [
            (layer.name, layer.effect.value, list(map(layer.state, layer.copies)))
            for layer in self._layers
            if layer.effect
        ]
        return {"layers": layers} if layers else {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        saved = state.get("layers", [])
        places = places_of((name for name, *_ in saved), [layer.name for layer in self._layers])
        for place, (_, effect, states) in zip(places, saved, strict=True):
            if place is not None:
                self._layers[place].earlier_effect = Effect(effect)
                for copy, own in zip(self._layers[place].copies, states, strict=True):
                    load_state(copy, own)
