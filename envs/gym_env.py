"""Any game as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from .batch import Batch
from .errors import UsageError
from .rendering import METADATA, Renderer
from .state import State, one_action
from .trees import row_of


class GameEnv(gym.Env[Any, Any]):
    """A batch of one, so that it cannot differ from the vector environment."""

    metadata = METADATA

    def __init__(self, batch: Batch) -> None:
        self.batch, self.game, self.both_seats = batch, batch.game, batch.both_seats
        self.observation_space = batch.observation_space
        self.action_space = gym.spaces.Discrete(self.game.num_actions)
        self.render_mode = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        batch = self.batch
        position = batch.read_position(options)
        super().reset(seed=seed)
        if seed is not None:
            batch.seed(batch.everyone, [seed])
        batch.start(batch.everyone, position)
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.batch.require_started()
        actions = one_action(action, self.game)
        if batch.over[0]:
            raise UsageError("the episode is over: call reset() before the next step()")
        rewards, terminated, truncated = batch.step(batch.everyone, actions)
        observation, info = self._report()
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> np.ndarray:
        """The legal actions, as sb3-contrib asks for them."""
        return self.batch.require_started().states.masks()[0].view(bool)

    def snapshot(self) -> State:
        """A copy of the position, without the game's random generator."""
        return self.batch.require_started().states[0]

    def render(self) -> Any:
        return self._renderer.render(self.snapshot())

    def close(self) -> None:
        self._renderer.close()

    def _report(self) -> tuple[Any, dict[str, Any]]:
        batch, games = self.batch, self.batch.everyone
        masks = batch.states.masks(games)
        info = {name: values.item() for name, values in batch.counters(games).items()}
        info["action_mask"] = masks[0]
        if batch.over[0]:
            info["end"] = batch.end_names(games)[0]
        if self.render_mode == "human":
            self.render()
        return row_of(batch.observe(games, masks), 0), info
