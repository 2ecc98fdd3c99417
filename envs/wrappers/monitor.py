"""What an env itself has done and paid, whatever its wrappers say."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from pettingzoo import AECEnv

from ...common.arrays import on_host
from .chains import intercept

_MADE = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)  # `gym.make` puts these on


class Monitor:
    """Beneath an env's wrappers. For a vector env, what it counts has an entry for each env."""

    def __init__(self, env: Any) -> None:
        self.calls = 0  # of `reset` and `step`
        self.episodes: Any = 0  # that have begun
        self.is_over: Any = False
        self._earned: Any = 0.0
        self._mode = autoreset_mode(env) if isinstance(env, VectorEnv) else AutoresetMode.DISABLED
        intercept(env, "reset", self._on_reset)
        if not isinstance(env, AECEnv):
            intercept(env, "step", self._on_step)

    def take_reward(self) -> Any:
        """All since it was last taken: one step of a wrapper may be several of the env's."""
        earned, self._earned = self._earned, 0.0
        return earned

    def _on_reset(self, reset: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        begun = np.asarray((kwargs.get("options") or {}).get("reset_mask", True))
        self.calls, self.episodes = self.calls + 1, self.episodes + begun
        self.is_over = self.is_over & ~begun
        return reset(*args, **kwargs)

    def _on_step(self, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.calls += 1
        _, reward, terminated, truncated, _ = result = step(*args, **kwargs)
        self._earned = self._earned + np.asarray(on_host(reward), np.float64)
        is_over = np.logical_or(on_host(terminated), on_host(truncated))
        if self._mode is AutoresetMode.SAME_STEP:
            self.episodes = self.episodes + is_over
        else:
            self.episodes = self.episodes + self.is_over * (self._mode is AutoresetMode.NEXT_STEP)
            self.is_over = is_over
        return result


def monitor_of(env: Any) -> Monitor:
    """The env itself is what `gym.make` gave, or else what lies under all wrappers."""
    while isinstance(env, gym.Wrapper) and not isinstance(env, _MADE):
        env = env.env
    env = env if isinstance(env, gym.Env) else env.unwrapped
    if "_gridplay_monitor" not in vars(env):
        vars(env)["_gridplay_monitor"] = Monitor(env)
    return vars(env)["_gridplay_monitor"]


def autoreset_mode(envs: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    """In Gymnasium 1.1 the metadata is shared by all envs of a class, so it comes second."""
    stated = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", stated))
