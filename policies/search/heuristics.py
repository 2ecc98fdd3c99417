"""What a search may know about a game beyond its rules. The defaults suit any game.

`policies/games/<game>/__init__.py` names, as `HEURISTICS`, a function from the game to its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import unknown
from ...envs.core.game import Game, Record
from ...envs.core.rng import Rng, count_marked
from ...envs.core.state import State
from ...envs.jit.compiled import Hooks, compiled, inline, kernel
from ..registry import declared_in


class Scratch(NamedTuple):
    """Working memory that an evaluation may overwrite."""

    states: np.ndarray  # four records
    mask: np.ndarray  # int8, an entry an action
    actions: np.ndarray  # int64, likewise

    @classmethod
    def of(cls, game: Game) -> "Scratch":
        actions = np.zeros(game.num_actions, np.int64)
        return cls(np.zeros(4, game.dtype), actions.astype(np.int8), actions)


class Evaluation(Hooks):
    """A guess at who is winning."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        """From -1 to 1, for the player to move in a running game. The search began at `root`."""
        raise NotImplementedError

    def bonus(self, rules: Any, state: Record, rng: Rng, scratch: Scratch) -> float:
        """What minimax adds, once, to the mean of its draws of `value`."""
        return 0.0

    def terms(self, state: State, action: int) -> dict[str, float]:
        """The parts of a move's value, for `analyze` to show."""
        return {}


class Guide(Hooks):
    """Which moves to search, in what order, and how far. The search began at `root`."""

    def write_candidates(self, rules: Any, root: Record, state: Record, mask: np.ndarray) -> None:
        """Mark the legal actions worth searching in a zeroed `mask`; marking none means all."""
        rules.write_mask(state, mask)

    def priority(self, rules: Any, state: Record, action: int) -> float:
        """Higher is searched sooner."""
        return 0.0

    def completes_depth(self, rules: Any, root: Record, state: Record, action: int) -> bool:
        """Whether playing `action` uses up a unit of depth."""
        return True


@compiled
class EveryMove(Guide):
    pass


@compiled
class Estimate(Evaluation):
    """The rules' own `estimate`."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        return rules.estimate(state)


@dataclass(frozen=True)
class Heuristics:
    guide: Guide = field(default_factory=EveryMove)
    # The first is the default. `random` and `tactical` playouts are added if they are missing.
    evaluations: Mapping[str, Evaluation] = field(default_factory=lambda: {"estimate": Estimate()})
    opening_moves: int = 2  # random candidates with which a match begins

    def evaluation(self, name: str | None) -> Evaluation:
        name = next(iter(self.evaluations)) if name is None else name.strip().lower()
        if name not in self.evaluations:
            raise unknown("evaluation", name, self.evaluations)
        return self.evaluations[name]


@lru_cache(maxsize=16)
def heuristics_for(game: Game) -> Heuristics:
    from .playouts import RandomPlayout, TacticalPlayout

    source = declared_in(f"games.{game.name}", "HEURISTICS")
    package = __name__.rsplit(".", 2)[0]
    own = resolve_name(f"{package}.games.{game.name}.{source}")(game) if source else Heuristics()
    generic = {"random": RandomPlayout(), "tactical": TacticalPlayout()}
    return replace(own, evaluations={**own.evaluations, **generic, **own.evaluations})


def candidate_mask(state: State) -> np.ndarray:
    """The actions that a search from `state` would consider."""
    game, mask = state.game, np.zeros(state.game.num_actions, np.int8)
    _mark_root_candidates(game.rules, heuristics_for(game).guide, state.batch.records, mask)
    return mask


@kernel
def _mark_root_candidates(rules: Any, guide: Guide, states: np.ndarray, mask: np.ndarray) -> None:
    mark_candidates(guide, rules, states[0], states[0], mask, False)


@inline
def for_player(value: float, owner: int, player: int) -> float:
    """A value changes sign with the player, never with the ply: a player may move twice."""
    return value if owner == player else -value


@inline
def squash(amount: float, scale: float) -> float:
    """Any amount as a value strictly inside -1..1; `scale` gives a half."""
    return amount / (abs(amount) + scale)


@inline
def mark_candidates(
    guide: Guide, rules: Any, root: Record, state: Record, mask: np.ndarray, every_move: bool
) -> int:
    """Fill `mask` with a running game's candidates, and count them."""
    mask[:] = 0
    if not every_move:
        guide.write_candidates(rules, root, state, mask)
    if every_move or count_marked(mask) == 0:
        rules.write_mask(state, mask)
    return count_marked(mask)


@inline
def list_marked(mask: np.ndarray, actions: np.ndarray) -> int:
    """Write the marked actions to the front of `actions`, and count them."""
    count = 0
    for action in range(len(mask)):
        actions[count] = action
        count += int(mask[action])
    return count
