"""The look of a game that is played with black and white stones on the lines of a wooden board."""

from . import colours
from .drawing import Canvas, Cell
from .picture import Picture


class StonesPicture(Picture):
    names = ("Black", "White")
    looks = ((colours.BLACK, "o"), (colours.WHITE, "o"))
    aim_colour, legal_colour = colours.DEEP_RED, colours.GRAIN
    rim = 0.5  # of wood, around the outermost lines

    def backdrop(self, canvas: Canvas) -> None:
        far = self.rows - 1 + self.rim, self.columns - 1 + self.rim
        canvas.box((-self.rim, -self.rim), far, colours.WOOD)

    def piece(self, canvas: Canvas, row: float, column: float, player: int, size: float) -> None:
        canvas.disc(row, column, self.looks[player][0], size, colours.GRAIN if player else None)

    def badge(self, canvas: Canvas, player: int) -> None:
        canvas.square(0, 0, colours.WOOD, 1)
        self.piece(canvas, 0, 0, player, 0.8)

    def mark_change(self, canvas: Canvas, cell: Cell) -> None:
        """A ring that shows on a stone of either colour."""
        canvas.disc(*cell, None, 0.56, colours.WHITE)
        canvas.disc(*cell, None, 0.44, colours.BLACK)
