"""The picture of a jiaqi position. The latest stone and its captures are framed."""

from ...core.positions import cell_name
from ...core.rules import RUNNING, Record
from ...jit.primitives import count_bits
from ...rendering import colours
from ...rendering.controls import Cell, Controls
from ...rendering.drawing import Canvas
from ...rendering.picture import EMPTY, PIECES, Move, Picture, Scene, Symbol
from .board import CELLS, LINES, SIDE
from .game import Jiaqi
from .rules import is_sliding, preview


class JiaqiControls(Controls):
    help = "Click a point to place on, or a dotted stone to slide; or use the arrows and Space."
    typing = "Type a point to place on, or a stone to slide, such as c3"
    reach = 0.7


class JiaqiPicture(Picture):
    controls = JiaqiControls
    cell = 32

    def __init__(self, game: Jiaqi) -> None:
        super().__init__(game, SIDE, SIDE)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        for line in LINES:
            canvas.line([CELLS[line[0]], CELLS[line[-1]]], colours.LINE)
        for cell in CELLS:
            canvas.disc(*cell, colours.LINE, 0.25)
        for player, stones in enumerate(state.stones):
            for cell in _cells(stones):
                canvas.piece(*cell, player, 0.86)
        for cell in _movable(state):
            canvas.disc(*cell, colours.BACKGROUND, 0.22)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        shown = dict.fromkeys(CELLS, EMPTY)
        for stones, piece in zip(state.stones, PIECES, strict=True):
            shown |= dict.fromkeys(_cells(stones), piece)
        places = range(SIDE)
        return [[shown.get((row, column), Symbol(" ")) for column in places] for row in places]

    def aside(self, state: Record) -> list[str]:
        movable = [cell_name(*cell) for cell in _movable(state)]
        return [f"can slide: {' '.join(movable)}"] if movable else []

    def task(self, state: Record) -> str:
        return (
            "to give way" if state.giving_way else "to slide" if is_sliding(state) else "to place"
        )

    def note(self, state: Record) -> str:
        return "stones: Blue {}, Orange {}".format(*map(count_bits, state.stones))

    def describe(self, move: Move) -> str:
        before, text = move.before.record, super().describe(move)
        target, taken, _ = preview(before, move.action)
        if is_sliding(before):
            text += f" to {cell_name(*_cells(target)[0])}"
        return f"{text}, taking {count_bits(taken)}" if taken else text

    def changed(self, scene: Scene) -> list[Cell]:
        return _cells(scene.state.record.arrived)


def _movable(state: Record) -> list[Cell]:
    return _cells(state.legal) if is_sliding(state) and state.end == RUNNING else []


def _cells(points: int) -> list[Cell]:
    return [cell for point, cell in enumerate(CELLS) if points >> point & 1]
