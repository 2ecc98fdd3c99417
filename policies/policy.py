"""The policy contract."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..envs.core.game import Game
from ..envs.core.state import State, States
from .choice import best_actions

OBSERVATION, STATE, NOTHING = "observation", "state", "mask"


@dataclass
class Turn:
    """What a policy is shown of the B games in which it is to move."""

    inputs: Any  # what the policy `reads`: observations [B, ...], `States`, or None
    masks: np.ndarray  # [B, actions], int8
    games: np.ndarray  # [B] each game's place in the batch, for a policy that remembers
    rngs: np.ndarray  # [B] a generator for each decision; using only these keeps play repeatable

    @property
    def seeds(self) -> np.ndarray:
        """The generators as whole numbers, to seed NumPy's or Python's own."""
        return self.rngs["counter"]


class Policy:
    """Chooses actions for many games at once.

    `reads` is `"observation"` (the env's own, as wrappers leave it), `"state"`, `"mask"` (nothing
    more), or a kind of observation such as `"afterstates"`, whatever the env itself emits.
    """

    reads: str = OBSERVATION

    # A run's policy knows its game, and evaluation plays under the run's options by default.
    trained_on: str | None = None
    env_options: Mapping[str, Any] = MappingProxyType({})

    def prepare(self, game: Game | None) -> None:
        """Called before play, with `None` for an outside env. Refuse a game here."""

    def with_budget(self, nodes: int | None, seconds: float | None) -> "Policy":
        """This policy under an arena's limits for a move, where it can keep to them."""
        return self

    def reset(self, games: np.ndarray) -> None:
        """New episodes begin in these places of the batch."""

    def act(self, turn: Turn) -> np.ndarray:
        """One action for each game, `[B]`."""
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever lives outside this process. The policy may be prepared again later."""


class Scoring(Policy):
    """Gives each action a score, and plays the legal one that scores best."""

    def scores(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """`[B, actions]`; those of illegal actions mean nothing."""
        raise NotImplementedError

    def act(self, turn: Turn) -> np.ndarray:
        return best_actions(self.scores(turn.inputs, turn.masks), turn.masks)


class Wrapping(Policy):
    """Plays by another policy, whose spec is the option that `wraps` names."""

    wraps: ClassVar[str]

    @property
    def inner(self) -> Policy:
        return vars(self)["_inner"]

    def wrap(self, inner: Policy) -> None:
        vars(self).update(_inner=inner, trained_on=inner.trained_on, env_options=inner.env_options)

    def close(self) -> None:
        self.inner.close()


def inputs_for(policy: Policy, states: Callable[[], States], games: np.ndarray) -> Any:
    """What a policy that does not read the env's own observation is shown."""
    if policy.reads == NOTHING:
        return None
    return states().take(games) if policy.reads == STATE else states().observe(policy.reads, games)


class FunctionPolicy(Policy):
    """A plain function of one game: `f(observation)`, `f(observation, info)` or `f(state)`.

    It gets a `State` if its first parameter is named `state` or annotated `State`.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = [inspect.Parameter("observation", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters:
            raise UsageError("a policy function takes an observation or a state")
        first, *others = parameters
        annotation = getattr(first.annotation, "__name__", str(first.annotation))
        wants_state = first.name == "state" or annotation.rpartition(".")[2] == "State"
        self.reads = getattr(function, "reads", STATE if wants_state else OBSERVATION)
        self._wants_info = any(
            other.name == "info"
            or (other.default is other.empty and other.kind <= other.POSITIONAL_OR_KEYWORD)
            for other in others[:1]
        )

    def act(self, turn: Turn) -> np.ndarray:
        try:
            return np.array([self._decide(turn, row) for row in range(len(turn.games))])
        except AttributeError as error:
            if self.reads == OBSERVATION and hasattr(State, error.name or ""):
                error.add_note("To be given a State, name the function's parameter `state`.")
            raise

    def _decide(self, turn: Turn, row: int) -> Any:
        seen = row_of(turn.inputs, row)
        if self._wants_info:
            return self.function(
                seen, {"action_mask": turn.masks[row], "seed": int(turn.seeds[row])}
            )
        return self.function(seen)
