"""The picture of a Tetris position: the stack, and beside it the piece to place and the preview."""

import math
from typing import ClassVar

import numpy as np

from ...core.rules import Record
from ...core.state import State
from ...rendering import colours
from ...rendering.controls import Controls
from ...rendering.drawing import Canvas, Cell, Place, Symbol
from ...rendering.picture import EMPTY, Move, Picture, Scene
from .game import Tetris
from .pieces import CELLS, DISTINCT_TURNS, HEIGHTS, NAMES, SPAWN_CELLS, TURNS, WIDTHS
from .rules import landing_row

_PANEL_COLUMNS = 3.6
_PANEL_CELL = 0.7
_PIECE_ROWS = 2.0
_FILLED = Symbol("#", colours.SKY)


class TetrisControls(Controls):
    help = "Point, or Left and Right. Up or a right click turns; Down, Space or a click drops."
    typing = "Type the piece's leftmost column and its turns, such as c0 or a1"
    synonyms: ClassVar = {"up": "r", "down": "space"}
    buttons: ClassVar = {"Left": "left", "Turn": "r", "Right": "right", "Drop": "space"}
    reach = math.inf

    def rules(self) -> list[str]:
        return [
            "Choose a column and a turn for each piece; it then falls straight down.",
            "A full row is cleared, and scores a line. The game ends when a piece fits nowhere.",
        ]

    def refusal(self, state: State, action: int) -> str:
        left, turns = divmod(action, TURNS)
        is_outside = left + WIDTHS[TURNS * state.record.piece + turns] > self.game.width
        return f"the piece would stick out {'on the right' if is_outside else 'at the top'}"

    def place(self, state: State, action: int) -> Place:
        """The piece's middle column, about which it turns."""
        left, turns = divmod(action, TURNS)
        return 0, left + (WIDTHS[TURNS * state.record.piece + turns] - 1) // 2

    def point(self, state: State, aim: int, pointer: Place) -> int | None:
        is_in_well = -0.5 <= pointer[1] <= self.game.width - 0.5
        return super().point(state, aim, pointer) if is_in_well else None

    def click(self, state: State, aim: int, pointer: Place) -> int | None:
        return self.point(state, aim, pointer)

    def variant(self, action: int) -> int:
        return action % TURNS


class TetrisPicture(Picture):
    controls = TetrisControls
    numbered = False

    def __init__(self, game: Tetris) -> None:
        super().__init__(game, game.height, game.width)
        panel_rows = 1 + _PIECE_ROWS + (1 + _PIECE_ROWS * game.preview if game.preview else 0)
        self.extent = max(game.height, panel_rows), game.width + _PANEL_COLUMNS

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        game, state = self.game, scene.state.record
        for row, column in np.argwhere(game.stack(state)).tolist():
            canvas.square(row, column, colours.SKY)
        for cell in self.changed(scene):
            canvas.square(*cell, colours.BLUE)
        for cell in self.aimed(scene):
            canvas.square(*cell, colours.ORANGE, 0.6)

        left = game.width + 0.6
        canvas.label(0, left - _PANEL_CELL / 2, "piece", colours.MUTED)
        draw_piece(canvas, state.piece, 1, left, colours.ORANGE)
        if game.preview:
            canvas.label(1 + _PIECE_ROWS, left - _PANEL_CELL / 2, "next", colours.MUTED)
        for place, piece in enumerate(state.preview[: game.preview]):
            draw_piece(canvas, piece, 2 + _PIECE_ROWS * (place + 1), left, colours.MUTED)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        rows = self.game.stack(state).tolist()
        return [[_FILLED if filled else EMPTY for filled in row] for row in rows]

    def aside(self, state: Record) -> list[str]:
        lines = []
        for turns in range(DISTINCT_TURNS[state.piece]):
            for row, cells in enumerate(CELLS[TURNS * state.piece + turns]):
                label = "" if row else f"turns {turns}:"
                lines.append(f"{label:8}" + "".join(" #" if cell else "  " for cell in cells))
            lines.append("")
        if coming := [NAMES[piece] for piece in state.preview[: self.game.preview]]:
            lines.append(f"next: {' '.join(coming)}")
        return lines

    def note(self, state: Record) -> str:
        return f"to place: {NAMES[state.piece]}"

    def describe(self, move: Move) -> str:
        before = move.before.record
        cleared = self._with_piece(before, move.action).all(axis=1).sum()
        text = f"{NAMES[before.piece]} at {super().describe(move)}"
        return f"{text}, clearing {cleared}" if cleared else text

    def covered(self, state: Record, action: int) -> list[Cell]:
        left, shape = action // TURNS, TURNS * state.piece + action % TURNS
        top = self.rows - landing_row(state.columns, shape, left) - HEIGHTS[shape]
        return [(int(top + row), int(left + column)) for row, column in np.argwhere(CELLS[shape])]

    def choices(self, state: State) -> list[Cell]:
        return []  # the aim shows one at a time

    def changed(self, scene: Scene) -> list[Cell]:
        """What is left of the last piece, where the rows that it cleared have let it fall."""
        if scene.last is None:
            return []
        stack = self._with_piece(scene.last.before.record, scene.last.action)
        return fallen(super().changed(scene), stack)

    def _with_piece(self, state: Record, action: int) -> np.ndarray:
        stack = self.game.stack(state)
        for cell in self.covered(state, action):
            stack[cell] = 1
        return stack


def fallen(cells: list[Cell], stack: np.ndarray) -> list[Cell]:
    """Where these cells of a stack lie once its full rows have cleared."""
    full = np.flatnonzero(stack.all(axis=1)).tolist()
    kept = [(row, column) for row, column in cells if row not in full]
    return [(row + sum(below > row for below in full), column) for row, column in kept]


def draw_piece(canvas: Canvas, piece: int, top: float, left: float, colour: str) -> None:
    for row, column in SPAWN_CELLS[piece]:
        canvas.square(
            top + row * _PANEL_CELL, left + column * _PANEL_CELL, colour, 0.9 * _PANEL_CELL
        )
