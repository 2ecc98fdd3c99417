"""The picture of a Snake position. The body darkens toward the tail."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from PIL import ImageColor

from .. import drawing
from ..drawing import Canvas
from ..game import Record
from .rules import HIT_BODY, HIT_WALL, NOWHERE

if TYPE_CHECKING:
    from .game import Snake

_MAX_CELL, _MAX_BOARD = 24, 640  # pixels
_THICKNESS = 0.64
_SHADES = 8  # few, so that a GIF stays small


def draw(game: "Snake", state: Record) -> np.ndarray:
    cell = min(_MAX_CELL, _MAX_BOARD // max(game.width, game.height))
    note = game.end_names.get(int(state.end), "").replace("_", " ")
    canvas = Canvas(game.height, game.width, f"Food: {state.score:,}", note, cell)
    for row, column in np.ndindex(game.height, game.width):
        canvas.square(row, column, drawing.BOARD)
    if state.food != NOWHERE:
        canvas.disc(*game.make_rules().place_of(state.food), drawing.ORANGE, 0.7)

    body = game.body(state)
    for index, (place, onward) in enumerate(pairwise(body)):
        shade = _shade(index / len(body))
        canvas.disc(*place, shade, _THICKNESS)
        canvas.line([place, onward], shade, _THICKNESS)
    canvas.disc(*body[-1], drawing.RED if state.end in (HIT_WALL, HIT_BODY) else drawing.INK, 0.84)
    return canvas.pixels()


def _shade(nearness: float) -> str:
    """The body's colour, from 0 at the tail to 1 at the head."""
    dark, light = (np.array(ImageColor.getrgb(each)) for each in (drawing.BLUE, drawing.SKY))
    mixed = dark + (light - dark) * round(nearness * _SHADES) / _SHADES
    return "#" + mixed.astype(np.uint8).tobytes().hex()
