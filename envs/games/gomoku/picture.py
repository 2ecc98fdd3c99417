"""The picture of a Gomoku position: stones on a lettered grid, with a cross on a blocked cell."""

import numpy as np

from ...core.rules import RUNNING, Record
from ...rendering import colours
from ...rendering.colours import PLAYER_COLOURS
from ...rendering.controls import Cell, Controls
from ...rendering.drawing import PLAYER_NAMES, Canvas
from ...rendering.picture import EMPTY, PIECES, Picture, Scene, Symbol
from .game import Gomoku
from .rules import NO_CELL


class GomokuControls(Controls):
    help = "Click a cell, or use the arrows and Space."
    typing = "Type a cell, such as b3"


class SkillControls(Controls):
    help = f"{GomokuControls.help} R or a right click switches between a stone and your block."
    typing = f"{GomokuControls.typing}, or block b3"


class GomokuPicture(Picture):
    def __init__(self, game: Gomoku) -> None:
        super().__init__(game, game.height, game.width)
        self.cell = max(24, 216 // max(game.width, game.height))
        self.controls = SkillControls if game.skills else GomokuControls

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        game, state = self.game, scene.state.record
        for (row, column), stone in np.ndenumerate(game.board(state)):
            canvas.square(row, column, colours.BOARD)
            if stone:
                cell, player = row * game.width + column, int(stone) - 1
                canvas.piece(row, column, player)
                if state.end != RUNNING and game.make_rules().would_win(state, player, cell):
                    canvas.disc(row, column, colours.BACKGROUND, 0.3)
        for player, cell in self._blocks(state).items():
            canvas.cross(*cell, PLAYER_COLOURS[player])
        if scene.aim is not None and scene.aim >= game.area:
            canvas.cross(*self.aimed(scene)[0], colours.YELLOW)

    def symbols(self, state: Record) -> list[list[Symbol]]:
        rows = [[(EMPTY, *PIECES)[stone] for stone in row] for row in self.game.board(state)]
        for player, (row, column) in self._blocks(state).items():
            rows[row][column] = Symbol("#", PLAYER_COLOURS[player])
        return rows

    def note(self, state: Record) -> str:
        game = self.game
        note = f"connect {'exactly ' if game.rule == 'exact' else ''}{game.connect}"
        if game.skills:
            holders = [name for name, has in zip(PLAYER_NAMES, state.has_skill, strict=True) if has]
            note += f", skill: {'both' if len(holders) == 2 else ''.join(holders) or 'none'}"
        return note

    def changed(self, scene: Scene) -> list[Cell]:
        latest = scene.state.record.last
        if scene.last is None and latest != NO_CELL:
            return [self.game.action_cell(latest)]
        return super().changed(scene)

    def _blocks(self, state: Record) -> dict[int, Cell]:
        cells = enumerate(state.blocked)
        return {player: self.game.action_cell(cell) for player, cell in cells if cell != NO_CELL}
