"""Keeping the moves of games as they are played, for replays."""

from array import array
from collections.abc import Sequence

import numpy as np

from ...common.errors import UsageError
from ...rollouts.drivers import Driver, NativeDriver
from .format import UNFINISHED, Replay, Result


class ReplayWriter:
    """Every move of one episode in each env: an opponent's too, and those that stood in for
    illegal ones. A replay therefore needs no policy, and no generator but the game's own.
    """

    def __init__(self, driver: Driver) -> None:
        if not isinstance(driver, NativeDriver):
            raise UsageError("only gridplay's own games have replays")
        self.batch = driver.batch
        self.batch.on_moves = self._add
        self.lengths = np.zeros(driver.size, np.int64)
        self._moves = np.zeros((driver.size, 64), np.min_scalar_type(self.batch.game.num_actions))
        self._longest = 0  # no game has more moves than this

    def moves(self, env: int) -> np.ndarray:
        return self._moves[env, : self.lengths[env]]

    def result(self, env: int) -> Result:
        end = self.batch.end_names(np.array([env]))[0] if self.batch.over[env] else UNFINISHED
        return Result(end, int(self.batch.records["score"][env]))

    def replay(
        self, env: int, seed: int, players: Sequence[str] = (), position: str | None = None
    ) -> Replay:
        """`players` are in the order of their seats; but against an opponent, it comes second."""
        batch = self.batch
        players = players[::-1] if batch.opponent and batch.seats[env] == 1 else players
        actions = array(self._moves.dtype.char, self.moves(env).tobytes())  # a list is far larger
        return Replay(batch.game, seed, actions, self.result(env), players, position)

    def _add(self, games: np.ndarray, actions: np.ndarray) -> None:
        if self._longest == self._moves.shape[1]:
            self._longest = int(self.lengths.max())
            if 2 * self._longest > self._moves.shape[1]:
                self._moves = np.concatenate([self._moves, np.zeros_like(self._moves)], axis=1)
        self._moves[games, self.lengths[games]] = actions
        self.lengths[games] += 1
        self._longest += 1
