"""The `size`, `width` and `height` options of games on a rectangle."""

from typing import ClassVar

from ...common.errors import UsageError
from .game import Game

SIDES = ("width", "height")


class RectangularGame(Game):
    """A subclass declares them with its own range, each defaulting to `None`:

        size: int | None = option(None, ...)
        width: int = option(None, ...)

    Once built, `width` and `height` hold the board's sides and `size` is `None`, so that equal
    boards make equal games.
    """

    default_size: ClassVar[int]

    def __post_init__(self) -> None:
        given = vars(self)  # frozen, so written directly
        declared, size = self.declared(), given["size"]
        if size is not None:
            size = declared["size"].check(size)
        for side in SIDES:
            if given[side] is None:
                given[side] = size or self.default_size
            elif size not in (None, declared[side].check(given[side])):
                raise UsageError(f"size={size} conflicts with {side}={given[side]}: give only one")
        given["size"] = None
        super().__post_init__()
