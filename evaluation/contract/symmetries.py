"""A game that claims `symmetric` is played again in mirrors, which generate all its symmetries."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rules import RUNNING, Record
from .probes import mask_of, observed, played, require

Reflection = Callable[[np.ndarray], np.ndarray]  # of the last two axes

_REFLECTIONS: dict[str, Reflection] = {
    "left to right": partial(np.flip, axis=-1),
    "top to bottom": partial(np.flip, axis=-2),
    "in its diagonal": lambda planes: planes.swapaxes(-1, -2),
}


class Mirror:
    def __init__(self, game: Game, name: str, start: Record) -> None:
        self._game, self._reflect, self._record = game, _REFLECTIONS[name], start
        self._fault = f"the game claims `symmetric`, but mirrored {name}"
        places, shape = game.action_places(), observed(game, start, "board", 0).shape[-2:]
        fault = "the game claims `symmetric`, but not every action has an `action_cell`"
        require(len(places), "symmetries", fault)
        rows, columns, variants = places.T
        actions = np.full((variants.max() + 1, *shape), -1)
        actions[variants, rows, columns] = range(game.num_actions)
        self._twins = self._reflect(actions)[variants, rows, columns]

    @property
    def has_twins(self) -> bool:
        """False if it takes an action's cell to a cell with no action, as a column's may."""
        return bool(self._twins.min() >= 0)

    def shows(self, record: Record) -> bool:
        own, other = (observed(self._game, each, "board", 0) for each in (self._record, record))
        return np.array_equal(own, self._reflect(other))

    def follow(self, action: int, record: Record) -> None:
        """`action` has led to `record` in the game itself."""
        game, twin = self._game, int(self._twins[action])
        is_legal = mask_of(game, self._record)[twin]
        require(is_legal, "symmetries", f"{self._fault}, the last move is illegal")
        own = self._record = played(game, self._record, twin, 0)[0]
        agrees = all(own[name] == record[name] for name in ("player", "end", "score"))
        require(agrees, "symmetries", f"{self._fault}, the last move has another outcome")
        require(self.shows(record), "symmetries", f"{self._fault}, the board is another")
        if record.end == RUNNING:
            agrees = np.array_equal(mask_of(game, own)[self._twins], mask_of(game, record))
            require(agrees, "symmetries", f"{self._fault}, other moves are legal")


def mirrors_of(game: Game, start: Record) -> Iterator[Mirror]:
    """Those that leave the start and the actions' cells alike. Chance would not fall alike."""
    if game.symmetric and not game.chance:
        height, width = observed(game, start, "board", 0).shape[-2:]
        names = list(_REFLECTIONS)[: 2 + (height == width)]
        mirrors = (Mirror(game, name, start) for name in names)
        yield from (each for each in mirrors if each.has_twins and each.shows(start))
