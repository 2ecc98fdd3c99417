"""`Game`: the hooks of spec.py, and the states and pictures that follow from them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

import numpy as np

from ...common.errors import UsageError
from ..jit.compiled import is_compiled
from .rules import Record
from .spec import GameSpec
from .state import State, States, unchecked_state
from .text import read_text

if TYPE_CHECKING:  # drawing imports Pillow, which stepping an env does without
    from ..rendering.picture import Picture


class Game(GameSpec):
    """A game under particular options, which are the subclass's annotated fields."""

    def new_state(self, seed: int = 0) -> State:
        """The start of a game. `seed` decides what is dealt at random."""
        return State.start(self, seed)

    def from_text(self, text: str) -> State:
        """The position that `State.to_text` wrote."""
        return unchecked_state(self, read_text(self, text))

    def state_of(self, record: Record) -> State:
        """The position that a record holds. For compiled rules, it is checked as its text is."""
        if not isinstance(record, np.void) or record.dtype != self.dtype:
            raise UsageError(f"expected a record of {self.name}, not {record!r:.80}")
        state = unchecked_state(self, record)
        if not is_compiled(self.rules):
            return state
        try:
            text = state.to_text()
        except (LookupError, ValueError):
            raise UsageError(f"the record holds no position of {self.name}") from None
        return self.from_text(text)

    def draw(self, state: Record) -> np.ndarray:
        """An RGB picture, `[height, width, 3]`, of one size for every position."""
        from ..rendering.picture import Scene

        return self.make_picture().draw(Scene(unchecked_state(self, state))).pixels()

    def make_picture(self) -> "Picture":
        """How the game looks and is played by hand; by default, from its `"board"` planes."""
        from ..rendering.picture import default_picture

        return (resolve_name(self._picture) if self._picture else default_picture)(self)


def game_of(states: State | States) -> Game:
    """Their `game`, as the `Game` that every spec is."""
    return cast(Game, states.game)


def picture_of(game: Game) -> "Picture":
    """The game's picture, which is its own `draw` if it has overridden that."""
    from ..rendering.picture import OwnPicture

    return game.make_picture() if type(game).draw is Game.draw else OwnPicture(game)
