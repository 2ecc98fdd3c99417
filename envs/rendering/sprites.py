"""How a plane of the `"board"` observation looks in the `"pixels"` one."""

import math
from itertools import cycle
from typing import NamedTuple

from .colours import BLUE, GREEN, INK, MUTED, ORANGE, RED, SKY, YELLOW

# The observer's stone is square, and the opponent's round.
SQUARE_STONE, ROUND_STONE = "####./####./####./####./.....", ".##../####./####./.##../....."
LAMP = (1, 1)  # as an extent: a plane that is all ones or all zeros needs only one cell


class Sprite(NamedTuple):
    """Stamped on each cell that is set in a plane, over the sprites before it.

    It must not hide those entirely, unless its own plane says what theirs hold there.
    """

    plane: int
    colour: str
    art: str  # a square tile, of one size for a whole game: rows of `#` and `.`, between slashes
    corner: tuple[int, int] = (0, 0)  # the cell on which the plane's top left one is drawn
    extent: tuple[int, int] | None = None  # the rows and columns that are drawn; by default, all


def patch_for_each(planes: int) -> list[Sprite]:
    """For any board: each plane has a part of the tile to itself."""
    side, sprites = math.isqrt(planes - 1) + 1, []
    colours = cycle((SKY, ORANGE, GREEN, YELLOW, RED, BLUE, INK, MUTED))
    for plane in range(planes):
        tile = "#".rjust(plane + 1, ".").ljust(side * side, ".")
        art = "/".join(tile[first : first + side] for first in range(0, len(tile), side))
        sprites.append(Sprite(plane, next(colours), art))
    return sprites
