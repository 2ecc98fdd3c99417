"""Any game as a native Gymnasium vector environment."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...common.arrays import row_of
from ...common.errors import UsageError, unknown
from ...common.options import whole_number
from ..core.batch import NOT_OVER, Batch
from ..core.state import States, as_actions
from ..rendering.renderer import METADATA, Renderer
from .conversions import keep_text_in_infos


class GameVectorEnv(VectorEnv[Any, Any, Any]):
    """Env i under seed s plays exactly what the single environment plays under seed s + i."""

    def __init__(
        self, batch: Batch, autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP
    ) -> None:
        self._batch, self.game = batch, batch.game
        self.num_envs = len(batch.everyone)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = batch.observation_space
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self._all_present = np.ones(self.num_envs, bool)
        self._seeds = batch.first_seeds.copy()

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """Each game's latest seed, as Gymnasium's own vector envs give them."""
        return tuple(self._seeds)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        batch = self._batch
        position = batch.read_position(options)
        games = self._games_to_reset(options)
        seeds = seed_list(seed, self.num_envs)
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
        seeded = {game: own for game in games.tolist() if (own := seeds[game]) is not None}
        with batch.lock:
            batch.seed(np.array(list(seeded), np.int64), list(seeded.values()))
            batch.start(games, position)
            for game, own in seeded.items():
                self._seeds[game] = own
            observations, infos = self._report(batch.everyone)
            return observations, infos if len(games) == self.num_envs else self._report(games)[1]

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        with self._batch.lock:
            batch = self._batch.require_started()
            actions = as_actions(actions, len(batch.everyone))
            if self.autoreset_mode is AutoresetMode.DISABLED and batch.over.any():
                raise UsageError(f"env {batch.over.argmax()} is over: reset it, with a reset_mask")
            rewards, terminated, truncated = batch.step(batch.everyone, actions)
            final = {}
            restarts_now = self.autoreset_mode is AutoresetMode.SAME_STEP
            if restarts_now and (done := terminated | truncated).any():
                final = self._final_report(done)
                batch.start(done.nonzero()[0])
            observations, infos = self._report(batch.everyone)
        infos |= final
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        with self._batch.lock:
            return self._batch.require_started().states.masks().view(bool)

    def snapshot(self) -> States:
        """A copy of every position, without the games' random generators."""
        with self._batch.lock:
            return self._batch.require_started().states.take(self._batch.everyone)

    def render(self) -> Any:
        states = self.snapshot()
        if self.render_mode in (None, "human"):
            return self._renderer.render(states[0])
        return tuple(self._renderer.render(state) for state in states)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _games_to_reset(self, options: dict[str, Any] | None) -> np.ndarray:
        if not options or "reset_mask" not in options:
            return self._batch.everyone
        mask = np.asarray(options["reset_mask"])
        if mask.shape != (shape := self._batch.everyone.shape) or mask.dtype != bool:
            raise UsageError(f"reset_mask must be a bool array of shape {shape}")
        if not mask.all():
            self._batch.require_started()
        return mask.nonzero()[0]

    def _report(self, games: np.ndarray) -> tuple[Any, dict[str, Any]]:
        """The observations of `games`, and infos as long as the whole batch."""
        batch = self._batch
        observations, infos, ends = batch.report(games)
        present, over = self._all_present, batch.over
        if games is not batch.everyone:
            infos = {name: self._scatter(values, games) for name, values in infos.items()}
            present, over = self._scatter(present[games], games), self._scatter(over[games], games)
            ends = self._scatter(ends, games)
        if batch.options.constant_info:
            infos["end"] = np.full(self.num_envs, NOT_OVER, object)
        infos |= {f"_{name}": present.copy() for name in infos}
        if len(finished := over.nonzero()[0]):
            if "end" not in infos:
                infos["end"], infos["_end"] = np.empty(self.num_envs, object), over.copy()
            infos["end"][finished] = batch.names_of_ends.take(ends.take(finished))
        if "end" in infos:
            keep_text_in_infos()
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def _final_report(self, done: np.ndarray) -> dict[str, Any]:
        games = done.nonzero()[0]
        observations, infos = self._report(games)
        final = np.full(self.num_envs, None)
        for row, game in enumerate(games):
            final[game] = row_of(observations, row)
        present = {"_final_obs": done, "_final_info": done.copy()}
        return {"final_obs": final, "final_info": infos} | present

    def _scatter(self, values: np.ndarray, games: np.ndarray) -> np.ndarray:
        """`values` in the rows `games` of a whole batch of zeros."""
        whole = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
        whole[games] = values
        return whole


def seed_list(seed: Any, count: int) -> list[int | None]:
    """Gymnasium's three ways to seed a batch, as one seed or `None` for each env."""
    if seed is None:
        return [None] * count
    if isinstance(seed, Integral) or not hasattr(seed, "__len__"):
        first = whole_number("seed", seed, 0)
        return list(range(first, first + count))
    if len(seed) != count:
        raise UsageError(f"expected {count} seeds, one for each env, not {len(seed)}")
    return [own if own is None else whole_number("seed", own, 0) for own in seed]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    modes = {known.name.lower(): known for known in AutoresetMode}
    try:
        return modes.get(str(mode).lower()) or AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, modes) from None
