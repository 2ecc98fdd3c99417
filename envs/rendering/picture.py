"""How a game looks: it turns a scene into a sketch. The defaults suit any game."""

import base64
from functools import cached_property
from pkgutil import resolve_name
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from ..core.rules import RUNNING, Record
from ..core.spec import GameSpec
from ..core.state import State, unchecked_state
from . import colours
from .colours import PLAYER_COLOURS
from .controls import ARROWS, ArrowControls, Controls
from .drawing import Canvas, Cell, Shape, Sketch, Symbol
from .raster import Raster, as_png

_MAX_SIDE, _MAX_LETTERED = 100, 26
_LABEL_PIXELS = 20  # for the letters below the board, and the numbers beside it
_TEXT_ROWS, _TEXT_COLUMNS = 24, 80
_PLANE_COLOURS = (*PLAYER_COLOURS, colours.GREEN, colours.YELLOW, colours.PURPLE, colours.RED)


class Move(NamedTuple):
    before: State
    action: int


class Scene(NamedTuple):
    state: State
    last: Move | None = None  # the move that led here
    aim: int | None = None  # a move that is being considered
    shows_choices: bool = False  # to a person who is to move
    hint: int | None = None  # a move that was advised


EMPTY = Symbol(".")
PIECES = (Symbol("X", colours.SKY), Symbol("O", colours.ORANGE))


class Picture:
    """A board of `rows` by `columns` under three captions: the state of play, a note, the move.

    White frames mark the last move, yellow corners the aim, green rings a hint, and dots the legal
    moves. No meaning rests on colour alone: Blue's pieces are square, and Orange's round.
    """

    controls: type[Controls] = Controls
    cell = 24  # pixels
    names = ("Blue", "Orange")
    looks = ((colours.SKY, "s"), (colours.ORANGE, "o"))  # of the pieces; the markers are for charts
    aim_colour, legal_colour, legal_symbol = colours.YELLOW, colours.MUTED, Symbol("+", colours.INK)
    is_board = True  # so that an action's cell can be pointed at
    lettered = numbered = True  # the columns, and the rows

    def __init__(self, game: Any, rows: int, columns: int) -> None:
        self.game, self.rows, self.columns = game, rows, columns
        self.extent: tuple[float, float] = rows, columns  # with whatever stands around the board
        has_arrows = game.num_actions <= len(ARROWS) and self.controls is Controls
        if has_arrows and set(map(game.action_name, range(game.num_actions))) <= ARROWS.keys():
            self.controls = ArrowControls

    def backdrop(self, canvas: Canvas) -> None:
        """What is the same in every scene."""
        canvas.cells(self.rows, self.columns, colours.BOARD)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        raise NotImplementedError

    def piece(self, canvas: Canvas, row: float, column: float, player: int, size: float) -> None:
        if player == 0:
            canvas.square(row, column, colours.SKY, 0.88 * size)
        else:
            canvas.disc(row, column, colours.ORANGE, size)

    def badge(self, canvas: Canvas, player: int) -> None:
        self.piece(canvas, 0, 0, player, 0.85)

    def mark_change(self, canvas: Canvas, cell: Cell) -> None:
        canvas.square(*cell, None, 1.04, colours.INK)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        """The board for a terminal, `[rows][columns]`."""
        raise NotImplementedError

    def aside(self, state: Record) -> list[str]:
        """Lines that a terminal shows beside the board."""
        return []

    def task(self, state: Record) -> str:
        """What follows the name of the player to move."""
        return "to move"

    def note(self, state: Record) -> str:
        return ""

    def describe(self, move: Move) -> str:
        return self.game.action_name(move.action)

    def covered(self, state: Record, action: int) -> list[Cell]:
        """The cells that a move would take."""
        cell = self.game.action_cell(action)
        return [] if cell is None else [cell]

    def choices(self, state: State) -> list[Cell]:
        """The cells to mark as legal moves."""
        record = state.record
        return [cell for action in state.legal_actions() for cell in self.covered(record, action)]

    def changed(self, scene: Scene) -> list[Cell]:
        """The cells that show the last move."""
        last = scene.last
        return [] if last is None else self.covered(last.before.record, last.action)

    def aimed(self, scene: Scene) -> list[Cell]:
        return [] if scene.aim is None else self.covered(scene.state.record, scene.aim)

    def title(self, state: Record) -> str:
        game, player = self.game, self.player_shown(state)
        if game.players == 1:
            title = f"{game.score_name.capitalize()}: {state.score:,}"
        elif state.end == RUNNING:
            title = f"{self.names[state.player]} {self.task(state)}"
        else:
            title = "Draw" if player is None else f"{self.names[player]} wins"
        end = game.end_names.get(int(state.end), "").replace("_", " ")
        return f"{title} ({end})" if end else title

    def player_shown(self, state: Record) -> int | None:
        """Of two players, the one to move or the winner."""
        if self.game.players == 1 or (state.end != RUNNING and state.score == 0):
            return None
        return int(state.player if state.end == RUNNING else state.score < 0)

    def last_move(self, scene: Scene) -> str:
        if scene.last is None:
            return ""
        mover = f"{self.names[scene.last.before.player]} " if self.game.players > 1 else ""
        return f"last: {mover}{self.describe(scene.last)}"

    def sketch(self, scene: Scene) -> Sketch:
        state, canvas, badge = scene.state.record, Canvas(), Canvas()
        changed, aimed, symbols = self.changed(scene), self.aimed(scene), self.symbols(state)
        canvas.shapes += self._backdrop
        self.paint(canvas, scene)
        for row, column in self.choices(scene.state) if scene.shows_choices else ():
            if symbols and symbols[row][column] == EMPTY:
                canvas.disc(row, column, self.legal_colour, 0.16)
                symbols[row][column] = self.legal_symbol
        for cell in changed:
            self.mark_change(canvas, cell)
        for cell in () if scene.hint is None else self.covered(state, scene.hint):
            canvas.disc(*cell, None, 0.9, colours.GREEN)
            canvas.disc(*cell, None, 0.78, colours.GREEN)
        for cell in aimed:
            canvas.corners(*cell, self.aim_colour)
        if (player := self.player_shown(state)) is not None:
            self.badge(badge, player)
        (rows, columns), room = self.extent, _LABEL_PIXELS / self.cell
        return Sketch(
            title=self.title(state),
            note=self.note(state),
            last=self.last_move(scene),
            badge=badge.shapes,
            extent=(rows + room * self.lettered, columns + room * self.numbered),
            cell=self.cell,
            shapes=canvas.shapes,
            symbols=symbols,
            aside=self.aside(state),
            letters=ascii_lowercase[: self.columns * self.lettered],
            is_numbered=self.numbered,
            changed=changed,
            aimed=aimed,
        )

    def draw(self, scene: Scene) -> Raster:
        return Raster(self.sketch(scene))

    @cached_property
    def _backdrop(self) -> list[Shape]:
        """With the columns lettered below the board, and the rows numbered on its right."""
        self.backdrop(canvas := Canvas())
        away, size = _LABEL_PIXELS * 0.6 / self.cell - 0.5, 11 / self.cell
        for column, letter in enumerate(ascii_lowercase[: self.columns * self.lettered]):
            canvas.text(self.rows + away, column, letter, colours.MUTED, size)
        for row in range(self.rows * self.numbered):
            canvas.text(row, self.columns + away, str(row + 1), colours.MUTED, size)
        return canvas.shapes


class PlanesPicture(Picture):
    """Player 0's `"board"` observation. A cell shows the first plane in which it is set."""

    def __init__(self, game: GameSpec, rows: int, columns: int) -> None:
        super().__init__(game, rows, columns)
        self.cell = min(36, 640 // max(rows, columns))
        self.lettered = self.numbered = max(rows, columns) <= _MAX_LETTERED

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        for (row, column), plane in np.ndenumerate(self._planes(scene.state.record)):
            text, colour = self._symbol(plane)
            if self._is_piece(plane):
                self.piece(canvas, row, column, plane, 0.8)
            elif (text, colour) != EMPTY:
                canvas.square(row, column, colour)
                canvas.text(row, column, text, colours.BLACK, min(0.55, 1.3 / len(text)))

    def symbols(self, state: Record) -> list[list[Symbol]]:
        return [[self._symbol(plane) for plane in row] for row in self._planes(state)]

    def _symbol(self, plane: int) -> Symbol:
        if self._is_piece(plane):
            return PIECES[plane]
        if plane < 0 or (label := self.game.plane_label(int(plane))) == "":
            return EMPTY
        return Symbol(label or str(plane), _PLANE_COLOURS[plane % len(_PLANE_COLOURS)])

    def _is_piece(self, plane: int) -> bool:
        return plane in (0, 1) and self.game.plane_label(int(plane)) is None

    def changed(self, scene: Scene) -> list[Cell]:
        if scene.last is None:
            return []
        before, now = self._planes(scene.last.before.record), self._planes(scene.state.record)
        return [(row, column) for row, column in np.argwhere(before != now).tolist()]

    def _planes(self, state: Record) -> np.ndarray:
        """For each cell, the first plane in which it is set; -1 if there is none."""
        shown = 2 if self.game.players > 1 else None
        planes = unchecked_state(self.game, state).observe("board", 0)[:shown] > 0
        return np.where(planes.any(axis=0), planes.argmax(axis=0), -1)


class TextPicture(Picture):
    """For a game whose board is no grid: the text of its position."""

    cell = 14
    is_board = lettered = numbered = False

    def __init__(self, game: GameSpec) -> None:
        super().__init__(game, _TEXT_ROWS, _TEXT_COLUMNS // 2)

    def backdrop(self, canvas: Canvas) -> None:
        pass

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        for row, line in enumerate(self.aside(scene.state.record)[:_TEXT_ROWS]):
            for column, character in enumerate(line[:_TEXT_COLUMNS]):
                canvas.text(row, column / 2, character, colours.INK, 0.85)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        return []

    def aside(self, state: Record) -> list[str]:
        return unchecked_state(self.game, state).to_text().splitlines()

    def covered(self, state: Record, action: int) -> list[Cell]:
        return []


class OwnPicture(TextPicture):
    """Captions over what a game's own `draw` gives."""

    cell = 1

    def __init__(self, game: GameSpec) -> None:
        Picture.__init__(self, game, *game.draw(State.start(game, 0).record).shape[:2])

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        png = as_png(self.game.draw(scene.state.record))
        canvas.image(self.rows, self.columns, base64.b64encode(png).decode())


def default_picture(game: GameSpec) -> Picture:
    shape = game.observation_spaces["board"].shape or ()
    if len(shape) == 3 and max(shape[1:]) <= _MAX_SIDE:
        return PlanesPicture(game, *shape[1:])
    return TextPicture(game)


def player_names(kind: type[GameSpec]) -> tuple[str, ...]:
    return (resolve_name(kind._picture) if kind._picture else Picture).names
