"""A sketch in pixels, by Pillow."""

import base64
import io
import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .colours import BACKGROUND, INK, MUTED
from .drawing import Place, Shape, Sketch

OVERSAMPLE = 2  # Pillow does not smooth edges, so draw large and shrink
_MARGIN, _CAPTION, _MIN_WIDTH = 12, 60, 260  # pixels
_TITLE, _SMALL, _LINE_HEIGHT, _BADGE = 17, 13, 18, 19
_ROUNDING = 0.11  # of a box's corners, in cells


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


def as_png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


class Raster:
    def __init__(self, sketch: Sketch) -> None:
        (rows, columns), cell = sketch.extent, sketch.cell
        # Video encoders want even sizes.
        width = max(_MIN_WIDTH, round(columns * cell / 2) * 2 + 2 * _MARGIN)
        height = round(rows * cell / 2) * 2 + 2 * _MARGIN + _CAPTION
        self.image = Image.new("RGB", (width * OVERSAMPLE, height * OVERSAMPLE), BACKGROUND)
        self._pen = ImageDraw.Draw(self.image)
        self._write(sketch.title, _MARGIN + (_BADGE + 6) * bool(sketch.badge), 18, _TITLE, INK)
        self._write(sketch.note, _MARGIN, 39, _SMALL, MUTED)
        self._write(sketch.last, _MARGIN, 39 + _LINE_HEIGHT, _SMALL, MUTED)
        self._paint(sketch.badge, _MARGIN, 18 - _BADGE / 2, _BADGE)
        self._paint(sketch.shapes, (width - columns * cell) / 2, _MARGIN + _CAPTION, cell)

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

    def place_of(self, x: float, y: float) -> Place:
        """The row and column at a point of `image`."""
        return (y - self._top) / self._cell - 0.5, (x - self._left) / self._cell - 0.5

    def pixels(self) -> np.ndarray:
        return np.array(self.image.reduce(OVERSAMPLE))

    def _paint(self, shapes: Sequence[Shape], left: float, top: float, cell: float) -> None:
        self._left, self._top, self._cell = (each * OVERSAMPLE for each in (left, top, cell))
        for shape in shapes:
            self._draw(shape)

    def _draw(self, shape: Shape) -> None:
        pen, points = self._pen, [self._point(*place) for place in shape.points]
        size = max(1, round(shape.size * self._cell))
        match shape.kind:
            case "box":
                pen.rounded_rectangle(points, _ROUNDING * self._cell, shape.fill, shape.edge, size)
            case "oval":
                pen.ellipse(points, shape.fill, shape.edge, size)
            case "cells":
                ends = zip(*shape.points, strict=True)
                for row, column in product(*(range(int(a), int(b) + 1) for a, b in ends)):
                    box = [self._point(row + side, column + side) for side in (-0.46, 0.46)]
                    pen.rounded_rectangle(box, _ROUNDING * self._cell, shape.fill)
            case "line":
                pen.line(points, shape.edge, size)
                reach = (size - 1) / 2
                for x, y in points:
                    pen.ellipse((x - reach, y - reach, x + reach, y + reach), shape.edge)
            case "polygon":
                pen.polygon(points, shape.fill)
            case "text" | "label":
                anchor = "mm" if shape.kind == "text" else "lm"
                pen.text(points[0], shape.text, shape.fill, _font(size), anchor)
            case "image":
                (left, top), (right, bottom) = np.round(points).astype(int).tolist()
                given = Image.open(io.BytesIO(base64.b64decode(shape.text)))
                enlarged = given.resize((right - left, bottom - top), Image.Resampling.NEAREST)
                self.image.paste(enlarged, (left, top))

    def _point(self, row: float, column: float) -> tuple[float, float]:
        return self._left + (column + 0.5) * self._cell, self._top + (row + 0.5) * self._cell

    def _write(self, text: str, left: float, middle: float, size: int, colour: str) -> None:
        """A line placed in pixels, in smaller letters if it would not fit."""
        left, size = left * OVERSAMPLE, size * OVERSAMPLE
        room = self.image.width - left - _MARGIN * OVERSAMPLE
        size = min(size, max(_SMALL, int(size * room / max(1, _font(size).getlength(text)))))
        self._pen.text((left, middle * OVERSAMPLE), text, colour, _font(size), "lm")
