"""Keeping the moves of games as they are played, for replays."""

from array import array
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...rollouts.drivers import Driver
from .format import UNFINISHED, Replay, Result


class ReplayWriter:
    """Every move of one episode in each env: an opponent's too, and those that stood in for
    illegal ones. A replay therefore needs no policy, and no generator but the game's own.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver, self._game = driver, driver.batches[0].game
        for place, batch in enumerate(driver.batches):
            batch.on_moves = partial(self._add, place)
        self.lengths = np.zeros(driver.size, np.int64)
        self._moves = np.zeros((driver.size, 64), np.min_scalar_type(self._game.num_actions))
        self._longest = 0  # no game has more moves than this

    def moves(self, env: int) -> np.ndarray:
        return self._moves[env, : self.lengths[env]]

    def result(self, env: int) -> Result:
        place, row = divmod(env, self._driver.size // len(self._driver.batches))
        batch = self._driver.batches[place]
        end = batch.end_names(np.array([row]))[0] if batch.over[row] else UNFINISHED
        return Result(end, int(batch.records["score"][row]))

    def replay(
        self, env: int, seed: int, players: Sequence[str] = (), position: str | None = None
    ) -> Replay:
        """`players` are in the order of their seats; but against an opponent, it comes second."""
        is_second = not self._driver.both_seats and self._driver.players(np.array([env]))[0] == 1
        actions = array(self._moves.dtype.char, self.moves(env).tobytes())  # a list is far larger
        players = players[::-1] if is_second else players
        return Replay(self._game, seed, actions, self.result(env), players, position)

    def _add(self, place: int, rows: np.ndarray, actions: np.ndarray) -> None:
        games = place + rows
        if self._longest == self._moves.shape[1]:
            self._longest = int(self.lengths.max())
            if 2 * self._longest > self._moves.shape[1]:
                self._moves = np.concatenate([self._moves, np.zeros_like(self._moves)], axis=1)
        self._moves[games, self.lengths[games]] = actions
        self.lengths[games] += 1
        self._longest += 1
