"""The picture of a Snake position. The body darkens toward the tail."""

import math
from functools import cache
from typing import ClassVar

import numpy as np
from PIL import ImageColor

from ...core.rules import Record
from ...core.state import State
from ...rendering import colours
from ...rendering.controls import ARROWS, Controls
from ...rendering.drawing import Canvas, Cell, Place, Symbol
from ...rendering.picture import EMPTY, Picture, Scene
from .game import Snake
from .rules import COLUMN_STEPS, HIT_BODY, HIT_WALL, NO_NECK, NOWHERE, RIGHT, ROW_STEPS, opposite

_MIN_BOARD, _MAX_BOARD = 216, 640  # pixels
_THICKNESS = 0.64
_SHADES = 8  # few, so that a GIF stays small
_KEYS = {key: action for keys in (ARROWS, "wdsa") for action, key in enumerate(keys)}


class SnakeControls(Controls):
    help = "Steer with the arrows or W A S D, swipe, or click the way to go."
    typing = "Type up, left, down, right or w, a, s, d; Enter alone goes straight on"
    keys = _KEYS
    buttons: ClassVar = {"Left": "left", "Up": "up", "Down": "down", "Right": "right"}
    reach = math.inf

    def rules(self) -> list[str]:
        return [
            "Steer the head to the round food. Each one makes the snake a cell longer.",
            "It dies on a wall or on its own body. Fill the whole board to win.",
            f"It starves if it makes {self.game.rules.hunger_limit:,} moves without food.",
        ]

    def refusal(self, state: State, action: int) -> str:
        return "the snake cannot turn back into its own neck"

    def place(self, state: State, action: int) -> Place:
        return _ahead(self.game, state.record, action)

    def drift(self, state: State) -> int:
        neck = int(state.record.to_neck)
        return RIGHT if neck == NO_NECK else opposite(neck)

    def first_aim(self, state: State, earlier: Place | None) -> int:
        return self.drift(state)


class SnakePicture(Picture):
    controls = SnakeControls
    lettered = numbered = False

    def __init__(self, game: Snake) -> None:
        super().__init__(game, game.height, game.width)
        side = max(game.width, game.height)
        self.cell = min(max(self.cell, _MIN_BOARD // side), _MAX_BOARD // side)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        if state.food != NOWHERE:
            canvas.disc(*self._food(state), colours.ORANGE, 0.55)
        body: list[Cell] = self.game.body(state)
        for shade in range(_SHADES):
            first, last = ((len(body) - 1) * part // _SHADES for part in (shade, shade + 1))
            if first < last:
                canvas.line(_bends(body[first : last + 1]), _shade(shade), _THICKNESS)
        canvas.disc(*body[-1], _head_colour(state), 0.84)
        heading = self.controls(self.game).drift(scene.state)
        (row, column), down, right = body[-1], ROW_STEPS[heading], COLUMN_STEPS[heading]
        for side in (-0.17, 0.17):
            eye = row + 0.13 * down + side * right, column + 0.13 * right + side * down
            canvas.disc(*eye, colours.BACKGROUND, 0.16)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        codes, body = self.game.grid(state.cells), self.game.body(state)
        shown = {cell: Symbol("^>v<"[codes[cell]], colours.SKY) for cell in body[:-1]}
        shown[body[-1]] = Symbol("@", _head_colour(state))
        if state.food != NOWHERE:
            shown[self._food(state)] = Symbol("*", colours.ORANGE)
        columns = range(self.columns)
        return [[shown.get((row, column), EMPTY) for column in columns] for row in range(self.rows)]

    def note(self, state: Record) -> str:
        return f"length {state.length:,} of {self.rows * self.columns:,}"

    def covered(self, state: Record, action: int) -> list[Cell]:
        row, column = _ahead(self.game, state, action)
        return [(row, column)] if 0 <= row < self.rows and 0 <= column < self.columns else []

    def changed(self, scene: Scene) -> list[Cell]:
        return []  # the white head shows it

    def _food(self, state: Record) -> Cell:
        return self.game.make_rules().place_of(state.food)


def _ahead(game: Snake, state: Record, action: int) -> Cell:
    row, column = game.make_rules().place_of(state.head)
    return row + int(ROW_STEPS[action]), column + int(COLUMN_STEPS[action])


def _head_colour(state: Record) -> str:
    return colours.RED if state.end in (HIT_WALL, HIT_BODY) else colours.INK


def _bends(cells: list[Cell]) -> list[Cell]:
    """The ends of a path, and where it turns."""
    steps = zip(cells, cells[1:], cells[2:], strict=False)
    return [cells[0], *(b for a, b, c in steps if a[0] != c[0] and a[1] != c[1]), cells[-1]]


@cache
def _shade(nearness: int) -> str:
    """The body's colour, from 0 at the tail to the head."""
    dark, light = (np.array(ImageColor.getrgb(each)) for each in (colours.BLUE, colours.SKY))
    mixed = dark + (light - dark) * nearness / (_SHADES - 1)
    return "#" + mixed.astype(np.uint8).tobytes().hex()
