"""The picture of a wargame position: labelled counters on a lettered map, with a legend."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

import numpy as np

from .. import drawing
from ..drawing import PLAYER_COLOURS, Canvas
from ..game import RUNNING, Record
from ..positions import cell_name
from .board import has
from .notation import ground_at, living
from .scenario import FOREST, PLAIN, SIDES, TOWN, WATER

if TYPE_CHECKING:
    from .game import Wargame

_CELL = 40  # pixels
_LABEL, _LEGEND = 0.5, 0.9  # cells left for the letters and numbers, and for the legend
_MIN_COLUMNS = 8  # room for the legend and the captions
_FILLS = {PLAIN: drawing.BOARD, FOREST: "#14483a", TOWN: "#6b6430", WATER: "#0f3a5c"}
_TREE = [(-0.3, 0), (0.18, 0.22), (0.18, 0.02), (0.32, 0), (0.18, -0.02), (0.18, -0.22)]
_HOUSE = [(-0.28, 0), (0, 0.3), (0, 0.2), (0.26, 0.2), (0.26, -0.2), (0, -0.2), (0, -0.3)]
_WAVE = [(0.04, -0.26), (-0.04, -0.13), (0.04, 0), (-0.04, 0.13), (0.04, 0.26)]


def draw(game: "Wargame", state: Record) -> np.ndarray:
    rows, columns = game.height + _LABEL + _LEGEND, max(game.width, _MIN_COLUMNS) + _LABEL
    canvas = Canvas(rows, columns, *_captions(game, state), cell=_CELL)
    for row in range(game.height):
        canvas.text(row, game.width - 0.2, str(row + 1), drawing.MUTED, 0.28)
    for column in range(game.width):
        canvas.text(game.height - 0.25, column, ascii_lowercase[column], drawing.MUTED, 0.28)
    for row, column in np.ndindex(game.height, game.width):
        _draw_ground(canvas, row, column, ground_at(state, row, column))
        if state.end == RUNNING and has(state.choices, row, column):
            canvas.disc(row, column, PLAYER_COLOURS[state.player], 0.16)
    for side in range(2):
        for slot in living(state, side):
            _draw_unit(canvas, game, state, side, slot)
    _draw_legend(canvas, game.height + _LABEL)
    return canvas.pixels()


def _draw_ground(canvas: Canvas, row: float, column: float, ground: str, size: float = 1) -> None:
    def placed(shape: list[tuple[float, float]]) -> list[tuple[float, float]]:
        return [(row + down * size, column + right * size) for down, right in shape]

    canvas.square(row, column, _FILLS[ground], 0.96 * size)
    if ground == FOREST:
        canvas.polygon(placed(_TREE), drawing.GREEN)
    elif ground == TOWN:
        canvas.polygon(placed(_HOUSE), drawing.YELLOW)
    elif ground == WATER:
        canvas.line(placed(_WAVE), drawing.BLUE, 0.06 * size)


def _draw_unit(canvas: Canvas, game: "Wargame", state: Record, side: int, slot: int) -> None:
    unit = state.units[slot]
    row, column = int(unit.row), int(unit.column)
    if state.end == RUNNING and has(state.choices, row, column):
        canvas.square(row, column, None, 1, drawing.INK if slot == state.actor else drawing.RED)
    canvas.square(row, column, PLAYER_COLOURS[side], 0.7)
    name = list(game.setting.types)[unit.kind]
    canvas.text(row - 0.17, column, name[:3].upper(), drawing.BACKGROUND, 0.27)
    canvas.text(row + 0.14, column, str(unit.health), drawing.BACKGROUND, 0.38)


def _draw_legend(canvas: Canvas, row: float) -> None:
    for column, ground, name in ((0, FOREST, "forest"), (1.7, TOWN, "town"), (3.3, WATER, "water")):
        _draw_ground(canvas, row, column - 0.2, ground, 0.55)
        canvas.text(row, column + 0.2, name, drawing.MUTED, 0.3, "lm")
    canvas.text(row, 4.8, "units show type, health", drawing.MUTED, 0.3, "lm")


def _captions(game: "Wargame", state: Record) -> tuple[str, str]:
    blue, orange = state.points
    note = f"turn {state.turn} of {game.setting.turns}    points: Blue {blue}, Orange {orange}"
    if state.end != RUNNING:
        result = drawing.result_caption(state.score)
        return f"{result} ({game.end_names[int(state.end)].replace('_', ' ')})", note
    unit = state.units[state.actor]
    name, cell = list(game.setting.types)[unit.kind], cell_name(unit.row, unit.column)
    verb = "attack" if state.attacking else "move"
    return f"{SIDES[state.player].title()} {name} on {cell} to {verb}", note
