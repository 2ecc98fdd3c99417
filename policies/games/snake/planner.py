"""What the planners share: each game's route is planned once, then followed step by step."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ....common.errors import UsageError
from ....common.options import Options
from ....envs.core.game import Game, game_of
from ....envs.core.rng import Rng
from ....envs.core.rules import Record
from ....envs.core.state import records_of, whole_numbers
from ....envs.games.snake.game import Snake
from ....envs.games.snake.rules import MAX_CELLS, SnakeRules
from ....envs.jit.compiled import Hooks, inline, jitable, kernel
from ....envs.jit.primitives import record_dtype
from ....envs.jit.threads import Lock
from ...policy import STATE, Policy, Turn, running_games

PER_CELL = (np.uint16, MAX_CELLS)  # unsigned, so that Numba need not test an index's sign


def new_records(fields: Mapping[str, Any], count: int = 1) -> np.ndarray:
    return np.zeros(count, record_dtype(fields))


_PLAN = {
    "steps": np.int64,  # of the route; 0 if there is none
    "taken": np.int64,  # where on the route the head was last seen
    "tentative": np.bool_,  # the strategy wants to think again at every step
    "length": np.int64,  # these three as they were at the route's start
    "food": np.int64,
    "hunger": np.int64,
    "route": PER_CELL,  # cells, from the head's own
    "cycle": PER_CELL,  # the cell after each cell, for a strategy that keeps a cycle
}


class Strategy(Hooks):
    def replan(self, rules: SnakeRules, state: Record, plan: Record, rng: Rng) -> None:
        """Leave a route in `plan` that the snake is on."""
        raise NotImplementedError


@jitable
def begin_route(plan: Record, state: Record) -> None:
    plan.length, plan.food, plan.hunger = state.length, state.food, state.hunger
    plan.steps = plan.taken = 0
    plan.route[0], plan.tentative = state.head, False


@inline
def extend_route(plan: Record, cell: int) -> None:
    plan.steps += 1
    plan.route[plan.steps] = cell


@inline
def is_on_route(plan: Record, state: Record) -> bool:
    """Hunger counts the steps, so a move that was overridden or never asked for is noticed."""
    taken = state.hunger - plan.hunger
    return (
        plan.taken <= taken < min(plan.taken + 2, plan.steps)
        and state.length == plan.length
        and state.food == plan.food
        and state.head == plan.route[taken]
    )


@kernel
def _follow_routes(
    strategy: Strategy,
    rules: SnakeRules,
    states: np.ndarray,
    plans: np.ndarray,
    games: np.ndarray,
    rngs: np.ndarray,
    first: int,
    plans_left: int,
    actions: np.ndarray,
) -> int:
    """Choose actions from row `first` on, until a slice is spent. Returns the row to resume at."""
    for row in range(first, len(games)):
        state, plan = states[row], plans[games[row]]
        if plan.tentative or not is_on_route(plan, state):
            if plans_left == 0:
                return row
            strategy.replan(rules, state, plan, rngs[row])
            plans_left -= 1
        plan.taken = state.hunger - plan.hunger
        actions[row] = rules.direction_to(state.head, plan.route[plan.taken + 1])
    return len(games)


@dataclass
class _Memory:
    game: Any = None
    strategy: Any = None
    plans: np.ndarray = field(default_factory=lambda: new_records(_PLAN, 0))
    lock: Lock = field(default_factory=Lock)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:  # or a copy could hold half of a plan
            return deepcopy(vars(self))


class Planner(Policy, Options):
    """A subclass says which `Strategy` plans its routes."""

    reads = STATE
    plans_a_slice: ClassVar[int] = 64  # a few milliseconds' worth on the largest board

    def make_strategy(self, game: Snake) -> Strategy:
        raise NotImplementedError

    @cached_property
    def _memory(self) -> _Memory:
        return _Memory()

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Snake):
            raise UsageError(f"{type(self).__name__.lower()} plays only snake")
        with (memory := self._memory).lock:
            if game is not memory.game and game != memory.game:
                memory.strategy, memory.plans = self.make_strategy(game), new_records(_PLAN, 0)
            memory.game = game

    def reset(self, games: np.ndarray) -> None:
        with self._memory.lock:
            plans = self._memory.plans
            known = games[games < len(plans)]
            plans["steps"][known] = plans["cycle"][known] = 0

    def act(self, turn: Turn) -> np.ndarray:
        states, rngs = running_games(turn)
        games = whole_numbers("games", turn.games, len(states))
        if games.min(initial=0) < 0:
            raise IndexError(f"a game's place in the batch cannot be {games.min()}")
        with (memory := self._memory).lock:
            self.prepare(game_of(states))
            if (needed := int(games.max(initial=0)) + 1) > len(memory.plans):
                known, memory.plans = memory.plans, new_records(_PLAN, needed)
                memory.plans[: len(known)] = known
            actions, row = np.zeros(len(states), np.int64), 0
            inputs = (memory.strategy, memory.game.rules, records_of(states), memory.plans, games)
            while row < len(actions):
                row = _follow_routes(*inputs, rngs, row, self.plans_a_slice, actions)
        return actions
