"""The observations of a game of wells."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction, View
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import copy_record, stack_array, stack_record
from ...rendering import colours
from ...rendering.sprites import Sprite
from ..tetris.pieces import COLUMNS, MAX_SPAN, NUM_PIECES, SPAWN_CELLS, TURNS
from ..tetris.rules import MAX_PREVIEW
from ..tetris.views import BLOCK, write_stack
from .features import CATEGORIES, NUMBERS, ROW_LENGTH, describe
from .placements import NO_PLACEMENT
from .rules import HOLD_ALONE, NUM_ACTIONS
from .srs import HEIGHT, SPAWN_LEFTS, SPAWN_ROW, VISIBLE_ROWS, WIDTH
from .well import NO_PIECE, hold, lock, locks_out

SHOWN_ROWS = VISIBLE_ROWS + MAX_SPAN
STACK, PIECE, PANEL = range(PLANES := 3)
# In the panel, the hold and then the previews stand in its first four columns. These follow.
BAG, COMBO, FLAGS, NEW_HOLES, INCOMING = range(MAX_SPAN + 1, WIDTH)
_PANEL_ROWS = 3  # for each piece


@compiled
class WellBoard(View):
    """Three planes for each well, the observer's first: the stack, the piece, and the panel."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((PLANES * game.players, SHOWN_ROWS, WIDTH))

    def sprites(self, game: Any) -> list[Sprite]:
        sprites = []
        for well in range(game.players):
            first, left = PLANES * well, 2 * (WIDTH + 1) * well
            sprites += [
                Sprite(first + STACK, colours.PLAYER_COLOURS[well], BLOCK, (0, left)),
                Sprite(first + PIECE, colours.YELLOW, "##../##../..../....", (0, left)),
                Sprite(first + PANEL, colours.MUTED, BLOCK, (0, left + WIDTH + 1)),
            ]
        return sprites

    def write(self, rules: Any, state: Record, player: int, out: np.ndarray) -> None:
        for place in range(len(state.wells)):
            well, planes = state.wells[(player + place) % len(state.wells)], out[PLANES * place :]
            write_stack(well.columns, planes)
            _write_panel(well, planes[PANEL])
            turns, left, row = self.place_of_piece(state, well)
            shape = TURNS * int(well.queue[0]) + turns
            for offset in range(MAX_SPAN):
                for up in range(min(MAX_SPAN, SHOWN_ROWS - row)):
                    if COLUMNS[shape, offset] >> up & 1:
                        planes[PIECE, SHOWN_ROWS - 1 - row - up, left + offset] = 1

    @inline
    def place_of_piece(self, state: Record, well: Record) -> tuple[int, int, int]:
        """Its turns, left column and row."""
        return 0, SPAWN_LEFTS[well.queue[0]], SPAWN_ROW


@compiled
class FallingBoard(WellBoard):
    @inline
    def place_of_piece(self, state: Record, well: Record) -> tuple[int, int, int]:
        return state.turns, state.left, state.row


@jitable
def _write_panel(well: Record, out: np.ndarray) -> None:
    for place in range(1 + MAX_PREVIEW):
        piece = well.queue[place] if place else well.hold
        for cell in range(0 if piece == NO_PIECE else 4):
            out[_PANEL_ROWS * place + SPAWN_CELLS[piece, cell, 0], SPAWN_CELLS[piece, cell, 1]] = 1
    for piece in range(NUM_PIECES):
        out[piece, BAG] = well.bag >> piece & 1
    out[0, FLAGS], out[1, FLAGS] = well.back_to_back, well.has_held
    for up in range(min(well.combo, SHOWN_ROWS)):
        out[SHOWN_ROWS - 1 - up, COMBO] = 1
    for up in range(min(well.incoming, SHOWN_ROWS)):
        out[SHOWN_ROWS - 1 - up, INCOMING] = 1
        out[SHOWN_ROWS - 1 - up, NEW_HOLES] = well.new_holes >> up & 1


@compiled
class WellCounts(RowPerAction):
    """For each action, the hand-made `NUMBERS` of the mover's own well after it."""

    def space(self, game: Any) -> spaces.Space[Any]:
        high = [size - 1 for size in self.categories(game)] + [WIDTH * HEIGHT**2] * len(NUMBERS)
        return spaces.Box(0, np.full((NUM_ACTIONS, len(high)), high, np.float32))

    def write(self, rules: Any, state: Record, player: int, out: np.ndarray) -> None:
        after, row = stack_record(state.wells[0]), stack_array(ROW_LENGTH, np.float32)
        shown = row[ROW_LENGTH - out.shape[1] :]
        for action in range(NUM_ACTIONS if state.end == RUNNING and player == state.player else 0):
            placement = int(state.placements[action])
            if placement == NO_PLACEMENT:
                continue
            copy_record(after, state.wells[player])
            if action == HOLD_ALONE:
                hold(after)
            attack = 0 if action == HOLD_ALONE else lock(after, placement)
            describe(after, attack, locks_out(placement), row)
            for place in range(len(shown)):
                out[action, place] = shown[place]


@compiled
class WellAfterstates(WellCounts):
    """The same numbers, after categories for a network to embed."""

    def categories(self, game: Any) -> list[int]:
        return list(CATEGORIES)
