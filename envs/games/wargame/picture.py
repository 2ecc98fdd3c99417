"""The picture of a wargame position: labelled counters on a lettered map, with a legend."""

from itertools import zip_longest

import numpy as np

from ...core.positions import cell_name
from ...core.rules import RUNNING, Record
from ...core.state import State
from ...rendering import colours
from ...rendering.colours import PLAYER_COLOURS
from ...rendering.controls import Cell, Controls, Place
from ...rendering.drawing import Canvas
from ...rendering.picture import PIECES, Move, Picture, Scene, Symbol
from .board import has, side_of
from .game import Wargame
from .notation import ground_at, living
from .scenario import FOREST, PLAIN, TOWN, WATER

_LEGEND = 0.9  # rows
_MIN_COLUMNS = 8  # room for the legend and the captions
_FILLS = {PLAIN: colours.BOARD, FOREST: "#14483a", TOWN: "#6b6430", WATER: "#0f3a5c"}
_INKS = {PLAIN: colours.MUTED, FOREST: colours.GREEN, TOWN: colours.YELLOW, WATER: colours.BLUE}
_TREE = [(-0.3, 0), (0.18, 0.22), (0.18, 0.02), (0.32, 0), (0.18, -0.02), (0.18, -0.22)]
_HOUSE = [(-0.28, 0), (0, 0.3), (0, 0.2), (0.26, 0.2), (0.26, -0.2), (0, -0.2), (0, -0.3)]
_WAVE = [(0.04, -0.26), (-0.04, -0.13), (0.04, 0), (-0.04, 0.13), (0.04, 0.26)]


class WargameControls(Controls):
    help = (
        "Click a dot to move and an enemy in the sights to attack; "
        "the unit itself stays or holds fire. Or use the arrows and Space."
    )
    typing = "Type a cell marked * to move or attack; the unit's own stays or holds fire"

    def first_aim(self, state: State, earlier: Place | None) -> int:
        return super().first_aim(state, _cell_of(state.record, state.record.actor))


class WargamePicture(Picture):
    controls = WargameControls
    cell = 40
    letters = len("fX*")  # ground, unit, choice

    def __init__(self, game: Wargame) -> None:
        super().__init__(game, game.height, game.width)
        self.extent = game.height + _LEGEND, max(game.width, _MIN_COLUMNS)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        for row, column in np.ndindex(self.rows, self.columns):
            _draw_ground(canvas, row, column, ground_at(state, row, column))
        if scene.last is not None:
            before = scene.last.before.record
            ends = [_cell_of(before, before.actor), self.game.action_cell(scene.last.action)]
            canvas.line([*ends], colours.RED if before.attacking else colours.INK)
        for row, column in np.ndindex(self.rows, self.columns):
            if _is_choice(state, row, column):
                canvas.disc(row, column, PLAYER_COLOURS[state.player], 0.3, colours.BOARD)
        for slot in living(state, 0) + living(state, 1):
            self._draw_unit(canvas, state, slot)
        _draw_legend(canvas, self.rows + 0.5)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        units = {_cell_of(state, slot): slot for slot in living(state, 0) + living(state, 1)}

        def symbol(row: int, column: int) -> Symbol:
            ground, mark = ground_at(state, row, column), "*" * _is_choice(state, row, column)
            if (slot := units.get((row, column))) is None:
                return Symbol(f" {ground}{mark:1}", colours.INK if mark else _INKS[ground])
            letter, colour = PIECES[side_of(slot)]
            return Symbol(f"{ground.strip(PLAIN):1}{letter}{mark:1}", colour)

        return [[symbol(row, column) for column in range(self.columns)] for row in range(self.rows)]

    def aside(self, state: Record) -> list[str]:
        def listed(slot: int) -> str:
            place, health = cell_name(*_cell_of(state, slot)), state.units[slot].health
            return f"{place} {self._kind(state, slot)} {health}"

        pairs = zip_longest(*(map(listed, living(state, side)) for side in range(2)), fillvalue="")
        table = [f"{blue:15} {orange}" for blue, orange in [("X: Blue", "O: Orange"), *pairs]]
        return [*table, "f forest, t town, ~ water"]

    def task(self, state: Record) -> str:
        return f"{self._actor(state)} to {'attack' if state.attacking else 'move'}"

    def note(self, state: Record) -> str:
        blue, orange = state.points
        return (
            f"turn {state.turn} of {self.game.setting.turns}, points: Blue {blue}, Orange {orange}"
        )

    def describe(self, move: Move) -> str:
        before, target = move.before.record, self.game.action_cell(move.action)
        if target == _cell_of(before, before.actor):
            return f"{self._actor(before)} {'holds fire' if before.attacking else 'stays'}"
        if not before.attacking:
            return f"{self._actor(before)} moves to {cell_name(*target)}"
        dealt = move.before.result(move.action).record.units["health"] - before.units["health"]
        taken = -dealt[before.actor]
        outcome = f"deals {-dealt.sum() - taken}, takes {taken}"
        return f"{self._actor(before)} attacks {cell_name(*target)}: {outcome}"

    def _kind(self, state: Record, slot: int) -> str:
        return list(self.game.setting.types)[state.units[slot].kind]

    def _actor(self, state: Record) -> str:
        return f"{self._kind(state, state.actor)} on {cell_name(*_cell_of(state, state.actor))}"

    def _draw_unit(self, canvas: Canvas, state: Record, slot: int) -> None:
        (row, column), side = _cell_of(state, slot), side_of(slot)
        if _is_choice(state, row, column) and slot == state.actor:
            canvas.piece(row, column, side, 1, colours.INK)
        elif _is_choice(state, row, column):
            canvas.piece(row, column, side, 0.98, colours.RED)
            canvas.line([(row - 0.58, column), (row + 0.58, column)], colours.RED, 0.12)
            canvas.line([(row, column - 0.58), (row, column + 0.58)], colours.RED, 0.12)
        canvas.piece(row, column, side, 0.8)
        canvas.text(row - 0.15, column, self._kind(state, slot)[:3].upper(), colours.BOARD, 0.26)
        canvas.text(row + 0.14, column, str(state.units[slot].health), colours.BACKGROUND, 0.36)


def _cell_of(state: Record, slot: int) -> Cell:
    return int(state.units[slot].row), int(state.units[slot].column)


def _is_choice(state: Record, row: int, column: int) -> bool:
    return bool(state.end == RUNNING and has(state.choices, row, column))


def _draw_ground(canvas: Canvas, row: float, column: float, ground: str, size: float = 1) -> None:
    def placed(shape: list[tuple[float, float]]) -> list[tuple[float, float]]:
        return [(row + down * size, column + right * size) for down, right in shape]

    canvas.square(row, column, _FILLS[ground], 0.96 * size)
    if ground in (FOREST, TOWN):
        canvas.polygon(placed(_TREE if ground == FOREST else _HOUSE), _INKS[ground])
    elif ground == WATER:
        canvas.line(placed(_WAVE), _INKS[ground], 0.06 * size)


def _draw_legend(canvas: Canvas, row: float) -> None:
    for column, ground, name in ((0, FOREST, "forest"), (1.7, TOWN, "town"), (3.3, WATER, "water")):
        _draw_ground(canvas, row, column - 0.2, ground, 0.55)
        canvas.text(row, column + 0.2, name, colours.MUTED, 0.3, "lm")
    canvas.text(row, 4.8, "units show type, health", colours.MUTED, 0.3, "lm")
