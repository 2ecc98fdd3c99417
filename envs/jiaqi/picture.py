"""The picture of a jiaqi position. The latest stone and its captures are ringed."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

import numpy as np

from .. import drawing
from ..drawing import PLAYER_COLOURS, Canvas
from ..game import RUNNING, Record
from ..primitives import count_bits
from .board import CELLS, LINES, SIDE
from .rules import is_sliding

if TYPE_CHECKING:
    from .game import Jiaqi

_LABEL = 0.8  # cells left for the letters and numbers
_CELL, _TEXT = 30, 0.37


def draw(game: "Jiaqi", state: Record) -> np.ndarray:
    canvas = Canvas(SIDE + _LABEL, SIDE + _LABEL, *_captions(game, state), cell=_CELL)
    for place in range(SIDE):
        canvas.text(place, SIDE - 0.1, str(place + 1), drawing.MUTED, _TEXT)
        canvas.text(SIDE - 0.1, place, ascii_lowercase[place], drawing.MUTED, _TEXT)
    for line in LINES:
        canvas.line([CELLS[line[0]], CELLS[line[-1]]], drawing.LINE)
    for point, cell in enumerate(CELLS):
        canvas.disc(*cell, drawing.LINE, 0.25)
        ring = drawing.INK if state.arrived >> point & 1 else None
        for stones, colour in zip(state.stones, PLAYER_COLOURS, strict=True):
            if stones >> point & 1:
                canvas.disc(*cell, colour, 0.9, ring)
    return canvas.pixels()


def _captions(game: "Jiaqi", state: Record) -> tuple[str, str]:
    blue, orange = map(count_bits, state.stones)
    count = f"Blue {blue}, Orange {orange}"
    if state.end != RUNNING:
        result = drawing.result_caption(state.score)
        return result, f"{count}: {game.end_names[int(state.end)].replace('_', ' ')}"
    task = "give way" if state.giving_way else "slide" if is_sliding(state) else "place"
    return f"{drawing.PLAYER_NAMES[state.player]} to {task}", count
