"""The wargame's ground and counters. Each has a shape of its own, as well as a colour."""

from collections.abc import Sequence

from ...rendering import colours
from ...rendering.drawing import Canvas, Place
from .scenario import FOREST, PLAIN, TOWN, WATER

GRID = "#8f9a6d"
_FILLS = {PLAIN: "#d3dbab", FOREST: "#7fb069", TOWN: "#c9b8a0", WATER: "#6fb1dd"}
_INKS = {FOREST: "#1d5426", TOWN: "#7a2e1b", WATER: "#1b5687"}
_NAMES = {FOREST: "forest", TOWN: "town", WATER: "water"}
_TREE = [
    (-0.5, 0),
    (0.28, 0.36),
    (0.28, 0.07),
    (0.5, 0.07),
    (0.5, -0.07),
    (0.28, -0.07),
    (0.28, -0.36),
]
_HOUSE = [(-0.45, 0), (0, 0.5), (0, 0.34), (0.42, 0.34), (0.42, -0.34), (0, -0.34), (0, -0.5)]
_WAVE = [(0.06, -0.5), (-0.06, -0.25), (0.06, 0), (-0.06, 0.25), (0.06, 0.5)]
# Where each stands in its cell, and its size. Some show beside a counter.
_SPOTS = {
    FOREST: [(-0.24, -0.28, 0.44), (-0.2, 0.28, 0.44), (0.22, 0, 0.48)],
    TOWN: [(-0.28, -0.27, 0.38), (-0.28, 0.27, 0.38), (0.18, 0, 0.52)],
    WATER: [(-0.18, -0.06, 0.6), (0.18, 0.06, 0.6)],
}
_SIGN_ROW = -0.15


def draw_ground(canvas: Canvas, row: float, column: float, ground: str, size: float = 1) -> None:
    canvas.square(row, column, _FILLS[ground], 0.97 * size)
    for down, right, scale in _SPOTS.get(ground, ()):
        shape = {FOREST: _TREE, TOWN: _HOUSE, WATER: _WAVE}[ground]
        points = _placed(shape, row + down * size, column + right * size, scale * size)
        if ground == WATER:
            canvas.line(points, _INKS[ground], 0.05 * size)
        else:
            canvas.polygon(points, _INKS[ground])


def draw_counter(canvas: Canvas, place: Place, side: int, fill: str, size: float) -> None:
    if side == 0:
        canvas.square(*place, fill, 0.9 * size, colours.BLACK)
    else:
        canvas.disc(*place, fill, size, colours.BLACK)


def draw_unit(canvas: Canvas, place: Place, side: int, kind: str, health: int) -> None:
    draw_counter(canvas, place, side, colours.PLAYER_COLOURS[side], 0.84)
    _draw_sign(canvas, place[0] + _SIGN_ROW, place[1], kind, colours.BLACK)
    canvas.text(place[0] + 0.15, place[1], str(health), colours.BLACK, 0.32)


def draw_legend(canvas: Canvas, row: float, kinds: Sequence[str]) -> None:
    for place, (ground, name) in enumerate(_NAMES.items()):
        draw_ground(canvas, row, 2 * place - 0.2, ground, 0.55)
        canvas.label(row, 2 * place + 0.2, name, colours.MUTED, 0.3)
    canvas.label(row, 5.6, "number: health", colours.MUTED, 0.3)
    for place, kind in enumerate(kinds):
        down, right = row + 0.6 + 0.5 * (place // 4), 2 * (place % 4)
        _draw_sign(canvas, down, right - 0.2, kind, colours.INK)
        canvas.label(down, right + 0.2, kind[:10], colours.MUTED, 0.3)


def _draw_sign(canvas: Canvas, row: float, column: float, kind: str, colour: str) -> None:
    """The map-makers' signs: crossed belts, a track and a cannonball. Others get letters."""
    if kind == "infantry":
        for tilt in (-0.18, 0.18):
            canvas.line([(row - 0.1, column - tilt), (row + 0.1, column + tilt)], colour, 0.06)
    elif kind == "armour":
        canvas.oval((row - 0.12, column - 0.23), (row + 0.12, column + 0.23), None, colour)
    elif kind == "artillery":
        canvas.disc(row, column, colour, 0.22)
    else:
        canvas.text(row, column, kind[:3].upper(), colour, 0.24)


def _placed(shape: Sequence[Place], row: float, column: float, size: float) -> list[Place]:
    return [(row + down * size, column + right * size) for down, right in shape]
