"""Positions for Python code: many as `States`, one as a `State`.

Users hold both, and kernels check nothing. So the methods here check every argument, and the
records themselves are never handed out.
"""

import operator
import zlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ...common.errors import RulesError, UsageError
from ..jit.threads import thread_pool
from . import kernels
from .observations import NO_MASKS, masks_of, observations_of
from .rng import checked_rngs, make_rngs
from .rules import RUNNING, STUCK, Record, utility
from .spec import GameSpec
from .text import write_text

_UNUSED_RNG = make_rngs([0])


class States:
    """A batch of positions, which `records` must be sound ones of. Indexing gives a `State`."""

    def __init__(self, game: GameSpec, records: np.ndarray, threads: int = 1) -> None:
        self._game, self._records, self._threads = game, records, threads

    @property
    def game(self) -> GameSpec:
        return self._game

    @property
    def records(self) -> np.ndarray:
        return frozen(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: int) -> "State":
        return State(States(self._game, self._records.take([operator.index(index)])))

    def __iter__(self) -> Iterator["State"]:
        return (self[index] for index in range(len(self)))

    def take(self, games: np.ndarray) -> "States":
        """A copy of some rows."""
        return States(self._game, self._records.take(self._rows(games)))

    def after(self, actions: np.ndarray, rngs: np.ndarray) -> "States":
        """A copy in which each game has played its action."""
        game, size = self._game, len(self._records)
        games, actions, rewards = np.arange(size), as_actions(actions, size), np.zeros(size)
        arrays = (self._records.take(games), *kernels.new_counters(size), checked_rngs(rngs, size))
        moves = (games, actions, rewards)
        if kernels.play_actions(None, game.rules, game.num_actions, *arrays, False, *moves):
            action = actions[np.isnan(rewards).argmax()]
            raise UsageError(f"action {action} is illegal in this position")
        return States(game, arrays[0])

    def masks(self, games: np.ndarray | None = None) -> np.ndarray:
        """The legal actions, `[games, actions]`, int8."""
        return masks_of(self._game, thread_pool(self._threads), self._records, self._rows(games))

    def observe(
        self,
        kind: str,
        games: np.ndarray | None = None,
        observers: np.ndarray | None = None,
        masks: np.ndarray = NO_MASKS,
    ) -> np.ndarray:
        """Observations, `[games, ...]`. `observers` names a player for every row of the batch.

        `masks` is filled in the same pass, which is quicker than asking for them.
        """
        game, games, seats = self._game, self._rows(games), self._seats(observers)
        shape = (len(games), game.num_actions)
        if masks is not NO_MASKS and not _can_fill(masks, shape):
            raise UsageError(f"masks must be a writable int8 array of shape {shape}")
        pool = thread_pool(self._threads)
        return observations_of(game, kind, pool, self._records, seats, games, masks)

    def _rows(self, games: Any) -> np.ndarray:
        """NumPy's own indexing checks them."""
        rows = np.arange(len(self._records))
        if games is not None and (rows := rows[games]).ndim != 1:
            raise IndexError(f"games must be a list of rows, not {games!r:.80}")
        return rows

    def _seats(self, observers: Any) -> np.ndarray:
        if observers is None:
            return np.full(len(self), kernels.MOVER)
        seats = whole_numbers("observers", observers, len(self))
        for seat in set(seats.tolist()) - {kernels.MOVER}:
            _checked_player(self._game, seat)
        return seats


class State:
    """One position, for hand-written search. It never changes: `result` gives a new one."""

    def __init__(self, batch: States) -> None:
        self._batch, self._record = batch, records_of(batch)[0]

    @classmethod
    def start(cls, game: GameSpec, seed: int) -> Self:
        records, first = np.zeros(1, game.dtype), np.arange(1)
        kernels.start_games(game.rules, records, *kernels.new_counters(1), make_rngs([seed]), first)
        return cls(States(game, records))

    @property
    def batch(self) -> States:
        return self._batch

    @property
    def game(self) -> GameSpec:
        return self._batch.game

    @property
    def record(self) -> Record:
        """Read-only. `Game.state_of` takes an edited copy."""
        return self._batch.records[0]

    @property
    def player(self) -> int:
        return int(self._record["player"])

    @property
    def terminal(self) -> bool:
        return bool(self._record["end"] != RUNNING)

    def utility(self, player: int = 0) -> int:
        """With two players, 1, 0 or -1 for `player` (0 until the end); alone, the score so far."""
        return int(utility(self._record, _checked_player(self.game, player)))

    def legal_actions(self) -> list[int]:
        if self.terminal:
            return []
        if not (actions := self._batch.masks()[0].nonzero()[0].tolist()):
            raise RulesError(STUCK)
        return actions

    def observe(self, kind: str = "board", player: int | None = None) -> np.ndarray:
        observers = None if player is None else np.array([_checked_player(self.game, player)])
        return self._batch.observe(kind, None, observers)[0]

    def result(self, action: int, seed: int | None = None) -> "State":
        """The position after `action`. In a game of chance `seed` picks the outcome."""
        game, actions = self.game, one_action(action, self.game)
        if self.terminal:
            raise UsageError("the game is over: there is no move to make")
        if seed is None:  # repeatable, yet not the same draw at every move
            records = records_of(self._batch)
            seed = zlib.crc32(records.tobytes(), int(actions[0])) if game.chance else 0
        return State(self._batch.after(actions, make_rngs([seed]) if game.chance else _UNUSED_RNG))

    def to_text(self) -> str:
        return write_text(self.game, self.record)

    __str__ = to_text

    def _repr_png_(self) -> bytes:
        """How Jupyter shows it."""
        from ..rendering.raster import as_png

        return as_png(self.game.draw(self.record))

    def __eq__(self, other: object) -> bool:
        # By text, since a record may also hold bookkeeping that depends on the way there.
        same_game = isinstance(other, State) and self.game == other.game
        return same_game and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(self.to_text())

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self._batch,)


def records_of(states: States) -> np.ndarray:
    """The records themselves, for a kernel that only reads them."""
    return states._records


def unchecked_state(game: GameSpec, record: Record) -> State:
    """For a record that our own code made, or that no kernel of ours will read."""
    return State(States(game, np.array([record], game.dtype)))


def frozen(array: np.ndarray) -> np.ndarray:
    """A copy that cannot be made writable."""
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def as_actions(actions: Any, count: int) -> np.ndarray:
    return whole_numbers("actions", actions, count)


def whole_numbers(name: str, values: Any, count: int) -> np.ndarray:
    """A user's values as a new int64 array of shape `[count]`."""
    try:
        array = np.asarray(values)
    except ValueError:  # rows of unequal lengths
        raise UsageError(f"expected {name} of shape ({count},), not {values!r:.80}") from None
    if array.shape != (count,):
        raise UsageError(f"expected {name} of shape ({count},), not {array.shape}")
    if count and array.dtype.kind not in "iu":
        raise UsageError(f"{name} must be whole numbers, not {array.dtype} such as {array[0]}")
    return array.astype(np.int64)


def one_action(action: Any, game: GameSpec) -> np.ndarray:
    """A single action as a batch of one, if it is in the action space."""
    try:
        index = -1 if isinstance(action, bool) else operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < game.num_actions:
        raise outside_action_space(action, game.num_actions)
    return np.array([index], np.int64)


def outside_action_space(action: Any, num_actions: int) -> UsageError:
    return UsageError(
        f"an action is a whole number from 0 to {num_actions - 1}, not {action!r:.80}"
    )


def _checked_player(game: GameSpec, player: int) -> int:
    if player not in range(game.players):
        raise UsageError(f"{game.name} has no player {player!r:.80}")
    return int(player)


def _can_fill(masks: Any, shape: tuple[int, int]) -> bool:
    is_array = isinstance(masks, np.ndarray) and masks.flags.carray
    return is_array and masks.shape == shape and masks.dtype == np.int8
