"""Modern Tetris as a `Game`: its options, and the text of its positions."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, cast

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ...core.game import Game
from ...core.positions import Position, settle_end
from ...core.rules import Record, View
from ...core.state import State
from ..tetris.notation import read_pieces
from ..tetris.pieces import TURNS
from ..tetris.rules import MAX_PREVIEW
from . import fumen, notation
from .keys import FALLING_FIELDS, KEYS, MAX_RESETS, KeyRules, can_move
from .rules import MAX_RANDOM_ATTACK, NUM_ACTIONS, ModernRules, WellRules
from .srs import HEIGHT, NUM_KICKS, WIDTH
from .views import FallingBoard, WellAfterstates, WellBoard, WellCounts
from .well import BLOCK_OUT, ENDS, WELL, end_of

MAX_SEQUENCE = 100_000
# For a line of attack, for a line cleared, and for topping out.
_REWARDS = {"attack": (1.0, 0.0, 0.0), "lines": (0.0, 1.0, 0.0), "survival": (1.0, 0.0, -10.0)}
_VIEWS = MappingProxyType(
    {"board": WellBoard(), "counts": WellCounts(), "afterstates": WellAfterstates()}
)
_KEY_VIEWS = MappingProxyType({"board": FallingBoard()})


class WellGame(Game):
    """What the games of one and of two wells share."""

    chance = True

    hold: bool = option(True, "a piece may be put aside")
    preview: int = option(5, "how many coming pieces are shown", 0, MAX_PREVIEW)

    @property
    def fields(self) -> Mapping[str, Any]:
        return {"wells": (WELL, (self.players,)), "placements": (np.int16, NUM_ACTIONS)}

    @property
    def num_actions(self) -> int:
        return NUM_ACTIONS

    @property
    def views(self) -> Mapping[str, View]:
        return _VIEWS

    @property
    def by_keys(self) -> bool:
        return False

    @property
    def well_rules(self) -> WellRules:
        return cast(WellRules, self.rules)

    def action_name(self, action: int) -> str:
        return notation.action_name(action)


class TetrisModern(WellGame):
    """Tetris with wall kicks, hold and previews, in which spins and combos make the attack."""

    name = "tetris_modern"
    ends = ENDS
    info_fields = ("lines", "pieces")
    score_name = "attack"
    score_range = (0, None)
    evaluation_cap = 1000
    _picture = "gridplay.envs.games.tetris_modern.picture:WellPicture"
    _record_formats = MappingProxyType({"fumen": "gridplay.envs.games.tetris_modern.records:Fumen"})

    actions: Literal["placements", "keys"] = option("placements", "what one action does")
    gravity: int = option(5, "with keys, the steps in which a piece falls one row", 1, 10_000)
    lock_delay: int = option(5, "with keys, the steps that a piece may rest", 1, 10_000)
    garbage: float = option(
        0.0, "lines that arrive for each piece, on average", 0, (1 + MAX_RANDOM_ATTACK) / 2
    )
    sequence: str = option("", "the letters of the first pieces to deal")
    reward: Literal["attack", "lines", "survival"] = option("attack", "what is rewarded")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sequence) > MAX_SEQUENCE:
            raise UsageError(f"sequence has at most {MAX_SEQUENCE:,} letters")
        read_pieces("sequence", self.sequence)

    @property
    def by_keys(self) -> bool:
        return self.actions == "keys"

    @property
    def fields(self) -> Mapping[str, Any]:
        own = {"wells": (WELL, (1,)), **FALLING_FIELDS} if self.by_keys else super().fields
        return {**own, **dict.fromkeys(self.info_fields, np.int64)}

    @property
    def num_actions(self) -> int:
        return len(KEYS) if self.by_keys else NUM_ACTIONS

    @property
    def views(self) -> Mapping[str, View]:
        return _KEY_VIEWS if self.by_keys else _VIEWS

    @property
    def forfeit_reward(self) -> float:
        return _REWARDS[self.reward][-1]

    def make_rules(self) -> WellRules:
        sequence = np.array(read_pieces("sequence", self.sequence), np.int8)
        own: Any = self.hold, self.preview, sequence, float(self.garbage), *_REWARDS[self.reward]
        timers = self.gravity, self.lock_delay
        return KeyRules(*(own + timers)) if self.by_keys else ModernRules(*own)

    def action_name(self, action: int) -> str:
        return KEYS[action] if self.by_keys else super().action_name(action)

    def from_text(self, text: str) -> State:
        """The position that `State.to_text` wrote, or the first page of a fumen."""
        if isinstance(text, str) and fumen.is_fumen(text):
            text = fumen.position_text(fumen.decode(text)[0], self.preview)
        return super().from_text(text)

    def to_fumen(self, state: State) -> str:
        """One page, with the hold and the queue as its quiz."""
        return fumen.encode([fumen.page_of(state.record.wells[0])])

    def write_position(self, state: Record, position: Position) -> None:
        height = notation.rows_to_show(state.wells)
        notation.write_well(self.well_rules, state.wells[0], position, height)
        position.fields.pop("attack", None)  # which is the score
        if self.by_keys:
            position.fields |= {name: str(state[name]) for name in FALLING_FIELDS}

    def read_position(self, position: Position, state: Record) -> None:
        if state.score < 0:
            raise UsageError("the score is negative")
        notation.read_well(self.well_rules, position, well := state.wells[0])
        well.attack, state.lines, state.pieces = state.score, well.lines, well.placed
        if state.end not in ENDS or state.end == BLOCK_OUT:  # the others leave no trace
            settle_end(state, end_of(well))
        self.well_rules.begin_turn(state)
        if self.by_keys:
            self._read_falling_piece(position, state)
        else:
            notation.require_room_for_tucks(state)

    def _read_falling_piece(self, position: Position, state: Record) -> None:
        most = TURNS - 1, WIDTH - 1, HEIGHT - 1, NUM_KICKS
        timers = self.gravity - 1, self.lock_delay - 1, MAX_RESETS, HEIGHT - 1
        for name, high in zip(FALLING_FIELDS, (*most, *timers), strict=True):
            state[name] = position.number(name, 0, high, default=int(state[name]))
        if not can_move(state, state.turns, 0, 0):
            if not state.end:
                raise UsageError("the falling piece overlaps the stack or a wall")
            self.well_rules.begin_turn(state)
