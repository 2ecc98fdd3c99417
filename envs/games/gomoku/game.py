"""Gomoku as a `Game`: its options, the names of its cells, and the text of its positions."""

from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.positions import Position, cell_name, settle_result
from ...core.rectangles import RectangularGame
from ...core.rules import RUNNING, Record
from ...core.state import State
from .notation import cells_from_offsets
from .renju import RenjuRules
from .rules import (
    BOARD_FULL,
    CONNECTED,
    EMPTIES_TO_BLOCK,
    EMPTY,
    ENDS,
    FIELDS,
    FORBIDDEN,
    MAX_SIDE,
    NO_CELL,
    GomokuRules,
)
from .views import VIEWS

_SYMBOLS = ".XO"
_EXACT = {"freestyle": 0b00, "exact": 0b11, "renju": 0b01}
_SKILL_LINES = ("x skill", "o skill")


class Gomoku(RectangularGame):
    """Take turns to place a stone; the first to connect five in a line wins."""

    name = "gomoku"
    players = 2
    repeated_turns = True  # with skills: a block, then a stone
    symmetric = True
    rule_options = ("rule", "connect")
    ends = ENDS
    fields = MappingProxyType(FIELDS)
    views = MappingProxyType(VIEWS)
    default_size = 15
    _picture = "gridplay.envs.games.gomoku.picture:GomokuPicture"
    _record_formats = MappingProxyType(
        {"psq": "gridplay.envs.games.gomoku.psq:Psq", "sgf": "gridplay.envs.games.gomoku.sgf:Sgf"}
    )

    size: int | None = option(None, "both sides at once; 15 if none is given", 3, MAX_SIDE)
    width: int = option(None, "columns", 3, MAX_SIDE)
    height: int = option(None, "rows", 3, MAX_SIDE)
    connect: int = option(5, "stones in a winning run, up to the longer side", 3, MAX_SIDE)
    rule: Literal["freestyle", "exact", "renju"] = option(
        "freestyle", "whether a longer run wins too; renju also forbids Black's forks"
    )
    skills: bool = option(False, "each player may block one cell for a turn, once a game")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.connect > (longer := max(self.width, self.height)):
            raise UsageError(
                f"connect must be from 3 to the longer side, {longer}, not {self.connect}"
            )
        if self.rule == "renju" and (self.connect != 5 or self.skills):
            raise UsageError("renju is played with connect=5 and no skills")

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def num_actions(self) -> int:
        return self.area * (1 + self.skills)

    def make_rules(self) -> GomokuRules:
        kind = RenjuRules if self.rule == "renju" else GomokuRules
        return kind(self.width, self.height, self.connect, _EXACT[self.rule], self.skills)

    def action_cell(self, action: int) -> tuple[int, int]:
        return divmod(int(action) % self.area, self.width)

    def action_name(self, action: int) -> str:
        """Such as `h8` or `block h8`; `a1` is the top left corner."""
        row, column = self.action_cell(action)
        return f"{'block ' if action >= self.area else ''}{cell_name(row, column)}"

    def _numeric_opening(self, line: str) -> list[int]:
        return cells_from_offsets(line, self.width, self.height)

    def board(self, state: Record) -> np.ndarray:
        """`cells` as `[height, width]`."""
        return state.cells[: self.area].reshape(self.height, self.width)

    def with_stones(self, first: Iterable[int], second: Iterable[int], player: int) -> State:
        """The position in which each player has those cells, and `player` is to move."""
        marks = np.full(self.area, _SYMBOLS[EMPTY])
        marks[list(first)], marks[list(second)] = _SYMBOLS[1], _SYMBOLS[2]
        rows = map("".join, marks.reshape(self.height, self.width))
        return self.from_text("\n".join([f"player: {player}", *rows]))

    def stated_rules(self) -> dict[str, Any]:
        """Always, since players use all three rules, and the board does not show which."""
        return {name: getattr(self, name) for name in self.rule_options}

    def write_position(self, state: Record, position: Position) -> None:
        for player, name in enumerate(_SKILL_LINES if self.skills else ()):
            cell, unused = state.blocked[player], state.has_skill[player]
            position.fields[name] = (
                self.action_name(cell) if cell != NO_CELL else "ready" if unused else "used"
            )
        position.rows = [" ".join(_SYMBOLS[cell] for cell in row) for row in self.board(state)]

    def read_position(self, position: Position, state: Record) -> None:
        cells, rules = position.grid(self.height, self.width, _SYMBOLS).ravel(), self.make_rules()
        stones = [(int(cells[cell]) - 1, cell) for cell in np.flatnonzero(cells).tolist()]
        for player, cell in stones:
            rules.add_stone(state, player, cell)
        state.last = state.blocked[:] = NO_CELL
        if self.skills:
            self._read_skills(position, state)
        winners = {player for player, cell in stones if rules.would_win(state, player, cell)}
        if len(winners) > 1:
            raise UsageError("both players have a winning run")
        end = CONNECTED if winners else BOARD_FULL if cells.all() else RUNNING
        score = 1 - 2 * winners.pop() if winners else 0
        if end == RUNNING and isinstance(rules, RenjuRules) and rules.is_stuck(state):
            end, score = FORBIDDEN, -1
        settle_result(state, end, score)

    def _read_skills(self, position: Position, state: Record) -> None:
        cells = {self.action_name(cell): cell for cell in range(self.area)}
        for player, name in enumerate(_SKILL_LINES):
            text = position.text(name, "ready")
            state.has_skill[player] = text == "ready"
            if text in ("ready", "used"):
                continue
            if text not in cells or state.cells[cells[text]] != EMPTY:
                raise UsageError(f"{name} must be ready, used or an empty cell, not {text!r:.40}")
            if cells[text] in state.blocked:
                raise UsageError(f"both players block {text}")
            # A player who has blocked and is not to move has placed a stone since.
            if self.area - state.stones < EMPTIES_TO_BLOCK - (player != state.player):
                raise UsageError(f"too few cells are empty for a block on {text}")
            state.blocked[player] = cells[text]
