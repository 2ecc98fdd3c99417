"""A scene as plain data. Pillow, the terminal and the browser each draw it, and know no game."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from .colours import MUTED

Colour = str | None  # None leaves that part undrawn
Cell = tuple[int, int]
Place = tuple[float, float]  # a row and a column; whole numbers are the centres of cells

EDGE = 0.06  # the usual width of an outline, in cells


class Shape(NamedTuple):
    """`box`, `oval` and `image` lie between two corners; `cells` is a box for each cell there."""

    kind: str  # or `line`, `polygon`, and `text`, or `label` for text that begins at its point
    points: tuple[Place, ...]
    fill: Colour = None
    edge: Colour = None
    size: float = EDGE  # of the edge, or of the letters
    text: str = ""  # of an image, a PNG in base 64


class Symbol(NamedTuple):
    """A cell in a terminal."""

    text: str
    colour: str = MUTED


class Sketch(NamedTuple):
    """One scene. The board's top left cell is at (0, 0), and the captions stand above it."""

    title: str
    note: str
    last: str  # the move that led here
    badge: Sequence[Shape]  # the piece of the player whom the title names, in a cell of its own
    extent: Place  # the rows and columns that the shapes cover
    cell: float  # pixels, where the size is free
    shapes: Sequence[Shape]
    # Where there are only letters:
    symbols: Sequence[Sequence[Symbol]]
    aside: Sequence[str]
    letters: str  # of the columns
    is_numbered: bool
    changed: Sequence[Cell]
    aimed: Sequence[Cell]


class Canvas:
    """Collects shapes, the lowest first."""

    def __init__(self) -> None:
        self.shapes: list[Shape] = []

    def box(self, first: Place, last: Place, fill: Colour, edge: Colour = None) -> None:
        self.shapes.append(Shape("box", (first, last), fill, edge))

    def oval(self, first: Place, last: Place, fill: Colour, edge: Colour = None) -> None:
        self.shapes.append(Shape("oval", (first, last), fill, edge))

    def square(
        self, row: float, column: float, fill: Colour, size: float = 0.92, edge: Colour = None
    ) -> None:
        self.box(*_around(row, column, size), fill, edge)

    def disc(
        self, row: float, column: float, fill: Colour, size: float = 0.8, edge: Colour = None
    ) -> None:
        self.oval(*_around(row, column, size), fill, edge)

    def cells(self, rows: int, columns: int, fill: str, first: Cell = (0, 0)) -> None:
        last = first[0] + rows - 1, first[1] + columns - 1
        self.shapes.append(Shape("cells", (first, last), fill))

    def line(self, points: Sequence[Place], colour: str, width: float = 0.05) -> None:
        """Its ends and bends are round."""
        self.shapes.append(Shape("line", tuple(points), None, colour, width))

    def polygon(self, points: Sequence[Place], fill: str) -> None:
        self.shapes.append(Shape("polygon", tuple(points), fill))

    def text(self, row: float, column: float, text: str, colour: str, size: float = 0.5) -> None:
        self.shapes.append(Shape("text", ((row, column),), colour, None, size, text))

    def label(self, row: float, column: float, text: str, colour: str, size: float = 0.5) -> None:
        self.shapes.append(Shape("label", ((row, column),), colour, None, size, text))

    def image(self, rows: int, columns: int, png: str) -> None:
        corners = (-0.5, -0.5), (rows - 0.5, columns - 0.5)
        self.shapes.append(Shape("image", corners, text=png))

    def corners(self, row: float, column: float, colour: str) -> None:
        for down, right in product((-0.5, 0.5), repeat=2):
            ends = ((0.35, 1), (1, 1), (1, 0.35))
            self.line([(row + a * down, column + b * right) for a, b in ends], colour, 0.1)

    def cross(self, row: float, column: float, colour: str, size: float = 0.5) -> None:
        half = size / 2
        for tilt in (-half, half):
            self.line([(row - half, column - tilt), (row + half, column + tilt)], colour, size / 4)


def _around(row: float, column: float, size: float) -> tuple[Place, Place]:
    return (row - size / 2, column - size / 2), (row + size / 2, column + size / 2)
