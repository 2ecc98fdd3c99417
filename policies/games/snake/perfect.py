"""The `hamilton` and `perfect` planners, which always hold a cycle through every cell.

The way along that cycle is a safe route to the food. `perfect` then tries variations on its best
route, and takes a cheaper one only with a new cycle for the body that it would leave.
"""

from typing import ClassVar

import numpy as np

from ....common.options import option
from ....envs.core.rng import Rng, random_below
from ....envs.core.rules import Record
from ....envs.games.snake.game import Snake
from ....envs.games.snake.rules import FREE, NOWHERE, SnakeRules
from ....envs.jit.compiled import compiled, inline, jitable
from ....envs.jit.primitives import stack_array
from .bfs import Bfs, BfsStrategy
from .cycles import COVER, complete_cycle
from .planner import Planner, Strategy, begin_route, extend_route, new_records
from .streets import lay_streets
from .trails import (
    HABITS,
    SEARCH,
    TRAIL,
    clear_trail,
    clearance,
    copy_trail,
    extend_trail,
    search_streets,
    trail_cost,
)

_BODY, _BEST, _TRIAL = range(3)
_FRESH_TRIES = 3  # searches from the head itself; later tries branch off the best route
_SLACK = 12  # how many steps longer than the best route a variation may be
_REMEMBERED = 256  # fingerprints of routes already judged


@compiled
class CycleStrategy(Strategy):
    tries: int
    streets: np.ndarray
    trails: np.ndarray
    searches: np.ndarray
    covers: np.ndarray
    fallback: BfsStrategy

    def replan(self, rules: SnakeRules, state: Record, plan: Record, rng: Rng) -> None:
        streets, body, best = self.streets[0], self.trails[_BODY], self.trails[_BEST]
        food = _on_streets(streets, state.food)
        best.now = 0
        if _read_body(rules, streets, state, body):
            if _holds(plan.cycle, body) or self.adopt_cycle(rules, body, state.length, plan):
                copy_trail(rules, best, body)
                while best.now == body.now or best.cells[best.now] != food:
                    extend_trail(streets, best, plan.cycle[best.cells[best.now]])
            self.improve(rules, food, plan, rng)
        if best.now == 0:  # a position that came from elsewhere: keep alive until a cycle fits
            self.fallback.replan(rules, state, plan, rng)
            plan.tentative = True
            return
        begin_route(plan, state)
        for time in range(state.length, best.now):
            extend_route(plan, best.cells[time])
        extend_route(plan, state.food)

    def improve(self, rules: SnakeRules, food: int, plan: Record, rng: Rng) -> None:
        """Local search on the best trail, or for a first one if there is none."""
        streets, search = self.streets[0], self.searches[0]
        best, trial = self.trails[_BEST], self.trails[_TRIAL]
        lowest = trail_cost(rules, streets, best, search) if best.now else np.inf
        judged = stack_array(_REMEMBERED, np.int64)
        judged[:] = 0
        for attempt in range(self.tries):
            branches = attempt >= _FRESH_TRIES and best.now > 0
            if not self.propose(rules, food, branches, plan, rng):
                continue
            fingerprint = _fingerprint(trial)
            if judged[fingerprint % _REMEMBERED] == fingerprint:
                continue
            judged[fingerprint % _REMEMBERED] = fingerprint
            cost = trail_cost(rules, streets, trial, search)
            if cost < lowest and self.adopt_cycle(rules, trial, trial.length + 1, plan):
                lowest = cost
                copy_trail(rules, best, trial)

    def propose(self, rules: SnakeRules, food: int, branches: bool, plan: Record, rng: Rng) -> bool:
        """Make the trial trail end on the food, without a collision, if the dice allow."""
        streets, best, trial = self.streets[0], self.trails[_BEST], self.trails[_TRIAL]
        copy_trail(rules, trial, self.trails[_BODY])
        longest = rules.width * rules.height  # so that hunger never stops the snake
        steps = best.now - trial.now if best.now else longest
        earliest = trial.now + random_below(rng, steps + 1)
        latest = trial.now + min(steps + _SLACK, longest)
        if branches:
            for _ in range(random_below(rng, steps)):
                extend_trail(streets, trial, best.cells[trial.now + 1])
            if not _turn_off(rules, streets, trial, best.cells[trial.now + 1]):
                return False
        habit, search = random_below(rng, HABITS), self.searches[0]
        found = search_streets(
            rules, streets, trial, food, earliest, latest, habit, plan.cycle, search
        )
        return found and trial.now >= trial.length  # the head may stand on the food's twin

    def adopt_cycle(self, rules: SnakeRules, trail: Record, length: int, plan: Record) -> bool:
        """Find a cycle for the last `length` cells of the trail, and keep it in the plan."""
        cover, end = self.covers[0], trail.now + 1
        if not complete_cycle(rules, self.streets[0], trail.cells[end - length : end], cover):
            return False
        for cell in range(rules.cell_count()):
            plan.cycle[cell] = cover.after[cell]
        return True


@inline
def _on_streets(streets: Record, cell: int) -> int:
    return streets.corner if cell == streets.twin else cell


@jitable
def _read_body(rules: SnakeRules, streets: Record, state: Record, trail: Record) -> bool:
    """Start a trail. Fails if the body uses the twin other than in the corner's place."""
    clear_trail(rules, streets, state.length, trail)
    cell = state.tail
    for _ in range(state.length - 1):
        extend_trail(streets, trail, _on_streets(streets, cell))
        cell = rules.beside(cell, state.cells[cell])
    extend_trail(streets, trail, _on_streets(streets, cell))
    if streets.twin == NOWHERE or state.cells[streets.twin] == FREE:
        return True
    time = trail.entered[streets.corner]
    for other in range(max(time - 1, 0), min(time + 2, state.length)):
        if trail.cells[other] > streets.twin:  # to its right, or below it
            return False
    return state.cells[streets.corner] == FREE


@jitable
def _holds(cycle: np.ndarray, body: Record) -> bool:
    for time in range(body.now):
        if cycle[body.cells[time]] != body.cells[time + 1]:
            return False
    return cycle[body.cells[body.now]] != NOWHERE


@jitable
def _turn_off(rules: SnakeRules, streets: Record, trail: Record, avoided: int) -> bool:
    """Take an exit other than `avoided`, if one is open."""
    for way in range(2):
        onward = streets.exits[way, trail.cells[trail.now]]
        if onward != avoided and trail.now + 1 - trail.entered[onward] >= clearance(
            rules, trail.length
        ):
            extend_trail(streets, trail, onward)
            return True
    return False


@jitable
def _fingerprint(trail: Record) -> int:
    fingerprint = 0
    for time in range(trail.length, trail.now + 1):
        fingerprint = (fingerprint * 8191 + int(trail.cells[time])) & (2**49 - 1)
    return fingerprint


def _cycle_strategy(game: Snake, tries: int) -> CycleStrategy:
    workspace = new_records(TRAIL, 3), new_records(SEARCH), new_records(COVER)
    return CycleStrategy(tries, lay_streets(game), *workspace, Bfs().make_strategy(game))


class Hamilton(Planner):
    """Follows one fixed cycle through every cell."""

    def make_strategy(self, game: Snake) -> Strategy:
        return _cycle_strategy(game, 0)


class Perfect(Planner):
    """Fills the board in few steps, by routes after which a full cycle still fits."""

    plans_a_slice: ClassVar[int] = 1

    tries: int = option(100, "routes tried for each food", 1, 1000)

    def make_strategy(self, game: Snake) -> Strategy:
        return _cycle_strategy(game, self.tries)
