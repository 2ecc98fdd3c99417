"""A battle of modern Tetris as a `Game`: its options, and the text of its positions."""

from typing import Literal, cast

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.positions import Position, settle_result
from ...core.rules import FORFEIT, Record
from ..tetris_modern.game import WellGame
from ..tetris_modern.notation import read_well, require_room_for_tucks, rows_to_show, write_well
from ..tetris_modern.well import ENDS as TOP_OUTS
from ..tetris_modern.well import end_of
from .rules import ENDS, VersusRules

_SEATS = ("blue", "orange")
_REWARDS = {"outcome": (0.0, 1.0), "attack": (1.0, 50.0)}  # for a line of attack, and the result
_WALL = "|"


class TetrisVersus(WellGame):
    """Two wells of modern Tetris, a piece each in turn; attacks send garbage to the other."""

    name = "tetris_versus"
    players = 2
    repeated_turns = True  # with no preview: a hold, and then the placement
    ends = ENDS
    evaluation_cap = None
    _picture = "gridplay.envs.games.tetris_modern.picture:WellPicture"

    pieces: int = option(200, "after so many each, the greater attack wins", 1, 1_000_000)
    reward: Literal["outcome", "attack"] = option("outcome", "what is rewarded")

    @property
    def pays_result(self) -> bool:
        return self.reward == "outcome"

    @property
    def forfeit_reward(self) -> float:
        return -_REWARDS[self.reward][-1]

    def make_rules(self) -> VersusRules:
        no_sequence = np.zeros(0, np.int8)
        return VersusRules(
            self.hold, self.preview, no_sequence, self.pieces, *_REWARDS[self.reward]
        )

    def write_position(self, state: Record, position: Position) -> None:
        """Each line of a well begins with its player's name, and the stacks stand side by side."""
        sides = [Position(), Position()]
        for seat, well, side in zip(_SEATS, state.wells, sides, strict=True):
            write_well(self.well_rules, well, side, rows_to_show(state.wells))
            position.fields |= {f"{seat} {name}": value for name, value in side.fields.items()}
        position.rows = [f"{a} {_WALL} {b}" for a, b in zip(*(s.rows for s in sides), strict=True)]

    def read_position(self, position: Position, state: Record) -> None:
        halves, position.rows = [row.partition(_WALL)[::2] for row in position.rows], []
        for player, seat in enumerate(_SEATS):
            own = [name for name in position.fields if name.startswith(f"{seat} ")]
            fields = {name.removeprefix(f"{seat} "): position.text(name) for name in own}
            side = Position(fields, [half[player] for half in halves])
            try:
                read_well(self.well_rules, side, state.wells[player])
            except UsageError as error:
                raise UsageError(f"in {seat}'s well, {error}") from None
            position.fields |= {f"{seat} {name}": value for name, value in side.fields.items()}
        rules = cast(VersusRules, self.rules)
        if state.end in (*TOP_OUTS, FORFEIT):
            if state.score == 0:
                raise UsageError("its 'score:' line must say who has won: 1 or -1")
        elif any(map(end_of, state.wells)):
            raise UsageError("a piece has no room, so it needs an 'end:' line")
        else:
            settle_result(state, *rules.verdict(state))
        rules.begin_turn(state)
        require_room_for_tucks(state)
