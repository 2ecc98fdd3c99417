"""The picture of a jiaqi position. The latest stone and its captures are ringed."""

from ...core.positions import cell_name
from ...core.rules import RUNNING, Record
from ...core.state import State
from ...jit.primitives import count_bits
from ...rendering import colours
from ...rendering.controls import Controls
from ...rendering.drawing import Canvas, Cell, Symbol
from ...rendering.picture import EMPTY, PIECES, Move, Scene
from ...rendering.stones import StonesPicture
from .board import CELLS, LINES, SIDE, touching
from .game import Jiaqi
from .rules import MAX_QUIET, MAX_SLIDES, NUM_STONES, empty_points, is_sliding, preview, sides

_GAP = Symbol(" ")


class JiaqiControls(Controls):
    help = "Click a point to place on, or a dotted stone to slide; or use the arrows and Space."
    typing = "Type a point to place on, or a stone to slide, such as c3"
    reach = 0.7

    def rules(self) -> list[str]:
        blocked = "loses"
        if self.game.blocked != "lose":
            blocked = (
                "is skipped, and the other must give way: slide a stone that touches an enemy, "
                "so that there is room"
            )
        return [
            f"Take turns to place a stone anywhere but the centre, until {NUM_STONES} stand. "
            "Then take turns to slide a stone into the one empty point.",
            "Sandwich: an arriving stone takes a neighbour that has one of yours just behind it.",
            "Gun: it takes the stone at the end of a whole line that is otherwise yours.",
            "A stone that is taken changes colour, and may take others in its turn.",
            f"Whoever cannot slide {blocked}.",
            f"Take every stone to win. After {MAX_QUIET} slides without a capture, or {MAX_SLIDES} "
            "in all, more stones win, and equal stones draw.",
        ]

    def refusal(self, state: State, action: int) -> str:
        record = state.record
        if not is_sliding(record):
            is_empty = empty_points(record) >> action & 1
            return (
                "the centre stays empty while stones are placed"
                if is_empty
                else "a stone stands there"
            )
        own, enemy = sides(record)
        if not own >> action & 1:
            return "choose a stone of your own, to slide into the empty point"
        if record.giving_way and not touching(enemy) >> action & 1:
            return "to give way, move a stone that touches an enemy"
        return "that stone is not next to the empty point"


class JiaqiPicture(StonesPicture):
    controls = JiaqiControls
    cell = 32
    rim = 0.62

    def __init__(self, game: Jiaqi) -> None:
        super().__init__(game, SIDE, SIDE)

    def backdrop(self, canvas: Canvas) -> None:
        super().backdrop(canvas)
        for line in LINES:
            canvas.line([CELLS[line[0]], CELLS[line[-1]]], colours.GRAIN, 0.04)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        for player, stones in enumerate(state.stones):
            for cell in _cells(stones):
                self.piece(canvas, *cell, player, 1.0)
        for cell in _movable(state):
            canvas.disc(*cell, colours.RED, 0.26)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        shown = dict.fromkeys(CELLS, EMPTY)
        for stones, piece in zip(state.stones, PIECES, strict=True):
            shown |= dict.fromkeys(_cells(stones), piece)
        return [[shown.get((row, column), _GAP) for column in range(SIDE)] for row in range(SIDE)]

    def aside(self, state: Record) -> list[str]:
        return [f"can slide: {_names(state.legal)}"] if _movable(state) else []

    def task(self, state: Record) -> str:
        return (
            "to give way" if state.giving_way else "to slide" if is_sliding(state) else "to place"
        )

    def note(self, state: Record) -> str:
        return "stones: Black {}, White {}".format(*map(count_bits, state.stones))

    def describe(self, move: Move) -> str:
        before, text = move.before.record, super().describe(move)
        target, taken, by_gun = preview(before, move.action)
        if is_sliding(before):
            text += f" to {_names(target)}"
        ways = {"sandwich": taken & ~by_gun, "gun": by_gun}
        told = [f"{_names(points)} by {rule}" for rule, points in ways.items() if points]
        return f"{text}, taking {' and '.join(told)}" if told else text

    def changed(self, scene: Scene) -> list[Cell]:
        return _cells(scene.state.record.arrived)


def _movable(state: Record) -> list[Cell]:
    return _cells(state.legal) if is_sliding(state) and state.end == RUNNING else []


def _cells(points: int) -> list[Cell]:
    bits = int(points)
    return [cell for point, cell in enumerate(CELLS) if bits >> point & 1]


def _names(points: int) -> str:
    return " ".join(cell_name(*cell) for cell in _cells(points))
