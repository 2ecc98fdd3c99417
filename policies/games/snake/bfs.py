"""The `bfs` planner: the food if that is safe, else the tail, else the food all the same."""

import numpy as np

from ....common.options import option
from ....envs.core.rng import Rng, random_below
from ....envs.core.rules import Record
from ....envs.games.snake.game import Snake
from ....envs.games.snake.rules import DIRECTIONS, NOWHERE, SnakeRules
from ....envs.jit.compiled import compiled, jitable
from ....envs.jit.primitives import copy_record
from .paths import PATHS, lengthen_path, shortest_path
from .planner import Planner, Strategy, begin_route, extend_route, is_on_route, new_records


@compiled
class BfsStrategy(Strategy):
    safety: bool
    follow_tail: bool
    paths: np.ndarray  # two PATHS records: toward the food, and toward the tail
    futures: np.ndarray  # one position to try a path out on

    def replan(self, rules: SnakeRules, state: Record, plan: Record, rng: Rng) -> None:
        to_food, to_tail = self.paths[0], self.paths[1]
        food_in_reach = shortest_path(rules, state, state.food, True, to_food)
        if food_in_reach and (not self.safety or self.is_safe(rules, state)):
            _take_path(plan, state, to_food)
            return
        if not is_on_route(plan, state):
            if self.follow_tail and _tail_in_reach(rules, state, to_tail):
                lengthen_path(rules, state, random_below(rng, DIRECTIONS), to_tail)
                _take_path(plan, state, to_tail)
            elif food_in_reach:
                _take_path(plan, state, to_food)
            else:
                _take_any_step(rules, state, plan)
        plan.tentative = True

    def is_safe(self, rules: SnakeRules, state: Record) -> bool:
        """Whether the head could reach the tail after taking the path to the food."""
        future, link = self.futures[0], self.paths[0].link
        copy_record(future, state)
        while future.head != state.food:
            rules.advance(future, rules.direction_to(future.head, link[future.head]))
        return _tail_in_reach(rules, future, self.paths[1]) or (
            future.length == rules.width * rules.height
        )


@jitable
def _tail_in_reach(rules: SnakeRules, state: Record, paths: Record) -> bool:
    return state.length > 1 and shortest_path(rules, state, state.tail, True, paths)


@jitable
def _take_path(plan: Record, state: Record, paths: Record) -> None:
    begin_route(plan, state)
    cell = paths.link[state.head]
    while cell != NOWHERE:
        extend_route(plan, cell)
        cell = paths.link[cell]


@jitable
def _take_any_step(rules: SnakeRules, state: Record, plan: Record) -> None:
    """A move that lives if there is one, and else a legal one."""
    chosen = 0 if rules.allows(state, 0) else 1
    for action in range(DIRECTIONS):
        if rules.survives(state, action):
            chosen = action
    begin_route(plan, state)
    extend_route(plan, rules.beside(state.head, chosen))


class Bfs(Planner):
    """The shortest path to the food if it is safe; else a long path to the tail."""

    safety: bool = option(True, "eat only if the tail could be reached afterwards")
    follow_tail: bool = option(True, "when there is no such way to eat, follow the tail")

    def make_strategy(self, game: Snake) -> BfsStrategy:
        futures = np.zeros(1, game.dtype)
        return BfsStrategy(self.safety, self.follow_tail, new_records(PATHS, 2), futures)
