"""The picture of one well or two. Beside each stand its garbage, its hold and its previews."""

from string import ascii_lowercase

import numpy as np

from ...core.rules import RUNNING, Record
from ...core.state import State
from ...rendering import colours
from ...rendering.drawing import Canvas, Cell, Sketch, Symbol
from ...rendering.picture import EMPTY, Move, Picture, Scene
from ..tetris.notation import letters_of
from ..tetris.picture import draw_piece, fallen
from ..tetris.pieces import CELLS, NAMES, TURNS
from .controls import TOP_ROW, WELL_SPACING, KeyControls, PlacementControls
from .game import WellGame
from .keys import can_move
from .moves import piece_placed
from .notation import clear_name, stack_of
from .placements import unpacked
from .rules import FIRST_TUCK, HOLD_ALONE
from .srs import SPAWN_LEFTS, SPAWN_ROW, VISIBLE_ROWS, WIDTH
from .well import NO_PIECE, lock

_ROWS = TOP_ROW + 1
_COLOURS = (
    *(colours.SKY, colours.YELLOW, colours.PURPLE, colours.GREEN),
    *(colours.RED, colours.BLUE, colours.ORANGE),
)
_STACK, _FILLED, _FALLING, _GAP = "#7b8698", Symbol("#"), Symbol("@", colours.INK), Symbol(" ")
_PANEL, _PIECE_ROWS = WIDTH + 0.4, 2.0


class WellPicture(Picture):
    cell = 20
    lettered = numbered = False

    def __init__(self, game: WellGame) -> None:
        self._lefts = [WELL_SPACING * well for well in range(game.players)]
        super().__init__(game, _ROWS, self._lefts[-1] + WIDTH)
        self.extent = _ROWS + 1, self.columns + 4.2
        self.controls = KeyControls if game.by_keys else PlacementControls

    def backdrop(self, canvas: Canvas) -> None:
        for left in self._lefts:
            canvas.cells(VISIBLE_ROWS, WIDTH, colours.BOARD, (_ROWS - VISIBLE_ROWS, left))
            skyline = _ROWS - VISIBLE_ROWS - 0.5
            canvas.line([(skyline, left - 0.5), (skyline, left + WIDTH - 0.5)], colours.MUTED)
            for column, letter in enumerate(ascii_lowercase[:WIDTH]):
                canvas.text(_ROWS, left + column, letter, colours.MUTED, 0.55)

    def paint(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state.record
        for player, (well, left) in enumerate(zip(state.wells, self._lefts, strict=True)):
            for row, column in np.argwhere(stack_of(well, _ROWS)).tolist():
                canvas.square(row, left + column, _STACK)
            self._paint_panel(canvas, well, player)
        if last := scene.last:
            for cell in self.changed(scene):
                canvas.square(*cell, _COLOURS[piece_placed(last.before.record, last.action)])
        if state.end != RUNNING:
            return
        piece = state.wells[state.player].queue[0]
        for cell in self._falling(state, is_ghost=True) if self.game.by_keys else ():
            canvas.square(*cell, None, 0.8, _COLOURS[piece])
        for cell in self._falling(state):
            canvas.square(*cell, _COLOURS[piece])
        for cell in self.aimed(scene):
            canvas.square(*cell, _COLOURS[piece_placed(state, scene.aim or 0)], 0.6)

    def _paint_panel(self, canvas: Canvas, well: Record, player: int) -> None:
        game, left = self.game, self._lefts[player] + _PANEL + 0.5
        if well.incoming:
            top, middle = _ROWS - 0.5 - min(well.incoming, _ROWS), left - 1.15
            canvas.box((top, middle - 0.15), (_ROWS - 0.5, middle + 0.15), colours.RED)
        if game.players > 1:
            self.piece(canvas, 0, left, player, 0.7)
            canvas.label(0, left + 0.6, self.names[player], colours.INK, 0.6)
        shown = [("hold", [well.hold])] * game.hold
        shown += [("next", well.queue[1 : 1 + game.preview])] * bool(game.preview)
        row = 1.5
        for title, pieces in shown:
            canvas.label(row, left - 0.35, title, colours.MUTED, 0.55)
            for place, piece in enumerate(pieces):
                if piece != NO_PIECE:
                    draw_piece(canvas, piece, row + 1 + _PIECE_ROWS * place, left, _COLOURS[piece])
            row += 1 + _PIECE_ROWS * len(pieces)
        for place, text in enumerate(_standing(well)):
            canvas.label(row + 0.8 * place, left - 0.35, text, colours.INK, 0.55)

    def sketch(self, scene: Scene) -> Sketch:
        letters = ascii_lowercase[:WIDTH].ljust(WELL_SPACING) * self.game.players
        return super().sketch(scene)._replace(letters=letters.rstrip())

    def symbols(self, state: Record) -> list[list[Symbol]]:
        rows = [[_GAP] * self.columns for _ in range(_ROWS)]
        for well, left in zip(state.wells, self._lefts, strict=True):
            for (row, column), is_filled in np.ndenumerate(stack_of(well, _ROWS)):
                if is_filled or row >= _ROWS - VISIBLE_ROWS:
                    rows[row][left + column] = _FILLED if is_filled else EMPTY
        for row, column in self._falling(state) if state.end == RUNNING else ():
            rows[row][column] = _FALLING
        return rows

    def aside(self, state: Record) -> list[str]:
        lines = []
        for name, well in zip(self.names, state.wells, strict=False):
            lines += [name] * (self.game.players > 1)
            lines += [f"hold: {NAMES[well.hold]}"] if well.hold != NO_PIECE else []
            lines += [f"next: {letters_of(well.queue[1 : 1 + self.game.preview])}"]
            lines += [*_standing(well), *[f"garbage {well.incoming}"] * bool(well.incoming), ""]
        return lines

    def note(self, state: Record) -> str:
        well = state.wells[state.player]
        limit = f" of {self.game.pieces:,}" if self.game.players > 1 else ""
        return f"piece {well.placed + 1:,}{limit}: {NAMES[well.queue[0]]}" * int(
            state.end == RUNNING
        )

    def describe(self, move: Move) -> str:
        name, before = super().describe(move), move.before.record
        if self.game.by_keys or move.action == HOLD_ALONE:
            return name
        placement, well = int(before.placements[move.action]), before.wells[before.player].copy()
        (turns, left, _, spin), attack = unpacked(placement), lock(well, placement)
        place = f"{ascii_lowercase[left]}{turns}" + ", tucked" * int(move.action >= FIRST_TUCK)
        parts = [f"{NAMES[piece_placed(before, move.action)]} at {place}"]
        parts += [clear_name(spin, well.cleared), f"attack {attack}" * bool(attack)]
        return ", ".join(filter(None, parts))

    def covered(self, state: Record, action: int) -> list[Cell]:
        if self.game.by_keys or action == HOLD_ALONE:
            return []
        turns, left, row, _ = unpacked(int(state.placements[action]))
        return self._cells(state, piece_placed(state, action), turns, left, row)

    def choices(self, state: State) -> list[Cell]:
        return []  # the aim shows one at a time

    def changed(self, scene: Scene) -> list[Cell]:
        """What is left of the last piece, after any clear or any rise of garbage."""
        if scene.last is None or not (cells := super().changed(scene)):
            return []
        player = scene.last.before.player
        before, now = (each.record.wells[player] for each in (scene.last.before, scene.state))
        stack, left = stack_of(before, _ROWS), self._lefts[player]
        for row, column in cells:
            stack[row, column - left] = 1
        filled = [int(sum(int(column).bit_count() for column in w.columns)) for w in (before, now)]
        risen = 0 if now.cleared else (filled[1] - filled[0] - 4) // (WIDTH - 1)
        return [(row - risen, column) for row, column in fallen(cells, stack) if row >= risen]

    def mark_change(self, canvas: Canvas, cell: Cell) -> None:
        """Its colour shows it."""

    def _falling(self, state: Record, is_ghost: bool = False) -> list[Cell]:
        piece = int(state.wells[state.player].queue[0])
        if not self.game.by_keys:
            return self._cells(state, piece, 0, SPAWN_LEFTS[piece], SPAWN_ROW)
        down = 0
        while is_ghost and can_move(state, state.turns, 0, -down - 1):
            down += 1
        return self._cells(state, piece, state.turns, state.left, state.row - down)

    def _cells(self, state: Record, piece: int, turns: int, left: int, row: int) -> list[Cell]:
        """Those that the picture has room for."""
        cells = np.argwhere(CELLS[TURNS * piece + turns][::-1]) + np.array([row, left])
        left = self._lefts[state.player]
        return [(TOP_ROW - up, left + right) for up, right in cells.tolist() if up <= TOP_ROW]


def _standing(well: Record) -> list[str]:
    combo = [f"combo {well.combo - 1}"] * int(well.combo > 1)
    return [f"attack {well.attack:,}", *["back-to-back"] * int(well.back_to_back), *combo]
