"""Tetris as a `Game`: its options, and the text of its positions."""

from string import ascii_lowercase
from types import MappingProxyType
from typing import Literal

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.game import Game
from ...core.positions import Position, settle_end
from ...core.rules import RUNNING, Record
from .pieces import NAMES, NUM_PIECES, TURNS, pack_columns
from .rules import (
    ENDS,
    FIELDS,
    FULL_BAG,
    MAX_HEIGHT,
    MAX_PREVIEW,
    MAX_WIDTH,
    TOPPED_OUT,
    TetrisRules,
)
from .views import VIEWS

_REWARDS = {"lines": (0.0, 1.0, 0.0), "survival": (1.0, 10.0, -10.0)}  # a piece, a line, dying
_SYMBOLS = ".#"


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
        """Such as `c1`: the piece's leftmost column, from `a`, and its clockwise turns."""
        return f"{ascii_lowercase[action // TURNS]}{action % TURNS}"

    def outcome_name(self, outcome: int) -> str:
        return f"piece {NAMES[outcome]}"

    def stack(self, state: Record) -> np.ndarray:
        """The filled cells, `[height, width]`, top row first."""
        return (state.columns[: self.width] >> np.arange(self.height)[::-1, None]) & 1

    def write_position(self, state: Record, position: Position) -> None:
        position.fields["cleared"] = str(state.cleared)
        position.fields["piece"] = NAMES[state.piece]
        if self.preview:
            position.fields["preview"] = "".join(NAMES[p] for p in state.preview[: self.preview])
        if self.randomizer == "bag":
            position.fields["bag"] = "".join(
                NAMES[p] for p in range(NUM_PIECES) if state.bag >> p & 1
            )
        position.rows = ["".join(_SYMBOLS[cell] for cell in row) for row in self.stack(state)]

    def read_position(self, position: Position, state: Record) -> None:
        stack = position.grid(self.height, self.width, _SYMBOLS)
        if stack.all(axis=1).any():
            raise UsageError(f"row {stack.all(axis=1).argmax()} is full, so it would have cleared")
        if state.score < 0:
            raise UsageError("the score is negative")
        state.columns[: self.width] = pack_columns(stack)
        state.cleared = position.number("cleared", 0, 4, default=0)
        (state.piece,) = _read_pieces("piece", position.text("piece"), 1)
        preview = position.text("preview", "")
        state.preview[: self.preview] = _read_pieces("preview", preview, self.preview)
        state.bag = FULL_BAG
        if self.randomizer == "bag" and (bag := position.text("bag", "")):
            state.bag = sum(1 << piece for piece in set(_read_pieces("bag", bag)))
        settle_end(state, RUNNING if self.make_rules().can_place(state) else TOPPED_OUT)


def _read_pieces(name: str, text: str, count: int | None = None) -> list[int]:
    pieces = [NAMES.find(letter) for letter in "".join(text.upper().split())]
    if -1 in pieces or count not in (None, len(pieces)):
        wanted = "some" if count is None else count
        raise UsageError(f"{name} must be {wanted} of the letters {NAMES}, not {text!r:.40}")
    return pieces
