"""The native batch as a Stable-Baselines3 `VecEnv`. Nothing else in gridplay imports this."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from ._entry_points import make_vector_env
from .common.errors import UsageError
from .envs.rendering.renderer import METADATA

__all__ = ["NativeVecEnv"]

_METHODS, _SPACES = ("action_masks", "snapshot", "render"), ("action_space", "observation_space")
_LIMITED = "TimeLimit.truncated"


class NativeVecEnv(VecEnv):
    """`num_envs` games, stepped together. They play what a `DummyVecEnv` of single envs would.

    `game` is a name or an env id. Wrap it in `VecMonitor` for episode statistics.
    """

    def __init__(self, game: str, num_envs: int, **options: Any) -> None:
        self.native = make_vector_env(game, num_envs, AutoresetMode.SAME_STEP, **options)
        spaces = self.native.single_observation_space, self.native.single_action_space
        self._num_envs = self.native.num_envs
        super().__init__(self._num_envs, *spaces)
        self.metadata = dict(METADATA)

    @property
    def num_envs(self) -> int:
        """Fixed, since the base class makes lists of this length, however long."""
        return self._num_envs

    @num_envs.setter
    def num_envs(self, count: int) -> None:
        if count != self._num_envs:
            raise UsageError(f"this batch has {self._num_envs} games: make another for {count}")

    def reset(self) -> Any:
        # Each is reset once, as a single env would be, but the first time all must begin.
        plain = [
            not (own and info) for own, info in zip(self._options, self.reset_infos, strict=True)
        ]
        observations, infos = self.native.reset(seed=self._seeds, options={"reset_mask": plain})
        self.reset_infos = _rows(infos, slice(None))
        for env, options in enumerate(self._options):
            if options:
                only = {**options, "reset_mask": np.arange(self.num_envs) == env}
                observations, infos = self.native.reset(seed=self._seeds, options=only)
                (self.reset_infos[env],) = _rows(infos, [env])
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, infos = self.native.step(self._actions)
        dones, limited = terminated | truncated, truncated & ~terminated
        rows = _rows(infos | {_LIMITED: limited}, slice(None))
        if len(finished := dones.nonzero()[0]):
            for env, last in zip(finished, _rows(infos["final_info"], finished), strict=True):
                last["terminal_observation"] = infos["final_obs"][env]
                last[_LIMITED] = rows[env].pop(_LIMITED)
                self.reset_infos[env], rows[env] = rows[env], last
        return observations, rewards.astype(np.float32), dones, rows

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Only the methods that answer for each game: `action_masks`, `snapshot` and `render`."""
        if method_name not in _METHODS:
            raise UsageError(f"a native batch has no single envs on which to call {method_name}")
        answers = getattr(self.native, method_name)(*args, **kwargs)
        # A window shows the first game, and `render` then has no answers.
        return [None if answers is None else answers[env] for env in self._envs(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """As a single env would have it."""
        if attr_name in _METHODS:
            return [partial(self._call_on, env, attr_name) for env in self._envs(indices)]
        name = f"single_{attr_name}" if attr_name in _SPACES else attr_name
        return [getattr(self.native, name) for _ in self._envs(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise UsageError(f"a native batch has no single envs on which to set {attr_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._envs(indices)]

    def get_images(self) -> list[Any]:
        if self.render_mode != "rgb_array":
            warnings.warn(
                f"images need render_mode='rgb_array', not {self.render_mode!r}", stacklevel=2
            )
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        self.native.close()

    def _envs(self, indices: VecEnvIndices) -> list[int]:
        envs = range(self.num_envs)
        return [envs[index] for index in self._get_indices(indices)]

    def _call_on(self, env: int, method_name: str) -> Any:
        return self.env_method(method_name, indices=env)[0]


def _rows(infos: dict[str, Any], envs: Any) -> list[dict[str, Any]]:
    """A dict of arrays as a list of dicts."""
    names = [name for name in infos if not name.startswith(("_", "final_"))]
    columns = (infos[name][envs] for name in names)
    lists = [column.tolist() if column.ndim == 1 else column for column in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]
