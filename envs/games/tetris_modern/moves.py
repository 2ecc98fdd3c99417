"""Between an action and the piece that it places, for code that is not compiled."""

import numpy as np

from ...core.rules import Record
from ..tetris.pieces import DISTINCT_TURNS
from .placements import HELD, NO_PLACEMENT, unpacked
from .rules import HOLD_ALONE
from .well import other_piece


def piece_placed(state: Record, action: int) -> int:
    well = state.wells[state.player]
    return other_piece(well) if state.placements[action] & HELD else int(well.queue[0])


def placing_actions(state: Record) -> list[int]:
    return [a for a in np.flatnonzero(state.placements != NO_PLACEMENT).tolist() if a != HOLD_ALONE]


def action_for(state: Record, piece: int, turns: int, left: int, row: int) -> int | None:
    """`None` unless that piece is at hand, and keys can bring it to rest there."""
    wanted = turns % DISTINCT_TURNS[piece], left, row
    for action in placing_actions(state):
        is_there = unpacked(int(state.placements[action]))[:3] == wanted
        if is_there and piece_placed(state, action) == piece:
            return action
    return None
