"""The one visual style: a dark, captioned board.

No meaning rests on colour alone: Blue's pieces are square, and Orange's round.
"""

import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import product
from string import ascii_lowercase
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .colours import BACKGROUND, INK, MUTED, ORANGE, SKY

PLAYER_NAMES = ("Blue", "Orange")

Colour = str | None  # None leaves that part undrawn

OVERSAMPLE = 2  # Pillow does not smooth edges, so draw large and shrink
LABEL_PIXELS = 20  # the room that `Canvas.label` needs, below the board and beside it
_MARGIN, _CAPTION, _MIN_WIDTH = 12, 60, 260  # pixels
_TITLE, _SMALL, _LINE_HEIGHT = 17, 13, 18


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


class Canvas:
    """A picture measured in cells: (row, column) is a cell's centre, and may be a fraction."""

    def __init__(self, rows: float, columns: float, cell: float = 24) -> None:
        # Video encoders want even sizes.
        width = max(_MIN_WIDTH, round(columns * cell / 2) * 2 + 2 * _MARGIN)
        height = round(rows * cell / 2) * 2 + 2 * _MARGIN + _CAPTION
        self._cell = cell * OVERSAMPLE
        self._left = (width - columns * cell) / 2 * OVERSAMPLE
        self._top = (_MARGIN + _CAPTION) * OVERSAMPLE
        self.image = Image.new("RGB", (width * OVERSAMPLE, height * OVERSAMPLE), BACKGROUND)
        self._pen = ImageDraw.Draw(self.image)

    def caption(self, title: str, note: str, last: str, player: int | None = None) -> None:
        """The three lines above the board. A `player`'s piece stands before the title."""
        indent = 0 if player is None else 22
        self._write(title, _MARGIN + indent, 18, _TITLE, INK)
        self._write(note, _MARGIN, 39, _SMALL, MUTED)
        self._write(last, _MARGIN, 39 + _LINE_HEIGHT, _SMALL, MUTED)
        if player is not None:
            place = self.place_of((_MARGIN + 8) * OVERSAMPLE, 18 * OVERSAMPLE)
            self.piece(*place, player, 16 * OVERSAMPLE / self._cell)

    def footer(self, lines: Sequence[str], colour: str = MUTED, rows: int = 0) -> None:
        """Lengthen the picture by some wrapped lines of text: exactly `rows`, if that is given."""
        above = self.image
        letters = int((above.width / OVERSAMPLE - 2 * _MARGIN) / (0.5 * _SMALL))
        lines = [part for line in lines for part in textwrap.wrap(line, letters)]
        rows = rows or len(lines)
        size = above.width, above.height + (rows * _LINE_HEIGHT + 8 * bool(rows)) * OVERSAMPLE
        self.image = Image.new("RGB", size, BACKGROUND)
        self.image.paste(above)
        self._pen = ImageDraw.Draw(self.image)
        for row, line in enumerate(lines[:rows]):
            middle = above.height / OVERSAMPLE + (row + 0.3) * _LINE_HEIGHT
            self._write(line, _MARGIN, middle, _SMALL, colour)

    def label(self, rows: int, columns: int, numbers: bool = True) -> None:
        """Letter a board's columns below it, and number its rows on its right."""
        pixel = OVERSAMPLE / self._cell
        away, size = LABEL_PIXELS * 0.55 * pixel - 0.5, 11 * pixel
        for column, letter in enumerate(ascii_lowercase[:columns]):
            self.text(rows + away, column, letter, MUTED, size)
        for row in range(rows if numbers else 0):
            self.text(row, columns + away, str(row + 1), MUTED, size)

    def piece(
        self, row: float, column: float, player: int, size: float = 0.8, fill: str | None = None
    ) -> None:
        if player == 0:
            self.square(row, column, fill or SKY, 0.88 * size)
        else:
            self.disc(row, column, fill or ORANGE, size)

    def corners(self, row: float, column: float, colour: str) -> None:
        for down, right in product((-0.5, 0.5), repeat=2):
            ends = ((0.35, 1), (1, 1), (1, 0.35))
            self.line([(row + a * down, column + b * right) for a, b in ends], colour, 0.1)

    def cross(self, row: float, column: float, colour: str, size: float = 0.5) -> None:
        half = size / 2
        for tilt in (-half, half):
            self.line([(row - half, column - tilt), (row + half, column + tilt)], colour, 0.12)

    def square(
        self, row: float, column: float, fill: Colour, size: float = 0.92, edge: Colour = None
    ) -> None:
        box = self._box(row, column, size)
        self._pen.rounded_rectangle(box, self._cell * size * 0.12, fill, edge, 2 * OVERSAMPLE)

    def disc(
        self, row: float, column: float, fill: Colour, size: float = 0.8, edge: Colour = None
    ) -> None:
        self._pen.ellipse(self._box(row, column, size), fill, edge, 2 * OVERSAMPLE)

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

    def paste(self, pixels: np.ndarray) -> None:
        """Lay a finished picture over the board, a cell for each of its pixels."""
        height, width = (round(side * self._cell) for side in pixels.shape[:2])
        enlarged = Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)
        self.image.paste(enlarged, (round(self._left), round(self._top)))

    def place_of(self, x: float, y: float) -> tuple[float, float]:
        """The row and column at a point of `image`."""
        return (y - self._top) / self._cell - 0.5, (x - self._left) / self._cell - 0.5

    def pixels(self) -> np.ndarray:
        return np.array(self.image.reduce(OVERSAMPLE))

    def _point(self, row: float, column: float) -> tuple[float, float]:
        return self._left + (column + 0.5) * self._cell, self._top + (row + 0.5) * self._cell

    def _box(self, row: float, column: float, size: float) -> list[tuple[float, float]]:
        return [self._point(row + side, column + side) for side in (-size / 2, size / 2)]

    def _write(self, text: str, left: float, middle: float, size: int, colour: str) -> None:
        """A line placed in pixels, in smaller letters if it would not fit."""
        left, size = left * OVERSAMPLE, size * OVERSAMPLE
        room = self.image.width - left - _MARGIN * OVERSAMPLE
        size = min(size, max(_SMALL, int(size * room / max(1, _font(size).getlength(text)))))
        self._pen.text((left, middle * OVERSAMPLE), text, colour, _font(size), "lm")
