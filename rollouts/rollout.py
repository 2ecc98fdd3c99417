"""Experience for a learner: the loop's steps, gathered into arrays."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ..common.arrays import map_arrays, row_of
from ..common.errors import UsageError
from ..common.memory import require_memory
from ..common.options import whole_number
from ..policies.specs import PolicyLike, prepared_policy
from .drivers import Driver, Envs, driver_of
from .loop import Episode, Step, play

_BYTES_A_STEP, _BYTES_A_PLACE = 1500, 100  # a `Step`'s objects; one env's entries in all the arrays


class Rollout:
    """Arrays `[time, env, ...]`, zero wherever `valid` is false.

    A step is not valid if its env had played its share of episodes, or spent it on an autoreset.
    `observations` and `masks` are large and mostly padding when episodes differ in length, so they
    are kept as `flat_observations` and `flat_masks`, in the order of `array[valid]`, and spread
    out only when asked for.

    `cut` marks the steps after which a game went on unseen: a truncation, or the end of a segment.
    `bootstrap_observations`, `bootstrap_masks` and `bootstrap_players` hold what came next, in the
    order of `array[cut]`.
    """

    def __init__(self, size: int, steps: list[Step], seen: Any, cuts: list["_Cut"]) -> None:
        self.valid = np.zeros((len(steps), size), bool)
        for time, step in enumerate(steps):
            self.valid[time, step.games] = True
        self.flat_observations = seen
        self.flat_masks = np.concatenate([step.masks for step in steps])
        self.steps = len(self.flat_masks)
        self.actions, self.rewards, self.players, self.terminated, self.truncated = (
            self._spread(np.concatenate([getattr(step, name) for step in steps]))
            for name in ("actions", "rewards", "players", "terminated", "truncated")
        )
        self.episodes: list[Episode] = [episode for step in steps for episode in step.episodes]

        self.cut = np.zeros_like(self.valid)
        for cut in cuts:
            self.cut[cut.time, cut.games] = True
        self.bootstrap_observations = _join([cut.observations for cut in cuts])
        self.bootstrap_masks = np.concatenate([cut.masks for cut in cuts])
        self.bootstrap_players = np.concatenate([cut.players for cut in cuts])

    @cached_property
    def observations(self) -> Any:
        return map_arrays(self._spread, self.flat_observations)

    @cached_property
    def masks(self) -> np.ndarray:
        return self._spread(self.flat_masks)

    def _spread(self, flat: np.ndarray) -> np.ndarray:
        if len(flat) == self.valid.size:
            return flat.reshape(self.valid.shape + flat.shape[1:])
        require_memory(self.valid.size * _row_bytes(flat), "padding", "read the flat_ arrays")
        spread = np.zeros(self.valid.shape + flat.shape[1:], flat.dtype)
        spread[self.valid] = flat
        return spread


class _Store:
    """Observations, end to end. Where their number is bounded, each goes straight to its place,
    and its own memory is reused while it is still in the cache."""

    def __init__(self, bound: int | None) -> None:
        self._bound, self._count = bound, 0
        self._parts: list[Any] = []

    def add(self, observations: Any, count: int) -> None:
        if self._bound is None:
            self._parts.append(observations)
            return
        if not self._parts:
            self._parts.append(map_arrays(self._room_for, observations))
        rows = row_of(self._parts[0], slice(self._count, self._count + count))
        map_arrays(np.copyto, rows, observations)
        self._count += count

    def joined(self) -> Any:
        if self._bound is None:
            return _join(self._parts)
        return row_of(self._parts[0], slice(self._count))

    def _room_for(self, array: np.ndarray) -> np.ndarray:
        return np.empty((self._bound or 0, *array.shape[1:]), array.dtype)


class Footprint:
    """The memory that a rollout takes, judged from any observations and masks of its envs."""

    def __init__(self, envs: int, observations: Any, masks: np.ndarray) -> None:
        sizes = list[int]()
        map_arrays(lambda array: sizes.append(_row_bytes(array)), (observations, masks))
        self._envs, self._bytes_a_move = envs, 2 * sum(sizes)  # joining them makes a copy

    def require(self, steps: int, remedy: str, moves: int | None = None) -> None:
        """For that many steps of the batch, with `moves` moves in all if some envs were idle."""
        moves = steps * self._envs if moves is None else moves
        needed = moves * self._bytes_a_move + steps * (_BYTES_A_STEP + self._envs * _BYTES_A_PLACE)
        require_memory(needed, f"a rollout of {steps:,} steps in {self._envs:,} envs", remedy)


class _Cut:
    def __init__(self, driver: Driver, time: int, games: np.ndarray) -> None:
        self.time, self.games = time, games
        self.observations, self.masks = driver.observe(games)
        self.players = driver.players(games)


def rollout(
    envs: Envs,
    policy: PolicyLike | Sequence[PolicyLike],
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | Sequence[int] | None = None,
) -> Rollout:
    """Play `policy`, or a pair of them in two seats, in any vector env with discrete actions.

    `episodes` resets the envs and plays that many whole episodes. `steps` plays that many steps in
    every env, going on from the last call; it resets only the first time, or if given a `seed`.
    """
    if (steps is None) == (episodes is None):
        raise UsageError("rollout needs either steps or episodes, and not both")
    name, count = ("steps", steps) if episodes is None else ("episodes", episodes)
    whole_number(name, count, 1, 2**62)
    driver = driver_of(envs)
    policies: Any = policy if isinstance(policy, list | tuple) else [policy]
    seats = [prepared_policy(seat, driver.game) for seat in policies]
    if episodes is not None or seed is not None or not driver.started:
        driver.reset(seed)
    seen = _Store(None if steps is None else steps * driver.size)
    played, cuts = [], [_Cut(driver, 0, np.zeros(0, np.int64))]
    footprint, moves = Footprint(driver.size, cuts[0].observations, cuts[0].masks), 0
    footprint.require(steps or 1, "use fewer envs or steps")
    for time, step in enumerate(islice(play(driver, seats, episodes, observe=True), steps)):
        moves += len(step.games)
        if steps is None:  # how long episodes last is known only as they are played
            footprint.require(time + 1, "use fewer envs, or cut episodes sooner", moves)
        seen.add(step.observations, len(step.games))
        step.observations = None
        played.append(step)
        goes_on = ~step.terminated if time + 1 == steps else step.truncated & ~step.terminated
        if goes_on.any():
            cuts.append(_Cut(driver, time, step.games[goes_on]))
    return Rollout(driver.size, played, seen.joined(), cuts)


def _row_bytes(array: np.ndarray) -> int:
    return array.itemsize * math.prod(array.shape[1:])


def _join(batches: list[Any]) -> Any:
    return map_arrays(lambda *arrays: np.concatenate(arrays), *batches)
