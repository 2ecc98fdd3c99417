"""A policy as a plain callable, for a user's own loop."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..common.arrays import map_arrays, row_of
from ..common.errors import UsageError
from ..common.options import whole_number
from ..envs.core.batch import POLICY_STREAM
from ..envs.core.rng import make_rngs, split_rngs
from ..envs.wrappers.monitor import monitor_of
from ..policies.actions import ActionLayout
from ..policies.memory import Memory
from ..policies.policy import GAME_OVER, OBSERVATION, Turn, ask
from ..policies.specs import PolicyLike
from .checks import EnvChecker
from .masks import MaskFinder, as_dict
from .seating import seated
from .stackable import conversion_of
from .steppers import batches_of, holding, states_of

_NO_LEGAL_ACTION = "the env gave an action mask with no legal action: is its episode over?"


class StandalonePolicy:
    """`policy(observation, info) -> action`; around a vector env, a batch of them."""

    def __init__(self, policy: PolicyLike, env: Any, seed: int, first_game: int = 0) -> None:
        self._env, self._batches = env, batches_of(env)
        game = self._batches[0].game if self._batches else None
        player, is_stale = seated(policy, env, game)
        self.policy = player.with_memory(Memory())
        self._monitor = None if self._batches and not is_stale else monitor_of(env)
        self._is_vector = hasattr(env, "num_envs")
        self._games = first_game + np.arange(env.num_envs if self._is_vector else 1)
        self._stale = self._episode_numbers() if is_stale else None
        agents = env.possible_agents if isinstance(env, AECEnv) else [None]
        self._spaces = {agent: self._spaces_of(agent) for agent in agents}
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """New episodes begin. It also notices that by itself, when its own env is reset."""
        if seed is not None:
            self._rngs = make_rngs(range(seed, seed + len(self._games)), POLICY_STREAM)
        self._episodes = np.full(len(self._games), -1)

    def __call__(self, observation: Any, info: Any = None) -> Any:
        with holding(self._batches):
            return self._choose(observation, info)

    def _choose(self, observation: Any, info: Any) -> Any:
        self._notice_new_episodes()
        space, find_masks = self._spaces[getattr(self._env, "agent_selection", None)]
        masks = find_masks(observation, as_dict(self._env, info or {}))
        if self.policy.training_task and not self._is_vector and (found := conversion_of(space)):
            space, observation = found[0], found[1](observation)
        if not self._is_vector:
            observation = map_arrays(lambda array: np.asarray(array)[None], observation)
        layout = find_masks.actions
        can_move, actions = layout.has_legal(masks), layout.first_legal(masks)
        rows = np.flatnonzero(can_move)  # an env that is about to autoreset needs no move
        if not self._batches and self.policy.training_task:
            EnvChecker(space, True).observations(observation, self._is_running(can_move), None)
        if len(rows):
            inputs = row_of(observation, rows) if self.policy.reads == OBSERVATION else None
            shown = inputs, masks[rows], self._games[rows], split_rngs(self._rngs, rows)
            turn = Turn(*shown, space, layout, self._players(rows))
            actions[rows] = ask(self.policy, turn, partial(states_of, self._batches), rows)[0]
        elif not self._is_vector:
            raise UsageError(GAME_OVER if self._batches else _NO_LEGAL_ACTION)
        actions = layout.for_env(actions)
        return actions if self._is_vector else actions[0] if layout.shape else actions.item()

    def _players(self, rows: np.ndarray) -> np.ndarray | int:
        if self._batches:
            return np.concatenate([batch.records["player"] for batch in self._batches])[rows]
        agents: list[object] = list(self._spaces)
        return agents.index(getattr(self._env, "agent_selection", None))

    def _spaces_of(self, agent: object) -> tuple[spaces.Space[Any], MaskFinder]:
        env = self._env
        if isinstance(env, AECEnv):
            seen, actions = env.observation_space(agent), env.action_space(agent)
        elif self._is_vector:
            seen, actions = env.single_observation_space, env.single_action_space
        else:
            seen, actions = env.observation_space, env.action_space
        return seen, MaskFinder(env, ActionLayout.of(actions))

    def _notice_new_episodes(self) -> None:
        episodes = self._episode_numbers()
        if self._stale is not None and (episodes == self._stale).any():
            raise UsageError(
                "reset the env after make_policy, which has given its wrappers the run's state"
            )
        new = self._games[episodes != self._episodes]
        self._episodes = episodes
        if len(new):
            self.policy.reset(new)

    def _is_running(self, can_move: np.ndarray) -> np.ndarray:
        return can_move & ~np.asarray(self._monitor.is_over if self._monitor else False)

    def _episode_numbers(self) -> np.ndarray:
        if self._monitor is not None:
            return self._monitor.episodes + np.zeros(len(self._games), np.int64)
        return np.concatenate([b.require_started().counters["episodes"] for b in self._batches])


def make_policy(spec: PolicyLike, env: Any, seed: int = 0) -> StandalonePolicy:
    """A callable `policy(observation, info) -> action`, for a loop of your own.

    Args:
        spec: A built-in policy's name, a run, a `Policy` or a function.
        env: The env in which it will play: plain, wrapped, a vector env or PettingZoo's.
        seed: The seed of the policy's own random choices.
    """
    return StandalonePolicy(spec, env, whole_number("seed", seed, 0))
