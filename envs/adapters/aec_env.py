"""Any two-player game as a PettingZoo environment."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ...common.errors import UsageError, unknown
from ..core.batch import Batch
from ..core.state import one_action
from ..rendering.renderer import METADATA
from .gym_env import SingleGame

AGENTS = ("player_0", "player_1")
_OTHER = dict(zip(AGENTS, AGENTS[::-1], strict=True))


class GameAECEnv(SingleGame, AECEnv):
    """Rewards are zero-sum at every step, a forfeit included."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.metadata = {**METADATA, "name": self.game.name, "is_parallelizable": False}
        self.possible_agents = list(AGENTS)
        self.observation_spaces = {agent: deepcopy(batch.observation_space) for agent in AGENTS}
        self.action_spaces = {agent: spaces.Discrete(self.game.num_actions) for agent in AGENTS}
        self._observers = {agent: np.array([seat]) for seat, agent in enumerate(AGENTS)}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        with self._batch.lock:
            self._begin(seed, options)
            self.agents = list(AGENTS)
            self.rewards = dict.fromkeys(AGENTS, 0.0)
            self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
            self._skip_agent_selection = None
            self.terminations = dict.fromkeys(AGENTS, False)
            self.truncations = dict.fromkeys(AGENTS, False)
            self._report()

    def step(self, action: Any) -> None:
        with self._batch.lock:
            batch, mover = self._batch.require_started(), self.agent_selection
            if not self.agents:
                raise UsageError("the game is over: call reset() before the next step()")
            if self.terminations[mover] or self.truncations[mover]:
                self._was_dead_step(action)
                return
            actions = one_action(action, batch.game)
            rewards, terminated, truncated = batch.step(batch.everyone, actions)
            reward, other = rewards.item(), _OTHER[mover]
            self.rewards = {**self.rewards, mover: reward, other: 0.0 - reward}
            self._cumulative_rewards[mover] = reward
            self._cumulative_rewards[other] -= reward
            if terminated.item() or truncated.item():
                self.terminations = dict.fromkeys(AGENTS, terminated.item())
                self.truncations = dict.fromkeys(AGENTS, truncated.item())
            self._report()

    def last(self, observe: bool = True) -> tuple[Any, ...]:
        with self._batch.lock:
            self._batch.require_started()
            return super().last(observe)

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        with self._batch.lock:
            batch = self._batch.require_started()
            if agent not in AGENTS:
                raise unknown("agent", agent, AGENTS)
            seen, _ = batch.observe(batch.everyone, self._observers[agent])
            if agent != self.agent_selection:
                seen["action_mask"][:] = 0
        return {"observation": seen["observation"][0], "action_mask": seen["action_mask"][0]}

    def _report(self) -> None:
        batch, records = self._batch, self._batch.records
        self.agent_selection = AGENTS[records["player"].item()]
        shared = {name: records[name].item() for name in self.game.info_fields}
        if batch.options.illegal == "random":
            shared["illegal_moves"] = batch.counters["illegal_moves"].item()
        shared |= batch.end_info()
        score = records["score"].item()
        self.infos = {AGENTS[0]: {"score": score, **shared}, AGENTS[1]: {"score": -score, **shared}}
        if self.render_mode == "human":
            self.render()
