"""One piece of lookahead, around any scorer of placements."""

from typing import Any, ClassVar

import numpy as np

from ....common.errors import UsageError
from ....common.options import Options, option
from ....envs.core.game import Game
from ....envs.core.rng import make_rngs
from ....envs.core.rules import RUNNING
from ....envs.core.state import States, records_of
from ....envs.games.tetris.features import MOVE_FEATURES
from ....envs.games.tetris.pieces import NUM_PIECES
from ...backups import back_up
from ...policy import STATE, Scoring, Turn, Wrapping, running_games

_DEATH = -1e6  # the score of a piece that has nowhere to go
_AT_ONCE = 32  # placements, so that their next positions stay in the cache


class Lookahead(Wrapping, Options):
    """Of a scorer's best placements, the one after which the next piece fares best on average."""

    reads = STATE
    wraps: ClassVar[str] = "scorer"

    scorer: str = option("dt10", "a controller, pretrained, or the run folder of a scorer")
    top: int = option(4, "placements that are looked at", 1, 64)
    margin: float | None = option(None, "skip those that score this far below the best", 0)
    below: float | None = option(None, "look ahead only where the best score is below this")

    def prepare(self, game: Game | None) -> None:
        kind = self.inner.reads
        has_rows = game and kind in game.views and game.view(kind).has_row_per_action()
        if not (isinstance(self.inner, Scoring) and has_rows):
            raise UsageError(f"lookahead needs a scorer of placements, which {self.scorer} is not")
        self.inner.prepare(game)

    def act(self, turn: Turn) -> np.ndarray:
        states, _ = running_games(turn)
        rows, masks = self._observe(states)
        scores = self._scores(rows, masks)
        actions = np.argsort(-scores, axis=1, kind="stable")[:, : self.top]
        own = np.take_along_axis(scores, actions, axis=1)
        wanted = own > np.maximum(
            _DEATH, own[:, :1] - (np.inf if self.margin is None else self.margin)
        )
        wanted &= own[:, :1] < (np.inf if self.below is None else self.below)
        wanted &= wanted[:, 1:2].any(axis=1, keepdims=True)  # a lone candidate needs no thought
        worth = np.full(actions.shape, -np.inf)
        candidates = np.argwhere(wanted)
        for first in range(0, len(candidates), _AT_ONCE):
            games, places = candidates[first : first + _AT_ONCE].T
            chosen = actions[games, places]
            worth[games, places] = self._prospects(states.take(games), chosen, rows[games, chosen])
        return actions[np.arange(len(actions)), worth.argmax(axis=1)]

    def _prospects(self, states: States, actions: np.ndarray, own_rows: np.ndarray) -> np.ndarray:
        """The mean, over the pieces that may come next, of the best score after each action."""
        game: Any = states.game
        if isinstance(self.inner, Scoring) and self.inner.objective:
            return back_up(self.inner, states, actions, self.inner.objective, 1.0).values
        records = records_of(states)
        bags = 1 << records["preview"][:, 0].astype(int) if game.preview else records["bag"]
        origins, pieces = (bags[:, None] >> np.arange(NUM_PIECES) & 1).nonzero()
        after = states.after(actions, make_rngs([0]).repeat(len(actions)))
        following = records_of(after).take(origins)
        following["piece"], following["end"] = pieces, RUNNING
        rows, masks = self._observe(States(game, following))
        if rows.ndim == 3:  # two placements are scored as one, so what describes a move adds up
            rows[:, :, :MOVE_FEATURES] += own_rows[origins, None, :MOVE_FEATURES]
        return np.bincount(origins, self._scores(rows, masks).max(axis=1)) / np.bincount(origins)

    def _observe(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        masks = np.empty((len(states), states.game.num_actions), np.int8)
        return states.observe(self.inner.reads, masks=masks), masks

    def _scores(self, rows: np.ndarray, masks: np.ndarray) -> np.ndarray:
        assert isinstance(self.inner, Scoring)
        return np.where(masks, self.inner.scores(rows, masks), _DEATH)
