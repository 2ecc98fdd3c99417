"""The one visual style: a dark, captioned board in Okabe and Ito's colour-blind palette."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

BACKGROUND = "#14171c"
BOARD = "#222730"
LINE = "#4a5361"
MUTED = "#98a2b3"
INK = "#f2f4f7"
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED = "#0072b2", "#d55e00"
PLAYER_COLOURS = (SKY, ORANGE)
PLAYER_NAMES = ("Blue", "Orange")

_MARGIN, _CAPTION = 12, 44  # pixels
_MIN_WIDTH = 224
_OVERSAMPLE = 2  # Pillow does not smooth edges, so draw large and shrink


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


class Canvas:
    """A picture measured in cells: (row, column) is a cell's centre, and may be a fraction."""

    def __init__(self, rows: float, columns: float, title: str, note: str = "", cell: int = 24):
        # Video encoders want even sizes.
        width = max(_MIN_WIDTH, round(columns * cell / 2) * 2 + 2 * _MARGIN)
        height = round(rows * cell / 2) * 2 + 2 * _MARGIN + _CAPTION
        self._cell = cell * _OVERSAMPLE
        self._left = (width - columns * cell) / 2 * _OVERSAMPLE
        self._top = (_MARGIN + _CAPTION) * _OVERSAMPLE
        self._image = Image.new("RGB", (width * _OVERSAMPLE, height * _OVERSAMPLE), BACKGROUND)
        self._pen = ImageDraw.Draw(self._image)
        for text, top, size, colour in ((title, 8, 17, INK), (note, 30, 13, MUTED)):
            corner = (_MARGIN * _OVERSAMPLE, top * _OVERSAMPLE)
            self._pen.text(corner, text, colour, _font(size * _OVERSAMPLE))

    def square(
        self,
        row: float,
        column: float,
        fill: str | None,
        size: float = 0.92,
        edge: str | None = None,
    ) -> None:
        box = self._box(row, column, size)
        self._pen.rounded_rectangle(box, self._cell * size * 0.12, fill, edge, 2 * _OVERSAMPLE)

    def disc(
        self,
        row: float,
        column: float,
        fill: str | None,
        size: float = 0.8,
        edge: str | None = None,
    ) -> None:
        self._pen.ellipse(self._box(row, column, size), fill, edge, 2 * _OVERSAMPLE)

    def line(self, points: list[tuple[float, float]], colour: str, width: float = 0.05) -> None:
        thickness = max(1, round(width * self._cell))
        self._pen.line([self._point(*point) for point in points], colour, thickness, "curve")

    def polygon(self, points: list[tuple[float, float]], fill: str) -> None:
        self._pen.polygon([self._point(*point) for point in points], fill)

    def text(
        self,
        row: float,
        column: float,
        text: str,
        colour: str,
        size: float = 0.5,
        anchor: str = "mm",
    ) -> None:
        font = _font(max(1, round(size * self._cell)))
        self._pen.text(self._point(row, column), text, colour, font, anchor)

    def pixels(self) -> np.ndarray:
        return np.array(self._image.reduce(_OVERSAMPLE))

    def _point(self, row: float, column: float) -> tuple[float, float]:
        return self._left + (column + 0.5) * self._cell, self._top + (row + 0.5) * self._cell

    def _box(self, row: float, column: float, size: float) -> list[tuple[float, float]]:
        return [self._point(row + side, column + side) for side in (-size / 2, size / 2)]


def result_caption(score: int) -> str:
    """Who won a finished two-player game, from player 0's result."""
    return f"{PLAYER_NAMES[int(score < 0)]} wins" if score else "Draw"


def draw_text(text: str) -> np.ndarray:
    """The picture of a game that draws none of its own: the text of its position."""
    title, *lines = text.splitlines()
    canvas = Canvas(24, 40, title, cell=14)
    for row, line in enumerate(lines[:24]):
        for column, character in enumerate(line[:80]):
            canvas.text(row, column / 2, character, INK, 0.85)
    return canvas.pixels()
