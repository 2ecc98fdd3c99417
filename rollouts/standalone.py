"""A policy as a plain callable, for a user's own loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..common.arrays import map_arrays, row_of
from ..common.errors import UsageError
from ..common.options import whole_number
from ..envs.core.batch import POLICY_STREAM, as_actions
from ..envs.core.rng import make_rngs, split_rngs
from ..envs.core.state import States
from ..policies.policy import OBSERVATION, Turn, inputs_for
from ..policies.specs import PolicyLike, prepared_policy


class StandalonePolicy:
    """`policy(observation, info) -> action`; around a vector env, a batch of them."""

    def __init__(self, spec: PolicyLike, env: Any, seed: int) -> None:
        self._env, self._batch = env, getattr(env.unwrapped, "batch", None)
        self.policy = prepared_policy(spec, self._batch.game if self._batch else None)
        self._is_vector = hasattr(env, "num_envs")
        self._games = np.arange(env.num_envs if self._is_vector else 1)
        self._rngs = make_rngs(range(seed, seed + len(self._games)), POLICY_STREAM)
        self._episodes = np.full(len(self._games), -1)

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        self._notice_new_episodes()
        if not self._is_vector:
            observation = _as_batch(observation)
        masks = self._masks(observation, info or {})
        games = np.flatnonzero(masks.any(axis=1))  # an env that is about to autoreset needs no move
        actions = np.zeros(len(self._games), np.int64)
        if len(games):
            if self.policy.reads == OBSERVATION:
                inputs = row_of(observation, games)
            else:
                inputs = inputs_for(self.policy, self._states, games)
            turn = Turn(inputs, masks[games], games, split_rngs(self._rngs, games))
            actions[games] = as_actions(self.policy.act(turn), len(games))
        elif not self._is_vector:
            raise UsageError("the game is over: there is no move to choose")
        return actions if self._is_vector else int(actions[0])

    def _notice_new_episodes(self) -> None:
        episodes = (
            self._batch.counters["episodes"].copy() if self._batch else np.zeros(len(self._games))
        )
        new = (episodes != self._episodes).nonzero()[0]
        self._episodes = episodes
        if len(new):
            self.policy.reset(new)

    def _states(self) -> States:
        if self._batch is None:
            raise UsageError("this policy reads the game's state, which this env does not offer")
        return self._batch.require_started().states

    def _masks(self, observation: Any, info: Mapping[str, Any]) -> np.ndarray:
        if self._batch is not None:
            return self._states().masks()
        for source in (info, observation):
            if isinstance(source, Mapping) and "action_mask" in source:
                return (
                    np.array(source["action_mask"], bool)
                    .view(np.int8)
                    .reshape(len(self._games), -1)
                )
        space = self._env.single_action_space if self._is_vector else self._env.action_space
        return np.ones((len(self._games), space.n), np.int8)


def make_policy(spec: PolicyLike, env: Any, seed: int = 0) -> StandalonePolicy:
    """A callable `policy(observation, info) -> action` for `env`, wrapped or PettingZoo."""
    return StandalonePolicy(spec, env, whole_number("seed", seed, 0))


def _as_batch(observation: Any) -> Any:
    return map_arrays(lambda array: np.asarray(array)[None], observation)
