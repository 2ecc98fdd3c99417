"""The picture of a Gomoku position: stones on the lines, and a cross where none may be placed."""

from typing import ClassVar

import numpy as np

from ...core.rules import RUNNING, Record
from ...core.state import State, unchecked_state
from ...rendering import colours
from ...rendering.colours import PLAYER_COLOURS
from ...rendering.controls import Controls
from ...rendering.drawing import Canvas, Cell, Symbol
from ...rendering.picture import EMPTY, PIECES, Scene
from ...rendering.stones import StonesPicture
from .game import Gomoku
from .rules import EMPTIES_TO_BLOCK, NO_CELL

_STONE = 0.92
_FORBIDDEN = Symbol("!", colours.RED)
_STARRED_SIDE = 9  # and longer ones have star points


class GomokuControls(Controls):
    help = "Click a point, or use the arrows and Space."
    typing = "Type a point, such as b3"

    def rules(self) -> list[str]:
        game = self.game
        exactly = "Exactly " if game.rule == "exact" else ""
        rules = [
            "Black begins. Take turns to place a stone on an empty point.",
            f"{exactly}{game.connect} of yours in a row, a column or a diagonal win. "
            "A full board is a draw.",
        ]
        if game.rule == "renju":
            rules.append("Black may not make six in a row, two fours or two open threes at once.")
        if game.skills:
            rules.append("Once a game, before your stone, you may block a point for one turn.")
        return rules

    def refusal(self, state: State, action: int) -> str:
        record, (is_block, cell) = state.record, divmod(action, self.game.area)
        if record.cells[cell]:
            return "a stone stands there"
        if cell in record.blocked:
            return "that point is blocked for this turn"
        if not is_block:
            return "Black may not make six in a row, two fours or two open threes"
        if not record.has_skill[state.player]:
            return "you have used your block"
        return f"a block needs {EMPTIES_TO_BLOCK} empty points"


class SkillControls(GomokuControls):
    help = f"{GomokuControls.help} R or a right click switches between a stone and your block."
    typing = f"{GomokuControls.typing}, or block b3"
    buttons: ClassVar = {"Stone or block": "r"}


class GomokuPicture(StonesPicture):
    legal_symbol = EMPTY  # the few empty points that are not legal are marked instead

    def __init__(self, game: Gomoku) -> None:
        super().__init__(game, game.height, game.width)
        self.cell = max(24, 216 // max(game.width, game.height))
        self.controls = SkillControls if game.skills else GomokuControls

    def backdrop(self, canvas: Canvas) -> None:
        super().backdrop(canvas)
        bottom, right, width = self.rows - 1, self.columns - 1, 1 / self.cell
        for row in range(self.rows):
            canvas.line([(row, 0), (row, right)], colours.GRAIN, width)
        for column in range(self.columns):
            canvas.line([(0, column), (bottom, column)], colours.GRAIN, width)
        if min(self.rows, self.columns) >= _STARRED_SIDE:
            inset = 3 if min(self.rows, self.columns) > 12 else 2
            stars = [
                (row, column)
                for row in (inset, bottom - inset)
                for column in (inset, right - inset)
            ]
            for star in stars + [(bottom // 2, right // 2)] * (bottom % 2 == right % 2 == 0):
                canvas.disc(*star, colours.GRAIN, 0.26)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        game, state = self.game, scene.state.record
        cells, is_over = game.board(state).ravel(), state.end != RUNNING
        for cell in np.flatnonzero(cells).tolist():
            (row, column), player = divmod(cell, self.columns), int(cells[cell]) - 1
            self.piece(canvas, row, column, player, _STONE)
            if is_over and game.rules.would_win(state, player, cell):
                canvas.square(row, column, colours.RED, 0.3)
        for player, place in self._blocks(state).items():
            canvas.cross(*place, self.looks[player][0], 0.6)
        for place in self._forbidden(state):
            canvas.cross(*place, colours.DEEP_RED, 0.36)
        if scene.aim is not None and scene.aim >= game.area:
            canvas.cross(*self.aimed(scene)[0], self.aim_colour)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        marks = EMPTY, *PIECES
        rows = [[marks[stone] for stone in row] for row in self.game.board(state).tolist()]
        for player, (row, column) in self._blocks(state).items():
            rows[row][column] = Symbol("#", PLAYER_COLOURS[player])
        for row, column in self._forbidden(state):
            rows[row][column] = _FORBIDDEN
        return rows

    def note(self, state: Record) -> str:
        game = self.game
        note = f"connect {'exactly ' if game.rule == 'exact' else ''}{game.connect}"
        note += ", renju" * (game.rule == "renju")
        if game.skills:
            holders = [name for name, has in zip(self.names, state.has_skill, strict=True) if has]
            note += f", skill: {'both' if len(holders) == 2 else ''.join(holders) or 'none'}"
        return note

    def changed(self, scene: Scene) -> list[Cell]:
        latest = scene.state.record.last
        if scene.last is None and latest != NO_CELL:
            return [self.game.action_cell(latest)]
        return super().changed(scene)

    def _blocks(self, state: Record) -> dict[int, Cell]:
        cells = enumerate(state.blocked.tolist())
        return {player: self.game.action_cell(cell) for player, cell in cells if cell != NO_CELL}

    def _forbidden(self, state: Record) -> list[Cell]:
        if self.game.rule != "renju" or state.end != RUNNING:
            return []
        mask = unchecked_state(self.game, state).batch.masks()[0]
        is_closed = (self.game.board(state).ravel() == 0) & (mask == 0)
        return list(map(self.game.action_cell, np.flatnonzero(is_closed)))
