"""The picture of a Tetris position: the stack, and beside it the piece to place and the preview."""

from typing import TYPE_CHECKING

import numpy as np

from .. import drawing
from ..drawing import Canvas
from ..game import Record
from .pieces import SPAWN_CELLS

if TYPE_CHECKING:
    from .game import Tetris

_PANEL_COLUMNS = 3.6
_PANEL_CELL = 0.7
_PIECE_ROWS = 2.0


def draw(game: "Tetris", state: Record) -> np.ndarray:
    panel_rows = 1 + _PIECE_ROWS + (1 + _PIECE_ROWS * game.preview if game.preview else 0)
    note = game.end_names.get(int(state.end), f"+{state.cleared}" if state.cleared else "")
    canvas = Canvas(
        max(game.height, panel_rows),
        game.width + _PANEL_COLUMNS,
        f"Lines: {state.score:,}",
        note.replace("_", " "),
    )
    for (row, column), filled in np.ndenumerate(game.stack(state)):
        canvas.square(row, column, drawing.SKY if filled else drawing.BOARD)

    left = game.width + 0.6
    canvas.text(0, left - _PANEL_CELL / 2, "piece", drawing.MUTED, anchor="lm")
    _draw_piece(canvas, state.piece, 1, left, drawing.ORANGE)
    if game.preview:
        canvas.text(1 + _PIECE_ROWS, left - _PANEL_CELL / 2, "next", drawing.MUTED, anchor="lm")
    for place, piece in enumerate(state.preview[: game.preview]):
        _draw_piece(canvas, piece, 2 + _PIECE_ROWS * (place + 1), left, drawing.MUTED)
    return canvas.pixels()


def _draw_piece(canvas: Canvas, piece: int, top: float, left: float, colour: str) -> None:
    for row, column in SPAWN_CELLS[piece]:
        canvas.square(
            top + row * _PANEL_CELL, left + column * _PANEL_CELL, colour, 0.9 * _PANEL_CELL
        )
