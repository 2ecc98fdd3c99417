"""Experience for a learner: the loop's steps, gathered into arrays."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ..common.arrays import map_arrays, row_of
from ..common.errors import UsageError
from ..common.limits import require_memory
from ..common.options import whole_number
from ..policies.policy import Policy
from ..policies.specs import PolicyLike
from .fused import Block, can_fuse, play_fused
from .loop import Episode, Step, play
from .seating import seated
from .steppers import Envs, Stepper, holding, stepper_of

_Seen = tuple[Any, np.ndarray, np.ndarray]  # observations, masks and players

_BYTES_A_STEP, _BYTES_A_PLACE = 1500, 100  # a `Step`'s objects; one env's entries in all the arrays


class Rollout:
    """Arrays `[time, env, ...]`, zero wherever `valid` is false.

    A step is not valid if its env had played its episodes, or spent it on an autoreset.
    Observations and masks are large, and mostly padding when episodes differ in length, so they are
    kept in `flat_` arrays, in the order of `array[valid]`, and padded only when asked for.

    The `next_` arrays hold where each step led: at an episode's end its last observation, never
    the first of the next. `cut` marks the steps to bootstrap at, after which a game went on unseen:
    a truncation, or the end of a segment. The `bootstrap_` arrays are `next_...[cut]`.
    """

    def __init__(self, blocks: list[Block], seen: Any, is_segment: bool) -> None:
        valid, steps, terminals, cuts = map(list, zip(*blocks, strict=True))
        self.valid, self.is_segment = np.concatenate(valid), is_segment
        self.flat_observations = seen
        self.flat_masks = np.concatenate([step.masks for step in steps])
        self.steps = len(self.flat_masks)
        self.actions, self.rewards, self.players, self.terminated, self.truncated = (
            self._padded(np.concatenate([getattr(step, name) for step in steps]))
            for name in ("actions", "rewards", "players", "terminated", "truncated")
        )
        extras = [dict(step.extras) for step in steps if len(step.games)]
        self.extras = map_arrays(self._padded, _join(extras or [{}]))
        self.episodes: list[Episode] = [episode for step in steps for episode in step.episodes]

        self.cut, self._terminals = self.truncated & ~self.terminated, terminals
        self.cut[-1] = self.valid[-1] & ~self.terminated[-1]
        self._cuts = _join(cuts)
        self.bootstrap_observations, self.bootstrap_masks, self.bootstrap_players = self._cuts

    @cached_property
    def observations(self) -> Any:
        return map_arrays(self._padded, self.flat_observations)

    @cached_property
    def masks(self) -> np.ndarray:
        return self._padded(self.flat_masks)

    @property
    def flat_next_observations(self) -> Any:
        return self._next[0]

    @property
    def flat_next_masks(self) -> np.ndarray:
        return self._next[1]

    @cached_property
    def next_observations(self) -> Any:
        return map_arrays(self._padded, self.flat_next_observations)

    @cached_property
    def next_masks(self) -> np.ndarray:
        return self._padded(self.flat_next_masks)

    @cached_property
    def next_players(self) -> np.ndarray:
        return self._padded(self._next[2])

    @cached_property
    def _next(self) -> _Seen:
        rows = np.roll(self._padded(np.arange(self.steps)), -1, axis=0)[self.valid]
        terminated, cut = self.terminated[self.valid], self.cut[self.valid]

        def following(own: np.ndarray, terminals: np.ndarray, cuts: np.ndarray) -> np.ndarray:
            array = own[rows]
            array[terminated], array[cut] = terminals, cuts
            return array

        seen = self.flat_observations, self.flat_masks, self.players[self.valid]
        return map_arrays(following, seen, _join(self._terminals), self._cuts)

    def _padded(self, flat: np.ndarray) -> np.ndarray:
        if len(flat) == self.valid.size:
            return flat.reshape(self.valid.shape + flat.shape[1:])
        require_memory(self.valid.size * _row_bytes(flat), "padding", "read the flat_ arrays")
        padded = np.zeros(self.valid.shape + flat.shape[1:], flat.dtype)
        padded[self.valid] = flat
        return padded


class _Store:
    """Observations, end to end. Each goes straight to its place, so its own memory is reused while
    it is still in the cache. The room doubles if they are more than was `expected`."""

    def __init__(self, example: Any, expected: int) -> None:
        self._arrays, self._count = example, 0
        self._grow(expected)

    def room(self, count: int) -> Any:
        """Where the next so many go."""
        if self._count + count > self._room:
            self._grow(2 * (self._count + count))
        return row_of(self._arrays, slice(self._count, self._count + count))

    def keep(self, count: int) -> None:
        self._count += count

    def joined(self) -> Any:
        return row_of(self._arrays, slice(self._count))

    def _grow(self, room: int) -> None:
        kept, self._room = self.joined(), room
        self._arrays = map_arrays(lambda old: np.empty((room, *old.shape[1:]), old.dtype), kept)
        map_arrays(np.copyto, self.joined(), kept)


class Footprint:
    """The memory that a rollout takes in envs that have been reset."""

    def __init__(self, envs: Envs) -> None:
        sizes = list[int]()
        sample = stepper_of(envs).observe(np.zeros(0, np.int64))
        map_arrays(lambda array: sizes.append(_row_bytes(array)), sample)
        self._envs, self._bytes_a_move = envs.num_envs, 2 * sum(sizes)  # more room needs a copy

    def require(self, steps: int, remedy: str, moves: int | None = None) -> None:
        """For that many steps of the batch, with `moves` moves in all if some envs were idle."""
        moves = steps * self._envs if moves is None else moves
        needed = moves * self._bytes_a_move + steps * (_BYTES_A_STEP + self._envs * _BYTES_A_PLACE)
        require_memory(needed, f"a rollout of {steps:,} steps in {self._envs:,} envs", remedy)


def rollout(
    envs: Envs,
    policy: PolicyLike | Sequence[PolicyLike],
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | Sequence[int] | None = None,
) -> Rollout:
    """Play in any vector env, and return arrays of what happened.

    Args:
        envs: The vector env.
        policy: The policy that plays, or a list of two for the two seats.
        steps: Play this many steps in every env, going on from the last call. The envs are reset
            only the first time, or if a `seed` is given.
        episodes: Reset the envs instead, and play this many whole episodes.
        seed: One seed, or one for each env.
    """
    if (steps is None) == (episodes is None):
        raise UsageError("rollout needs either steps or episodes, and not both")
    name, count = ("steps", steps) if episodes is None else ("episodes", episodes)
    whole_number(name, count, 1, 2**62)
    stepper = stepper_of(envs)
    policies: Any = policy if isinstance(policy, list | tuple) else [policy]
    if not 1 <= len(policies) <= 2:
        raise UsageError(f"rollout takes one policy or two, not {len(policies)}")
    seats, are_stale = zip(*(seated(each, envs, stepper.game) for each in policies), strict=True)
    with holding(stepper.batches):
        if episodes is not None or seed is not None or not stepper.started or any(are_stale):
            stepper.reset(seed)
        return gather(stepper, list(seats), steps, episodes)


def one_episode_each(envs: Envs, policy: Policy, seed: Sequence[int] | None) -> list[Episode]:
    """Reset the envs and play one episode in each, keeping nothing of the steps. By env."""
    stepper = stepper_of(envs)
    stepper.reset(seed)
    return sorted(each for step in play(stepper, [policy], stepper.size) for each in step.episodes)


def gather(
    stepper: Stepper,
    seats: list[Policy],
    steps: int | None,
    episodes: int | None,
    own_step: Any = None,
) -> Rollout:
    blocks, footprint, times, moves = [], Footprint(stepper.envs), 0, 0
    footprint.require(steps or 1, "use fewer envs or steps")
    expected = stepper.latest_moves * 3 // 2 if steps is None else steps * stepper.size
    seen = _Store(stepper.observe(np.zeros(0, np.int64))[0], expected)
    if own_step is None and can_fuse(stepper, seats):
        played = play_fused(stepper, seats[0], steps, episodes, seen.room)
    else:
        loop = play(stepper, seats, episodes, observe=True, step=own_step)
        played = _as_blocks(stepper, loop, steps, seen)
    for block in played:
        blocks.append(block)
        seen.keep(len(block.step.games))
        times, moves = times + len(block.valid), moves + len(block.step.games)
        if steps is None:  # how long episodes last is known only as they are played
            footprint.require(times, "use fewer envs, or truncate episodes sooner", moves)
    stepper.latest_moves = moves
    return Rollout(blocks, seen.joined(), is_segment=steps is not None)


def _as_blocks(
    stepper: Stepper, loop: Iterator[Step], steps: int | None, seen: _Store
) -> Iterator[Block]:
    for time, step in enumerate(islice(loop, steps), 1):
        map_arrays(np.copyto, seen.room(len(step.games)), step.observations)
        step.observations, valid = None, np.zeros((1, stepper.size), bool)
        valid[0, step.games] = True
        lasts: list[_Seen | None] = [None, None]
        if step.episodes or time in (1, steps):  # the first, so that there are always arrays
            is_cut = (step.truncated | (time == steps)) & ~step.terminated
            for place, games in enumerate((step.games[step.terminated], step.games[is_cut])):
                if len(games) or time == 1:
                    lasts[place] = *stepper.observe(games), stepper.players(games)
        yield Block(valid, step, *lasts)


def _row_bytes(array: np.ndarray) -> int:
    return array.itemsize * math.prod(array.shape[1:])


def _join(batches: list[Any]) -> Any:
    given = [batch for batch in batches if batch is not None]
    return map_arrays(lambda *arrays: np.concatenate(arrays), *given)
