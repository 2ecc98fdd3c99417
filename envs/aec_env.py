"""Any two-player game as a PettingZoo environment."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from .batch import Batch
from .errors import UsageError
from .rendering import METADATA, Renderer
from .state import State, one_action

AGENTS = ("player_0", "player_1")


class GameAECEnv(AECEnv):
    """Rewards are zero-sum at every step, a forfeit included."""

    def __init__(self, batch: Batch) -> None:
        super().__init__()
        self.batch, self.game = batch, batch.game
        self.metadata = {**METADATA, "name": self.game.name, "is_parallelizable": False}
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {agent: deepcopy(batch.observation_space) for agent in AGENTS}
        self.action_spaces = {agent: spaces.Discrete(self.game.num_actions) for agent in AGENTS}
        self.render_mode = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self._observers = {agent: np.array([seat]) for seat, agent in enumerate(AGENTS)}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        batch = self.batch
        position = batch.read_position(options)
        if seed is not None:
            batch.seed(batch.everyone, [seed])
        batch.start(batch.everyone, position)
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self._skip_agent_selection = None
        self._report(False, False)

    def step(self, action: Any) -> None:
        batch, mover = self.batch.require_started(), self.agent_selection
        if not self.agents:
            raise UsageError("the game is over: call reset() before the next step()")
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        rewards, terminated, truncated = batch.step(batch.everyone, one_action(action, self.game))
        reward = rewards.item()
        self.rewards = {agent: reward if agent == mover else 0.0 - reward for agent in AGENTS}
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._report(terminated.item(), truncated.item())

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        batch = self.batch.require_started()
        states, games = batch.states, batch.everyone
        observations = states.observe(batch.options.observation, games, self._observers[agent])
        if agent == self.agent_selection:
            mask = states.masks(games)[0]
        else:
            mask = np.zeros(self.game.num_actions, np.int8)
        return {"observation": observations[0], "action_mask": mask}

    def action_masks(self) -> np.ndarray:
        return self.batch.require_started().states.masks()[0].view(bool)

    def snapshot(self) -> State:
        """A copy of the position, without the game's random generator."""
        return self.batch.require_started().states[0]

    def render(self) -> Any:
        return self._renderer.render(self.snapshot())

    def close(self) -> None:
        self._renderer.close()

    def _report(self, terminated: bool, truncated: bool) -> None:
        batch, record = self.batch, self.batch.records[0]
        self.agent_selection = AGENTS[record["player"]]
        self.terminations = dict.fromkeys(AGENTS, terminated)
        self.truncations = dict.fromkeys(AGENTS, truncated)
        shared: dict[str, Any] = {name: int(record[name]) for name in self.game.info_fields}
        if batch.options.illegal == "random":
            shared["illegal_moves"] = batch.tallies["illegal_moves"].item()
        if terminated or truncated:
            shared["end"] = batch.end_names(batch.everyone)[0]
        score = int(record["score"])
        self.infos = {AGENTS[0]: {"score": score, **shared}, AGENTS[1]: {"score": -score, **shared}}
        if self.render_mode == "human":
            self.render()
