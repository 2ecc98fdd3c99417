"""Any game as a Gymnasium environment."""

from typing import Any

import gymnasium as gym

from ...common.arrays import row_of
from ...common.errors import UsageError
from ..core.batch import Batch
from ..core.state import one_action
from ..rendering.renderer import METADATA
from .single import SingleGame


class GameEnv(SingleGame, gym.Env[Any, Any]):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.metadata = dict(METADATA)  # Gymnasium 1.1's vector envs write into it
        self.observation_space = batch.observation_space
        self.action_space = gym.spaces.Discrete(self.game.num_actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._begin(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.batch.require_started()
        actions = one_action(action, self.game)
        if batch.over[0]:
            raise UsageError("the episode is over: call reset() before the next step()")
        rewards, terminated, truncated = batch.step(batch.everyone, actions)
        observation, info = self._report()
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def _report(self) -> tuple[Any, dict[str, Any]]:
        batch = self.batch
        observations, infos, ends = batch.report(batch.everyone)
        info = {name: rows[0] if rows.ndim > 1 else rows.item() for name, rows in infos.items()}
        if batch.over[0]:
            info["end"] = batch.names_of_ends[ends[0]]
        if self.render_mode == "human":
            self.render()
        return row_of(observations, 0), info
