"""The base of the searches that play any two-player game."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeVar

from ...common.errors import UsageError
from ...common.options import option
from ...envs.core.game import Game
from ...envs.core.rng import make_rngs
from ...envs.jit.compiled import is_compiled
from ...envs.jit.threads import MAX_THREADS, thread_count
from .base import Budget, Search

Memory = TypeVar("Memory")


class GenericSearch(Search):
    def prepare(self, game: Game | None) -> None:
        if game is None or game.players != 2 or game.chance:
            raise UsageError("this search plays only two-player games without chance")
        self.search(game.new_state(), make_rngs([0]), Budget(1, None))

    def memory(self, game: Game, make: Callable[[Game], Memory]) -> Memory:
        """Working arrays, made once a thread and kept between moves. They carry nothing over."""
        own: dict[Any, Any] = vars(self._memories)
        if (game, make) not in own:
            own[game, make] = make(game)
        return own[game, make]

    @cached_property
    def _memories(self) -> threading.local:
        return threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_memories"}


class ThreadedSearch(GenericSearch):
    """Threads may share the games of a batch: `search` changes nothing but its `memory`."""

    num_threads: int | Literal["all"] = option(1, "threads that share a batch", 1, MAX_THREADS)

    def threads_for(self, game: Game) -> int:
        return thread_count(self.num_threads) if is_compiled(game.rules) else 1
