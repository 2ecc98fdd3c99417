"""The picture of a Gomoku position: stones on a lettered grid, the latest one marked."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

import numpy as np

from .. import drawing
from ..drawing import PLAYER_COLOURS, Canvas
from ..game import RUNNING, Record
from .rules import NO_CELL

if TYPE_CHECKING:
    from .game import Gomoku

_LABEL = 0.8  # cells left for the letters and numbers
_CROSS = 0.25


def draw(game: "Gomoku", state: Record) -> np.ndarray:
    size = max(24, 200 // max(game.width, game.height))
    canvas = Canvas(game.height + _LABEL, game.width + _LABEL, *_captions(game, state), cell=size)
    for row in range(game.height):
        canvas.text(row, game.width - 0.1, str(row + 1), drawing.MUTED, 11 / size)
    for column in range(game.width):
        canvas.text(game.height - 0.1, column, ascii_lowercase[column], drawing.MUTED, 11 / size)
    for (row, column), stone in np.ndenumerate(game.board(state)):
        canvas.square(row, column, drawing.BOARD)
        if stone:
            cell, player = row * game.width + column, int(stone) - 1
            wins = state.end != RUNNING and game.make_rules().would_win(state, player, cell)
            canvas.disc(row, column, PLAYER_COLOURS[player], edge=drawing.INK if wins else None)
    if state.last != NO_CELL:
        canvas.disc(*game.action_cell(state.last), drawing.BACKGROUND, 0.25)
    for colour, cell in zip(PLAYER_COLOURS, state.blocked, strict=True):
        if cell != NO_CELL:
            row, column = game.action_cell(cell)
            for tilt in (-_CROSS, _CROSS):
                ends = [(row - _CROSS, column - tilt), (row + _CROSS, column + tilt)]
                canvas.line(ends, colour, 0.1)
    return canvas.pixels()


def _captions(game: "Gomoku", state: Record) -> tuple[str, str]:
    if state.end != RUNNING:
        result = drawing.result_caption(state.score)
        return result, game.end_names[int(state.end)].replace("_", " ")
    note = f"connect {'exactly ' if game.rule == 'exact' else ''}{game.connect}"
    if game.skills:
        holders = [
            name for name, has in zip(drawing.PLAYER_NAMES, state.has_skill, strict=True) if has
        ]
        note += f", skill: {'both' if len(holders) == 2 else ''.join(holders) or 'none'}"
    return f"{drawing.PLAYER_NAMES[state.player]} to move", note
