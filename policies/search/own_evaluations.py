"""Evaluations that a user supplies: `evaluation=py:module.name`, or a run's critic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import UsageError
from ...common.imports import has_scheme, imported
from ...envs.core.game import Game
from ...envs.core.rng import Rng
from ...envs.core.rules import Record
from ...envs.core.state import State, States
from ...envs.jit.callbacks import Callback, call_back
from ...envs.jit.compiled import compiled
from ...envs.jit.primitives import copy_record
from .evaluations import Evaluation, Scratch, as_reported
from .heuristics import heuristics_for

if TYPE_CHECKING:
    from ..networks.policy import NetworkPolicy


@compiled
class InPython(Evaluation):
    """Hands each leaf to Python, so that the search around it stays compiled."""

    leaf: np.ndarray  # one record
    address: int

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        copy_record(self.leaf[0], state)
        return call_back(self.address)


@dataclass(eq=False)
class StateFunction(Evaluation):
    """A function of a `State`. Kernels get it `bound`, anew in each thread and process."""

    function: Callable[[State], Any]
    name: str

    def bound(self, game: Game) -> Evaluation:
        leaf = np.zeros(1, game.dtype)
        callback = Callback(lambda: self._checked(States(game, leaf)[0]))
        evaluation = InPython(leaf, callback.address)
        vars(evaluation)["callback"] = callback  # which must live as long as its address is used
        return evaluation

    def _checked(self, state: State) -> float:
        value = self.function(state)
        if state.game.players == 1:
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise UsageError(f"{self.name} gave {value!r:.40}, which is no finite number")
        elif not isinstance(value, Real) or not -1 <= float(value) <= 1:
            raise UsageError(
                f"{self.name} gave {value!r:.40}, but an evaluation is a number from -1 to 1 for "
                "the player to move; math.tanh(amount / scale) fits any amount"
            )
        return float(value)


@dataclass(eq=False)
class Critic(Evaluation):
    """A network's value of a leaf: inside the kernel if it is small, and otherwise by torch."""

    network: "NetworkPolicy"

    def bound(self, game: Game) -> Evaluation:
        self.network.prepare(game)
        return self.network.in_search(game) or StateFunction(self._value, "the critic").bound(game)

    def _value(self, state: State) -> float:
        seen = state.batch.observe(self.network.reads), state.batch.masks()
        return as_reported(self.network.evaluate(*seen)[1][0], state.game.players)


def find_evaluation(game: Game, name: str | None) -> Evaluation:
    """What `evaluation=` names; `None` is the game's default."""
    if name is None or not has_scheme(name, "py"):
        return heuristics_for(game).evaluation(name)
    if not callable(function := imported(name)):
        raise UsageError(f"{name} is no function of a State")
    return StateFunction(function, name)
