"""Evaluations that a user supplies: `evaluation=py:module.name`."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ...common.errors import UsageError
from ...common.imports import has_scheme, imported
from ...envs.core.game import Game
from ...envs.core.rng import Rng
from ...envs.core.rules import Record
from ...envs.core.state import State, unchecked_state
from .evaluations import Evaluation, Scratch
from .heuristics import heuristics_for


@dataclass
class StateFunction(Evaluation):
    """A function of a `State`. It is plain Python, so the search around it is interpreted."""

    game: Game
    function: Callable[[State], Any]
    name: str

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        value = self.function(unchecked_state(self.game, state))
        if not isinstance(value, Real) or not -1 <= float(value) <= 1:
            raise UsageError(
                f"{self.name} gave {value!r:.40}, but an evaluation is a number from -1 to 1 for "
                "the player to move; math.tanh(amount / scale) fits any amount"
            )
        return float(value)


def find_evaluation(game: Game, name: str | None) -> Evaluation:
    """What `evaluation=` names; `None` is the game's default."""
    if name is None or not has_scheme(name, "py"):
        return heuristics_for(game).evaluation(name)
    if not callable(function := imported(name)):
        raise UsageError(f"{name} is no function of a State")
    return StateFunction(game, function, name)
