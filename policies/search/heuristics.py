"""What a search may know about a game beyond its rules. The defaults suit any game.

`policies/games/<game>/__init__.py` names, as `HEURISTICS`, a function from the game to its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ...common.errors import RulesError, unknown
from ...envs.core.game import Game
from ...envs.core.rng import Rng, count_marked
from ...envs.core.rules import STUCK, Record
from ...envs.core.state import State
from ...envs.jit.compiled import Hooks, compiled, inline, kernel
from ..registry import declared_in
from .evaluations import Estimate, Evaluation, RandomPlayout, Scratch, TacticalPlayout
from .screening import screen_by_trial


class MoveOrdering(Hooks):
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

    def may_end_soon(self, rules: Any, state: Record) -> bool:
        """False if no move wins at once, or lets the opponent: it spares a search the trials."""
        return True

    def screen(self, rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
        """Mark in `scratch.mask` the actions to search. Returns 1 or -1 if the result is known.

        They are those that win at once, if any do; else those not seen to let the opponent win at
        once; else all. A game may prove more.
        """
        if self.may_end_soon(rules, state):
            return screen_by_trial(rules, state, rng, scratch)
        scratch.mask[:] = 0
        rules.write_mask(state, scratch.mask)
        return 0


@compiled
class EveryMove(MoveOrdering):
    pass


@dataclass(frozen=True)
class Heuristics:
    ordering: MoveOrdering = field(default_factory=EveryMove)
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
    source = declared_in(f"games.{game.name}", "HEURISTICS")
    package = __name__.rsplit(".", 2)[0]
    own = resolve_name(f"{package}.games.{game.name}.{source}")(game) if source else Heuristics()
    generic = {"random": RandomPlayout(), "tactical": TacticalPlayout()}
    return replace(own, evaluations={**own.evaluations, **generic, **own.evaluations})


def candidate_mask(state: State) -> np.ndarray:
    """The actions that a search from `state` would consider."""
    game, mask = state.game, np.zeros(state.game.num_actions, np.int8)
    _mark_root_candidates(game.rules, heuristics_for(game).ordering, state.batch.records, mask)
    return mask


@kernel
def _mark_root_candidates(
    rules: Any, ordering: MoveOrdering, states: np.ndarray, mask: np.ndarray
) -> None:
    mark_candidates(ordering, rules, states[0], states[0], mask, False)


@inline
def mark_candidates(
    ordering: MoveOrdering,
    rules: Any,
    root: Record,
    state: Record,
    mask: np.ndarray,
    every_move: bool,
) -> int:
    """Fill `mask` with a running game's candidates, and count them."""
    mask[:] = 0
    if not every_move:
        ordering.write_candidates(rules, root, state, mask)
    if every_move or count_marked(mask) == 0:
        rules.write_mask(state, mask)
    count = count_marked(mask)
    if count == 0:
        raise RulesError(STUCK)
    return count
