"""Any two-player PettingZoo AEC env as a Gymnasium one, with the conventions of our own games."""

from collections import Counter
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from ..common.errors import UsageError
from ..envs.core.batch import MASK
from ..envs.task import batch_behind
from ..envs.wrappers.chains import wrappers_of
from ..envs.wrappers.effects import Effect, may_change
from ..policies.actions import ActionLayout
from ..policies.policy import Policy
from .masks import MaskFinder
from .standalone import StandalonePolicy
from .steppers import OWN_REWARD

_RESET_TRIES = 100  # an opponent may end a game before it is our turn, as by folding


class AecAsGym(gym.Env[Any, Any]):
    """Against an `opponent`, a step includes its replies, and is rewarded as `aec.last()` says.

    Without one, the caller makes every move and observes as the next player to move. A move's
    reward is then half the mover's lead in it: in a zero-sum game, just the mover's reward.
    """

    def __init__(
        self, aec: AECEnv, opponent: Policy | None, seat: int | str, place: int = 0
    ) -> None:
        self.aec, self._agents, self._seat = aec, list(aec.possible_agents), seat
        if len(self._agents) != 2:
            raise UsageError(f"a PettingZoo env must have two agents, not {len(self._agents)}")
        self._batch, self.both_seats = batch_behind(aec), opponent is None
        self.game = self._batch.game if self._batch else None
        own = self._agents if opponent is None or seat == "random" else [self._agents[int(seat)]]
        first, *others = [(aec.observation_space(agent), aec.action_space(agent)) for agent in own]
        if any(other != first for other in others):
            raise UsageError("the agents' spaces differ: play in seat 0 or 1, against an opponent")
        self.observation_space, self.action_space = first
        self._find_masks = MaskFinder(aec, ActionLayout.of(self.action_space))
        self._opponent = opponent and StandalonePolicy(opponent, aec, place, place)
        self._is_shaped = any(may_change(each, Effect.REWARD) for each in wrappers_of(aec))
        self._earned = Counter[Any]()  # by each agent, beneath the wrappers, in the step under way

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(_RESET_TRIES):
            self.aec.reset(seed, options or None)
            if self._opponent:
                seat = self.np_random.integers(2) if self._seat == "random" else self._seat
                self._own = self._agents[int(seat)]
                self._opponent.reset(int(self.np_random.integers(2**62)))
            observation, _, terminated, truncated, info = self._next_turn()
            if not (terminated or truncated):
                return observation, info
            seed = int(self.np_random.integers(2**31))
        raise UsageError("the opponent keeps ending the game before your first move")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        mover = self.aec.agent_selection
        self._earned.clear()
        self._move(action if np.ndim(action) else int(action))
        lead, own_lead = (_lead(mover, each.rewards) for each in (self.aec, self.aec.unwrapped))
        observation, reward, terminated, truncated, info = self._next_turn()
        reward = lead / 2 if self.both_seats else reward
        if self._is_shaped:
            info[OWN_REWARD] = float(own_lead / 2 if self.both_seats else self._earned[mover])
        return observation, float(reward), terminated, truncated, info

    def close(self) -> None:
        self.aec.close()

    def _move(self, action: Any) -> None:
        self.aec.step(action)
        self._earned.update(self.aec.unwrapped.rewards)

    def _next_turn(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play on until the caller is to move, or has no move left."""
        aec = self.aec
        while True:
            observation, reward, terminated, truncated, info = aec.last()
            agent, is_over = aec.agent_selection, terminated or truncated
            if self._opponent and agent != self._own and not is_over:
                self._move(self._opponent(observation, info))
            elif (self._opponent and agent != self._own) or (
                self.both_seats and is_over and not all(map(self._is_over, aec.agents))
            ):
                aec.step(None)
            else:
                break
        # Infos must stack, so only those that the loop reads go on.
        known = {key: info[key] for key in ("score", "end") if self.game and key in info}
        known |= {MASK: self._find_masks(observation, info)[0], "player": self._agents.index(agent)}
        return observation, reward, bool(terminated), bool(truncated), known

    def _is_over(self, agent: object) -> bool:
        return self.aec.terminations[agent] or self.aec.truncations[agent]


def _lead(mover: object, rewards: dict[Any, float]) -> float:
    return sum(own if agent == mover else -own for agent, own in rewards.items())
