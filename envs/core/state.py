"""Positions for Python code: many as `States`, one as a `State`."""

import operator
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...common.errors import UsageError
from ..jit.threads import thread_pool
from . import kernels
from .positions import write_text
from .rng import make_rngs
from .rules import RUNNING, Record, utility

if TYPE_CHECKING:
    from .game import Game

_FIRST = np.zeros(1, np.int64)
_NO_MASKS = np.zeros((0, 0), np.int8)
NO_INFO = np.zeros((0, 0), np.int64)
_UNUSED_RNG = make_rngs([0])


class States:
    """A batch of positions. Kernels take its `records`; indexing gives a `State`."""

    def __init__(self, game: "Game", records: np.ndarray, threads: int = 1) -> None:
        self.game, self.records, self._threads = game, records, threads

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> "State":
        return State(self.game, self.records.take([index]))

    def __iter__(self) -> Iterator["State"]:
        return (self[index] for index in range(len(self)))

    def take(self, games: np.ndarray) -> "States":
        """A copy of some rows."""
        return States(self.game, self.records.take(games))

    def after(self, actions: np.ndarray, rngs: np.ndarray) -> "States":
        """A copy in which each running game has played its int64 action."""
        game, games, rewards = self.game, np.arange(len(self)), np.zeros(len(self))
        arrays = (self.records.take(games), *kernels.new_counters(len(self)), rngs)
        moves = (games, actions, rewards)
        if kernels.play_actions(None, game.rules, game.num_actions, *arrays, False, *moves):
            action = actions[np.isnan(rewards).argmax()]
            raise UsageError(f"action {action} is illegal in this position")
        return States(game, arrays[0])

    def masks(self, games: np.ndarray | None = None) -> np.ndarray:
        """The legal actions, `[games, actions]`, int8."""
        games = np.arange(len(self)) if games is None else games
        masks = np.empty((len(games), self.game.num_actions), np.int8)
        kernels.write_masks(thread_pool(self._threads), self.game.rules, self.records, games, masks)
        return masks

    def observe(
        self,
        kind: str,
        games: np.ndarray | None = None,
        observers: np.ndarray | None = None,
        masks: np.ndarray = _NO_MASKS,
        info: np.ndarray = NO_INFO,
    ) -> np.ndarray:
        """Observations, `[games, ...]`. `observers` names a player for every row of the batch.

        `masks` and `info` are filled in the same pass, which is quicker than asking for them.
        """
        games = np.arange(len(self)) if games is None else games
        observers = np.full(len(self), kernels.MOVER) if observers is None else observers
        game, pool = self.game, thread_pool(self._threads)
        view, shape, dtype = game.layout(kind)
        out = np.empty((len(games), *shape), dtype)
        inputs = (game.rules, view, self.records, observers, games)
        kernels.write_observations(pool, *inputs, out, masks, info, game.info_offsets)
        return out


class State:
    """One position, for hand-written search. It never changes: `result` gives a new one."""

    def __init__(self, game: "Game", records: np.ndarray) -> None:
        self.game = game
        self.batch = States(game, records)

    @classmethod
    def start(cls, game: "Game", seed: int) -> Self:
        records = np.zeros(1, game.dtype)
        kernels.start_games(
            game.rules, records, *kernels.new_counters(1), make_rngs([seed]), _FIRST
        )
        return cls(game, records)

    @property
    def record(self) -> Record:
        return self.batch.records[0]

    @property
    def player(self) -> int:
        return int(self.record["player"])

    @property
    def terminal(self) -> bool:
        return bool(self.record["end"] != RUNNING)

    def utility(self, player: int = 0) -> int:
        """With two players, 1, 0 or -1 for `player` (0 until the end); alone, the score so far."""
        return int(utility(self.record, self._checked(player)))

    def legal_actions(self) -> list[int]:
        return [] if self.terminal else self.batch.masks(_FIRST)[0].nonzero()[0].tolist()

    def observe(self, kind: str = "board", player: int | None = None) -> np.ndarray:
        observer = self.player if player is None else self._checked(player)
        return self.batch.observe(kind, _FIRST, np.array([observer]))[0]

    def result(self, action: int, seed: int | None = None) -> "State":
        """The position after `action`. In a game of chance `seed` picks the outcome."""
        game, actions = self.game, one_action(action, self.game)
        if self.terminal:
            raise UsageError("the game is over: there is no move to make")
        if seed is None:  # repeatable, yet not the same draw at every move
            seed = zlib.crc32(self.batch.records.tobytes(), int(actions[0])) if game.chance else 0
        rngs = make_rngs([seed]) if game.chance else _UNUSED_RNG
        return State(game, self.batch.after(actions, rngs).records)

    def to_text(self) -> str:
        return write_text(self.game, self.record)

    __str__ = to_text

    def __eq__(self, other: object) -> bool:
        # By text, since a record may also hold bookkeeping that depends on the way there.
        same_game = isinstance(other, State) and self.game == other.game
        return same_game and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(self.to_text())

    def _checked(self, player: int) -> int:
        if player not in range(self.game.players):
            raise UsageError(f"{self.game.name} has no player {player!r}")
        return int(player)


def one_action(action: Any, game: "Game") -> np.ndarray:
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
