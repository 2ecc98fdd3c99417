"""The contract of a file format in which a game's own players keep their games."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from .spec import GameSpec
from .state import State


class RecordedGame(NamedTuple):
    start: State
    actions: Sequence[int]
    end: str | None  # `None` if the moves leave the game running
    score: int  # with two players, in a running game it tells who lost off the board, if anyone
    players: Sequence[str]
    seed: int = 0  # of what chance deals


class RecordFormat:
    """A game lists its own in `_record_formats`."""

    options: ClassVar[tuple[str, ...]] = ()  # of the game, which a user may give to `read`
    stand_in: ClassVar[str | None] = None  # for a game from a position, if this cannot hold one

    def check(self, game: GameSpec) -> None:
        """Refuse a game that such a file cannot hold."""
        raise NotImplementedError

    def read(self, path: str | Path, limit: int, **options: Any) -> RecordedGame:
        """`limit` is the most bytes that the file may have."""
        raise NotImplementedError

    def write(self, recorded: RecordedGame) -> str:
        raise NotImplementedError
