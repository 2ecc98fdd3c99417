"""How a person plays modern Tetris: by aiming a placement, or by the keys themselves."""

import math
from typing import Any, ClassVar

from ...core.state import State
from ...rendering.controls import ArrowControls, Controls
from ...rendering.drawing import Place
from ..tetris.pieces import DISTINCT_TURNS, TURNS, WIDTHS
from .keys import HARD_DROP, HOLD, TURN, TURN_BACK, WAIT
from .moves import piece_placed, placing_actions
from .placements import HELD, NUM_SLOTS, unpacked
from .rules import FIRST_TUCK, HOLD_ALONE
from .srs import VISIBLE_ROWS, WIDTH
from .well import BACK_TO_BACK_BONUS, MAX_RISE, PERFECT_CLEAR_BONUS

WELL_SPACING, TOP_ROW = WIDTH + 6, VISIBLE_ROWS + 1  # of the picture, which shows two more rows
_TURNS = {"r": 1, "z": -1}


class WellControls(Controls):
    def rules(self) -> list[str]:
        rules = [
            "Fill a row to clear it. Two, three and four at once attack with 1, 2 and 4 lines.",
            "Turn a T into a nook with three blocked corners, and each row that it clears attacks "
            f"with 2. Four rows or a spin after another such clear add {BACK_TO_BACK_BONUS}; "
            f"clears in a row add more, and an empty well adds {PERFECT_CLEAR_BONUS}.",
            "You top out if a new piece has no room, if one locks wholly above the line, or if "
            "garbage pushes the stack out of the well.",
        ]
        if self.game.players > 1 or self.game.garbage:
            rules.append(
                "The red bar is garbage on its way. Your attack cancels it. After a piece that "
                f"clears nothing, up to {MAX_RISE} lines of it rise."
            )
        if self.game.players > 1:
            rules.append(
                "The rest of your attack goes to the other well. Whoever tops out loses; after "
                f"{self.game.pieces} pieces each, the greater attack wins."
            )
        return rules


class PlacementControls(WellControls):
    help = (
        "Point, or Left and Right. Up or X turns, Z turns back, C holds, Down goes through the "
        "tucks and spins, and Space or a click drops."
    )
    typing = "Type the leftmost column and the turns, such as c0 or hold a1; or tuck 1"
    synonyms: ClassVar = {"up": "r", "x": "r"}
    other_keys = ("z", "c")
    buttons: ClassVar = {
        "Left": "left",
        "Turn": "r",
        "Right": "right",
        "Tuck": "down",
        "Hold": "c",
        "Drop": "space",
    }
    reach = math.inf

    def refusal(self, state: State, action: int) -> str:
        if NUM_SLOTS <= action <= HOLD_ALONE and not self.game.hold:
            return "this game has no hold"
        return "" if action == HOLD_ALONE else "no keys bring the piece to such a place"

    def place(self, state: State, action: int) -> Place | None:
        """The piece's middle column, about which it turns."""
        if action == HOLD_ALONE:
            return 0, WELL_SPACING * state.player + WIDTH + 1
        record = state.record
        turns, left, _, _ = unpacked(int(record.placements[action]))
        width = int(WIDTHS[TURNS * piece_placed(record, action) + turns])
        return 0, WELL_SPACING * state.player + left + (width - 1) // 2

    def first_aim(self, state: State, earlier: Place | None) -> int:
        return self._nearest(state, self._drops(state, False, 0), self._middle(state))

    def point(self, state: State, aim: int, pointer: Place) -> int | None:
        """A tuck stays aimed at while the pointer is in its column."""
        if abs(pointer[1] - self._middle(state) - 0.5) > WIDTH / 2:
            return None
        if aim >= FIRST_TUCK and abs(self._column(state, aim) - pointer[1]) <= 0.5:
            return aim
        return self._nearest(state, self._drops(state, *self._variant(state, aim)), pointer[1])

    def click(self, state: State, aim: int, pointer: Place) -> int | None:
        return self.point(state, aim, pointer)

    def steer(self, state: State, aim: int, key: str) -> int:
        (is_held, turns), here = self._variant(state, aim), self._column(state, aim)
        if key == "c" and HOLD_ALONE in state.legal_actions():
            return self.first_aim(state, None) if aim == HOLD_ALONE else HOLD_ALONE
        if key == "down":
            return self._next_tuck(state, aim, is_held)
        if key == "c":
            is_held, turns = not is_held, 0
        here += {"left": -1, "right": 1}.get(key, 0)
        drops = self._drops(state, is_held, turns + _TURNS.get(key, 0))
        return self._nearest(state, drops, here) if drops else aim

    def _next_tuck(self, state: State, aim: int, is_held: bool) -> int:
        """From a drop, the nearest; from a tuck, the next one round."""
        own = (action for action in state.legal_actions() if action >= FIRST_TUCK)
        tucks = [action for action in own if self._variant(state, action)[0] == is_held]
        if aim in tucks:
            return tucks[(tucks.index(aim) + 1) % len(tucks)]
        return self._nearest(state, tucks, self._column(state, aim)) if tucks else aim

    def _variant(self, state: State, action: int) -> tuple[bool, int]:
        """Whether it places the other piece, and its turns."""
        placement = 0 if action == HOLD_ALONE else int(state.record.placements[action])
        return bool(placement & HELD), unpacked(placement)[0]

    def _drops(self, state: State, is_held: bool, turns: int) -> list[int]:
        record, first = state.record, NUM_SLOTS * is_held
        drops = [each for each in placing_actions(record) if first <= each < first + NUM_SLOTS]
        distinct = DISTINCT_TURNS[piece_placed(record, drops[0])] if drops else 1
        return [each for each in drops if each % TURNS == turns % distinct] or drops

    def _column(self, state: State, action: int) -> float:
        return (self.place(state, action) or (0, 0))[1]

    def _middle(self, state: State) -> int:
        return WELL_SPACING * state.player + (WIDTH - 1) // 2

    def _nearest(self, state: State, actions: list[int], column: float) -> int:
        return min(actions, key=lambda action: abs(self._column(state, action) - column))


class KeyControls(WellControls, ArrowControls):
    help = "Left, Right and Down move. Up or X turns, Z turns back, C holds, and Space drops."
    typing = "Type left, right, down, turn, turn back, hold or drop; Enter alone waits"
    synonyms: ClassVar = {"up": "r", "x": "r"}
    buttons: ClassVar = {
        "Left": "left",
        "Turn": "r",
        "Right": "right",
        "Down": "down",
        "Hold": "c",
        "Drop": "space",
    }
    waits_for_clock = False

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self.keys = {**self.keys, "r": TURN, "z": TURN_BACK, "c": HOLD, "space": HARD_DROP}

    def drift(self, state: State) -> int:
        return WAIT

    def first_aim(self, state: State, earlier: Place | None) -> int:
        return WAIT
