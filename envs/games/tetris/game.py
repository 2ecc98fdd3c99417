"""Tetris as a `Game`: its options, and the text of its positions."""

from types import MappingProxyType
from typing import Literal

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.game import Game
from ...core.positions import Position, settle_end
from ...core.rules import RUNNING, Record
from .notation import (
    bag_letters,
    drop_name,
    letters_of,
    read_bag,
    read_columns,
    read_pieces,
    rows_of,
)
from .pieces import NAMES, NUM_PIECES, TURNS, unpack_columns
from .rules import (
    ENDS,
    FIELDS,
    MAX_HEIGHT,
    MAX_PREVIEW,
    MAX_WIDTH,
    TOPPED_OUT,
    TetrisRules,
)
from .views import VIEWS

_REWARDS = {"lines": (0.0, 1.0, 0.0), "survival": (1.0, 10.0, -10.0)}  # a piece, a line, dying


class Tetris(Game):
    """Choose a column and a rotation for each piece; full rows clear."""

    name = "tetris"
    chance = True
    num_outcomes = NUM_PIECES
    ends = ENDS
    fields = MappingProxyType(FIELDS)
    views = MappingProxyType(VIEWS)
    info_fields = ("piece",)
    score_name = "lines"
    score_range = (0, None)
    _picture = "gridplay.envs.games.tetris.picture:TetrisPicture"

    width: int = option(10, "columns", 4, MAX_WIDTH)
    height: int = option(20, "rows", 4, MAX_HEIGHT)
    randomizer: Literal["uniform", "bag"] = option("uniform", "how pieces are dealt")
    preview: int = option(0, "how many coming pieces are shown", 0, MAX_PREVIEW)
    reward: Literal["lines", "survival"] = option("lines", "what is rewarded")

    @property
    def num_actions(self) -> int:
        return TURNS * self.width

    @property
    def forfeit_reward(self) -> float:
        return _REWARDS[self.reward][-1]

    def make_rules(self) -> TetrisRules:
        use_bag = self.randomizer == "bag"
        return TetrisRules(self.width, self.height, self.preview, use_bag, *_REWARDS[self.reward])

    def action_name(self, action: int) -> str:
        return drop_name(action)

    def outcome_name(self, outcome: int) -> str:
        return f"piece {NAMES[outcome]}"

    def stack(self, state: Record) -> np.ndarray:
        """The filled cells, `[height, width]`, top row first."""
        return unpack_columns(state.columns[: self.width], self.height)

    def write_position(self, state: Record, position: Position) -> None:
        position.fields["cleared"] = str(state.cleared)
        position.fields["piece"] = NAMES[state.piece]
        if self.preview:
            position.fields["preview"] = letters_of(state.preview[: self.preview])
        if self.randomizer == "bag":
            position.fields["bag"] = bag_letters(state.bag)
        position.rows = rows_of(self.stack(state))

    def read_position(self, position: Position, state: Record) -> None:
        state.columns[: self.width] = read_columns(position, self.height, self.width)
        if state.score < 0:
            raise UsageError("the score is negative")
        state.cleared = position.number("cleared", 0, 4, default=0)
        (state.piece,) = read_pieces("piece", position.text("piece"), 1)
        preview = position.text("preview", "")
        state.preview[: self.preview] = read_pieces("preview", preview, self.preview)
        state.bag = read_bag(position.text("bag", "") if self.randomizer == "bag" else "")
        settle_end(state, RUNNING if self.make_rules().can_place(state) else TOPPED_OUT)
