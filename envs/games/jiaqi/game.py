"""Jiaqi as a `Game`: its options, the names of its points, and the text of its positions."""

from types import MappingProxyType
from typing import Literal

import numpy as np

from ....common.errors import UsageError, unknown
from ....common.options import option
from ...core.game import Game
from ...core.positions import Position, cell_name, settle_result
from ...core.rules import RUNNING, Record
from .board import CELLS, CENTRE, NUM_POINTS, SIDE, as_bits
from .rules import (
    ENDS,
    FIELDS,
    MAX_QUIET,
    MAX_SLIDES,
    NUM_STONES,
    JiaqiRules,
    empty_points,
    is_sliding,
)
from .views import VIEWS

_SYMBOLS = ".XO"
_ANSWERS = ("no", "yes")
_LONG_ROW = SIDE // 2 + 1  # points; every second row has one fewer


class Jiaqi(Game):
    """Place stones, then slide them; sandwiches and guns turn the enemy's to your colour."""

    name = "jiaqi"
    players = 2
    repeated_turns = True
    symmetric = True
    rule_options = ("first_slide", "blocked")
    ends = ENDS
    fields = MappingProxyType(FIELDS)
    views = MappingProxyType(VIEWS)
    num_actions = NUM_POINTS
    _picture = "gridplay.envs.games.jiaqi.picture:JiaqiPicture"

    first_slide: int = option(1, "the player who slides first", 0, 1)
    blocked: Literal["give_way", "lose"] = option(
        "give_way", "what follows when a player has no stone next to the empty point"
    )

    def make_rules(self) -> JiaqiRules:
        return JiaqiRules(self.first_slide, self.blocked == "lose")

    def action_cell(self, action: int) -> tuple[int, int]:
        return CELLS[action]

    def action_name(self, action: int) -> str:
        """From `a1`, the top left corner, to `i9`."""
        return cell_name(*CELLS[action])

    def write_position(self, state: Record, position: Position) -> None:
        if is_sliding(state):
            position.fields["slides"] = str(state.slides)
            position.fields["quiet"] = str(state.quiet)
            position.fields["giving way"] = _ANSWERS[state.giving_way]
        grid = np.full((SIDE, SIDE), " ")
        for point, cell in enumerate(CELLS):
            grid[cell] = _SYMBOLS[(state.stones >> point & 1) @ (1, 2)]
        position.rows = [" ".join(row).rstrip() for row in grid]

    def read_position(self, position: Position, state: Record) -> None:
        points = _read_points(position)
        state.stones = [as_bits(np.flatnonzero(points == 1 + player)) for player in range(2)]
        state.quiet = position.number("quiet", 0, MAX_QUIET, default=0)
        state.slides = position.number("slides", state.quiet, MAX_SLIDES, default=state.quiet)
        if (answer := position.text("giving way", "no")) not in _ANSWERS:
            raise unknown("giving way:", answer, _ANSWERS)
        if points.all():
            raise UsageError("one point must be empty")
        if not is_sliding(state) and (state.slides or not empty_points(state) & CENTRE):
            raise UsageError(f"nothing slides or takes the centre until {NUM_STONES} stones stand")
        self._resume(state, giving_way=answer == "yes")

    def _resume(self, state: Record, giving_way: bool) -> None:
        """Let the rules begin the turn, and hold what the text says to what they find."""
        stated = int(state.end), int(state.score)
        state.end, state.score = RUNNING, 0
        self.make_rules().begin_turn(state, int(state.player) ^ giving_way)
        if giving_way and not state.giving_way:
            raise UsageError("it says 'giving way: yes', but the rules skip nobody here")
        found = int(state.end), int(state.score)
        state.end, state.score = stated
        settle_result(state, *found)


def _read_points(position: Position) -> np.ndarray:
    """For each point, its index into `_SYMBOLS`."""
    for number, row in enumerate(position.rows[:SIDE]):
        found, wanted = len("".join(row.split())), _LONG_ROW - number % 2
        if found != wanted:
            raise UsageError(f"row {number} has {found} points, but needs {wanted}")
        position.rows[number] += "." * (_LONG_ROW - wanted)
    grid = position.grid(SIDE, _LONG_ROW, _SYMBOLS)
    return np.array([grid[row, column // 2] for row, column in CELLS])
