"""Finding the legal actions, wherever an env keeps them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorWrapper

from ..common.errors import UsageError
from ..envs.core.batch import MASK
from ..policies.actions import BOX, DISCRETE, ActionLayout


class MaskFinder:
    """Looks in `info`, then in a Dict observation, then at `action_masks()`; else all are legal."""

    def __init__(self, env: Any, actions: ActionLayout) -> None:
        self.actions, self._size = actions, getattr(env, "num_envs", 1)
        self._method = _mask_method(env)

    def __call__(
        self, observations: Any, infos: Mapping[str, Any], live: bool = True
    ) -> np.ndarray:
        """`[envs, columns]`, int8. The method is asked only about `live` observations."""
        in_info = infos.get(f"_{MASK}", MASK in infos)
        has_some = in_info is not False and np.any(in_info)
        if has_some and np.all(in_info):
            return self._checked(infos[MASK], self._size)
        if isinstance(observations, Mapping) and MASK in observations:
            found = observations[MASK]
            masks = self._checked(np.hstack(found) if type(found) is tuple else found, self._size)
        elif self._method and live:
            masks = self._checked(self._method(), self._size)
        else:
            masks = np.ones((self._size, self.actions.columns), np.int8)
        if has_some:
            masks[in_info] = self._checked(infos[MASK][in_info], in_info.sum())
        return masks

    def _checked(self, found: Any, count: int) -> np.ndarray:
        masks, actions = _flat(found), self.actions
        if actions.kind == BOX:
            raise UsageError("the env gave an action mask, but its actions are a Box")
        is_array = isinstance(found, np.ndarray) and found.dtype != np.object_
        if actions.kind == DISCRETE and is_array and found.shape[-1:] != (actions.columns,):
            raise UsageError(
                f"the env has {actions.columns} actions, but a mask of shape {found.shape}"
            )
        if masks.size != count * actions.columns:
            each = "" if actions.kind == DISCRETE else ", one for each choice of each part"
            raise UsageError(
                f"a mask of {actions.space} has {actions.columns} entries{each}, "
                f"but the env gave one of {masks.size / count:g}"
            )
        return (masks != 0).view(np.int8).reshape(count, actions.columns)


def _flat(found: Any) -> np.ndarray:
    """Masks may come in a list for each env, and in a tuple of one for each part."""
    is_nested = isinstance(found, list | tuple) or getattr(found, "dtype", None) == np.object_
    if is_nested and len(found) and not np.isscalar(found[0]):
        return np.concatenate(list(map(_flat, found)))
    return np.ravel(found)


def as_dict(envs: Any, infos: Any) -> dict[str, Any]:
    """A vector env's infos as a dict of arrays, also from a list with a dict for each env."""
    if not isinstance(infos, list):
        return infos
    merged: dict[str, Any] = {}
    for env, info in enumerate(infos):
        merged = envs.unwrapped._add_info(merged, info, env)
    return merged


def _mask_method(env: Any) -> Callable[[], Any] | None:
    """The outermost wrapper's that has one."""
    if hasattr(env, "action_masks"):
        return env.action_masks
    if hasattr(env, "num_envs") and hasattr(env, "call"):
        has_one = all(env.call("has_wrapper_attr", "action_masks"))
        return partial(env.call, "action_masks") if has_one else None
    return _mask_method(env.env) if isinstance(env, gym.Wrapper | VectorWrapper) else None
