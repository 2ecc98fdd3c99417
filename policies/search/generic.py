"""The base of the searches that play any two-player game."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from ...envs.chance import make_rngs
from ...envs.errors import UsageError
from ...envs.game import Game
from .base import Budget, Search

Memory = TypeVar("Memory")


class GenericSearch(Search):
    def prepare(self, game: Game | None) -> None:
        if game is None or game.players != 2 or game.chance:
            raise UsageError("this search plays only two-player games without chance")
        self.search(game.new_state(), make_rngs([0]), Budget(1, None))

    def memory(self, game: Game, make: Callable[[Game], Memory]) -> Memory:
        """Working arrays, made once and kept between moves. They carry nothing over."""
        if (game, make) not in self._memories:
            self._memories[game, make] = make(game)
        return self._memories[game, make]

    @cached_property
    def _memories(self) -> dict[Any, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_memories"}
