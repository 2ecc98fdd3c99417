"""Finding the legal actions, wherever an env keeps them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorWrapper

from ..common.errors import UsageError
from ..envs.core.batch import MASK


class MaskFinder:
    """Looks in `info`, then in a Dict observation, then at `action_masks()`; else all are legal."""

    def __init__(self, env: Any, space: spaces.Space[Any]) -> None:
        if not isinstance(space, spaces.Discrete):
            raise UsageError(f"only Discrete actions work, not {space}")
        self.num_actions, self.first_action = int(space.n), int(space.start)
        self._size, self._method = getattr(env, "num_envs", 1), _mask_method(env)

    def __call__(
        self, observations: Any, infos: Mapping[str, Any], live: bool = True
    ) -> np.ndarray:
        """`[envs, actions]`, int8. The method is asked only about `live` observations."""
        in_info = np.broadcast_to(infos.get(f"_{MASK}", MASK in infos), self._size)
        if in_info.all():
            return self._checked(infos[MASK])
        if isinstance(observations, Mapping) and MASK in observations:
            masks = self._checked(observations[MASK])
        elif self._method and live:
            masks = self._checked(self._method())
        else:
            masks = np.ones((self._size, self.num_actions), np.int8)
        if in_info.any():
            masks[in_info] = self._checked(infos[MASK][in_info])
        return masks

    def _checked(self, found: Any) -> np.ndarray:
        masks = np.asarray(found)
        masks = np.array(masks.tolist()) if masks.dtype == object else masks  # a list from each env
        if masks.shape[-1:] != (self.num_actions,):
            raise UsageError(
                f"the env has {self.num_actions} actions, but a mask of shape {masks.shape}"
            )
        return (masks != 0).view(np.int8).reshape(-1, self.num_actions)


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
