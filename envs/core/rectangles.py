"""Games on a rectangle: their `size`, `width` and `height`, and their symmetries."""

from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from ...common.errors import UsageError
from .game import Game
from .rules import View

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


class Symmetries(NamedTuple):
    """S ways to turn the board, the identity first. Each row says where things come from."""

    cells: np.ndarray  # [S, height * width]
    actions: np.ndarray  # [S, actions]


def symmetries_of(game: Game) -> Symmetries:
    _, height, width = game.layout("board")[1]
    board = np.arange(height * width).reshape(height, width)
    boards = [board, board.T] if height == width else [board]
    cells = np.array([own[::i, ::j].ravel() for own, i, j in product(boards, (1, -1), (1, -1))])
    rows, columns, ranks = game.action_places().T
    action_at = np.full((height * width, ranks.max(initial=0) + 1), -1)
    action_at[rows * width + columns, ranks] = np.arange(len(ranks))
    actions = action_at[cells[:, rows * width + columns], ranks]
    # One that takes an action's cell to a cell with no action, as turning a column does, is out.
    kept = (actions >= 0).all(axis=1)
    if len(ranks) == 0:
        raise UsageError(f"{game.name} is symmetric, so every action needs an action_cell")
    return Symmetries(cells[kept], actions[kept])


def turnings_of(game: Game, observation: str) -> list[np.ndarray]:
    """Under each symmetry, where the flat observation's entries come from, and the actions.

    Empty if that observation cannot be turned.
    """
    view, shape, _ = game.layout(observation)
    if observation != "board" and type(view).turned is View.turned:
        return []
    symmetries = symmetries_of(game)
    if observation == "board":
        planes = np.arange(np.prod(shape)).reshape(shape[0], -1)
        entries = [planes[:, cells].ravel() for cells in symmetries.cells]
    else:
        entries = [view.turned(game, *each) for each in zip(*symmetries, strict=True)]
    return [np.array(entries), symmetries.actions]
