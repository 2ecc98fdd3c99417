"""How a game looks, in pixels and in a terminal. The defaults suit any game."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.rules import RUNNING, Record
from ..core.state import State, unchecked_state
from . import colours
from .colours import PLAYER_COLOURS
from .controls import Cell, Controls
from .drawing import LABEL_PIXELS, PLAYER_NAMES, Canvas

if TYPE_CHECKING:
    from ..core.game import Game

_MAX_SIDE, _MAX_LETTERED = 100, 26
_TEXT_ROWS, _TEXT_COLUMNS = 24, 80
_PLANE_COLOURS = (*PLAYER_COLOURS, colours.GREEN, colours.YELLOW)


class Move(NamedTuple):
    before: State
    action: int


class Scene(NamedTuple):
    state: State
    last: Move | None = None  # the move that led here
    aim: int | None = None  # a move that is being considered


class Symbol(NamedTuple):
    """A cell in a terminal."""

    text: str
    colour: str = colours.MUTED


EMPTY = Symbol(".")
PIECES = (Symbol("X", colours.SKY), Symbol("O", colours.ORANGE))


class Picture:
    """A board of `rows` by `columns` under three captions: the state of play, a note, the move.

    White frames mark the last move, and yellow corners the aim.
    """

    controls = Controls
    cell = 24  # pixels
    letters = 1  # the width of the widest symbol
    lettered = numbered = True  # the columns, and the rows

    def __init__(self, game: Any, rows: int, columns: int) -> None:
        self.game, self.rows, self.columns = game, rows, columns
        self.extent: tuple[float, float] = rows, columns  # with whatever stands around the board

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        raise NotImplementedError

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
            title = f"{PLAYER_NAMES[state.player]} {self.task(state)}"
        else:
            title = "Draw" if player is None else f"{PLAYER_NAMES[player]} wins"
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
        mover = f"{PLAYER_NAMES[scene.last.before.player]} " if self.game.players > 1 else ""
        return f"last: {mover}{self.describe(scene.last)}"

    def draw(self, scene: Scene) -> Canvas:
        state, (rows, columns), room = scene.state.record, self.extent, LABEL_PIXELS / self.cell
        canvas = Canvas(rows + room * self.lettered, columns + room * self.numbered, self.cell)
        captions = self.title(state), self.note(state), self.last_move(scene)
        canvas.caption(*captions, self.player_shown(state))
        if self.lettered:
            canvas.label(self.rows, self.columns, self.numbered)
        self.paint(canvas, scene)
        for cell in self.changed(scene):
            canvas.square(*cell, None, 1.04, colours.INK)
        for cell in self.aimed(scene):
            canvas.corners(*cell, colours.YELLOW)
        return canvas


class PlanesPicture(Picture):
    """The first planes of player 0's `"board"` observation, each with a mark of its own."""

    def __init__(self, game: "Game", rows: int, columns: int) -> None:
        super().__init__(game, rows, columns)
        self.cell = min(36, 640 // max(rows, columns))
        self.lettered = self.numbered = max(rows, columns) <= _MAX_LETTERED

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        for (row, column), plane in np.ndenumerate(self._planes(scene.state.record)):
            canvas.square(row, column, colours.BOARD)
            if plane in (0, 1):
                canvas.piece(row, column, plane)
            elif plane > 1:
                canvas.text(row, column, str(plane), _PLANE_COLOURS[plane], 0.7)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        marks = [*PIECES, *(Symbol(str(plane), _PLANE_COLOURS[plane]) for plane in (2, 3)), EMPTY]
        return [[marks[plane] for plane in row] for row in self._planes(state)]

    def changed(self, scene: Scene) -> list[Cell]:
        if scene.last is None:
            return []
        before, now = self._planes(scene.last.before.record), self._planes(scene.state.record)
        return [(row, column) for row, column in np.argwhere(before != now).tolist()]

    def _planes(self, state: Record) -> np.ndarray:
        """For each cell, the first plane in which it is set; -1 if there is none."""
        shown = 2 if self.game.players > 1 else len(_PLANE_COLOURS)
        planes = unchecked_state(self.game, state).observe("board", 0)[:shown] > 0
        return np.where(planes.any(axis=0), planes.argmax(axis=0), -1)


class TextPicture(Picture):
    """For a game whose board is no grid: the text of its position."""

    cell = 14
    lettered = numbered = False

    def __init__(self, game: "Game") -> None:
        super().__init__(game, _TEXT_ROWS, _TEXT_COLUMNS // 2)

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

    def __init__(self, game: "Game") -> None:
        Picture.__init__(self, game, *game.draw(game.new_state().record).shape[:2])

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        canvas.paste(self.game.draw(scene.state.record))


def default_picture(game: "Game") -> Picture:
    shape = game.observation_spaces["board"].shape or ()
    if len(shape) == 3 and max(shape[1:]) <= _MAX_SIDE:
        return PlanesPicture(game, *shape[1:])
    return TextPicture(game)


def picture_of(game: "Game") -> Picture:
    """The game's picture, which is its own `draw` if it has overridden that."""
    is_overridden = sum("draw" in vars(kind) for kind in type(game).__mro__) > 1
    return OwnPicture(game) if is_overridden else game.make_picture()
