"""One game as a Gymnasium environment, and what the PettingZoo one shares with it."""

from typing import Any

import gymnasium as gym
import numpy as np

from ...common.arrays import row_of
from ...common.errors import UsageError
from ...common.options import whole_number
from ..core.batch import Batch
from ..core.state import State, one_action
from ..rendering.renderer import METADATA, Renderer
from .conversions import keep_text_in_infos


class SingleGame:
    """A batch of one, so that it cannot differ from the vector environment. Threads take turns."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self.game, self.both_seats = batch, batch.game, batch.both_seats
        self.render_mode: str | None = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)

    def action_masks(self) -> np.ndarray:
        """The legal actions, as sb3-contrib asks for them."""
        with self._batch.lock:
            return self._batch.require_started().states.masks()[0].view(bool)

    def snapshot(self) -> State:
        """A copy of the position, without the game's random generator."""
        with self._batch.lock:
            return self._batch.require_started().states[0]

    def render(self) -> Any:
        return self._renderer.render(self.snapshot())

    def close(self) -> None:
        self._renderer.close()

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        batch = self._batch
        position = batch.read_position(options)
        if seed is not None:
            batch.seed(batch.everyone, [whole_number("seed", seed, 0)])
        batch.start(batch.everyone, position)


class GameEnv(SingleGame, gym.Env[Any, Any]):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.metadata = dict(METADATA)  # Gymnasium 1.1's vector envs write into it
        self.observation_space = batch.observation_space
        self.action_space = gym.spaces.Discrete(self.game.num_actions)
        self._seeded_by: np.random.Generator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        with self._batch.lock:
            # Gymnasium's `np_random_seed` repeats an unseeded env, and `np_random` may be replaced.
            is_new = seed is None and self.np_random is not self._seeded_by
            self._begin(self._own_seed() if is_new else seed, options)
            super().reset(seed=None if seed is None else int(seed))
            self._seeded_by = self.np_random
            return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        with self._batch.lock:
            batch = self._batch.require_started()
            actions = one_action(action, batch.game)
            if batch.over[0]:
                raise UsageError("the episode is over: call reset() before the next step()")
            rewards, terminated, truncated = batch.step(batch.everyone, actions)
            observation, info = self._report()
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def _own_seed(self) -> int:
        is_known = self.np_random_seed >= 0
        return self.np_random_seed if is_known else int(self.np_random.integers(2**63))

    def _report(self) -> tuple[Any, dict[str, Any]]:
        batch = self._batch
        observations, infos, _ = batch.report(batch.everyone)
        info = {name: rows[0] if rows.ndim > 1 else rows.item() for name, rows in infos.items()}
        if end := batch.end_info():
            info |= end
            keep_text_in_infos()
        if self.render_mode == "human":
            self.render()
        return row_of(observations, 0), info
