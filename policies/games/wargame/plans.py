"""The algebra of one unit's plans.

A word is a sequence of the generators `move(dp)` and `attack(dp)`. In one turn a unit moves and
then attacks at most once, and a walk matters only for where it ends:

    move(a) move(b) = move(a + b)        move(0) = STAY

So each word reduces to `move(a) attack(b)`, a `UnitPlan`; words with one effect are one plan.

The payoff rho is the enemy's loss minus the unit's own. It adds along the states passed through,

    rho(g h | s) = rho(g | s) + rho(h | s after g)

and not regardless of state: a move changes the unit's cover, and the wounded hit less hard.
"""

import functools
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ....envs.core.rules import Record
from ....envs.games.wargame import board
from ....envs.games.wargame.board import MAX_MOVEMENT, MAX_UNITS, ROWS, has, side_of
from ....envs.games.wargame.combat import can_attack, combat, fight
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import lowest_bit, stack_array

MAX_PLANS = (2 * MAX_MOVEMENT * (MAX_MOVEMENT + 1) + 1) * (1 + MAX_UNITS)
ANYONE = -1


class UnitPlan(NamedTuple):
    """Move by (down, right), then attack the cell (aim_down, aim_right) from there, if not 0."""

    down: int
    right: int
    aim_down: int
    aim_right: int


STAY = UnitPlan(0, 0, 0, 0)


@inline
def move(down: int, right: int) -> UnitPlan:
    return UnitPlan(down, right, 0, 0)


@inline
def attack(down: int, right: int) -> UnitPlan:
    return UnitPlan(0, 0, down, right)


@inline
def attacks(plan: UnitPlan) -> bool:
    return plan.aim_down != 0 or plan.aim_right != 0


@inline
def compose(first: UnitPlan, then: UnitPlan) -> UnitPlan:
    if not attacks(first):
        down, right = first.down + then.down, first.right + then.right
        return UnitPlan(down, right, then.aim_down, then.aim_right)
    if then != STAY:
        raise ValueError("an attack ends a plan")
    return first


def reduce(word: Iterable[UnitPlan]) -> UnitPlan:
    return functools.reduce(compose, word, STAY)


@inline
def destination(unit: Record, plan: UnitPlan) -> tuple[int, int]:
    return int(unit.row + plan.down), int(unit.column + plan.right)


@inline
def target_of(state: Record, slot: int, plan: UnitPlan) -> int:
    """The slot of the unit that a plan attacks; -1 if there is none."""
    if not attacks(plan):
        return -1
    row, column = destination(state.units[slot], plan)
    return board.slot_at(state, 1 - side_of(slot), row + plan.aim_down, column + plan.aim_right)


@inline
def payoff(state: Record, slot: int, plan: UnitPlan) -> int:
    """rho(plan | state), for the side of the unit in `slot`."""
    if not attacks(plan):
        return 0
    unit, target = state.units[slot], state.units[target_of(state, slot, plan)]
    row, column = destination(unit, plan)
    dealt, taken = combat(state, unit, row, column, target)
    return dealt - taken


@jitable
def carry_out(state: Record, slot: int, plan: UnitPlan) -> None:
    """Change the units as the plan does. Whose turn it is stays as it was."""
    target = target_of(state, slot, plan)
    row, column = destination(state.units[slot], plan)
    board.place(state, slot, row, column)
    if target >= 0:
        fight(state, slot, target)


@jitable
def list_plans(state: Record, slot: int, may_move: bool, only: int, plans: np.ndarray) -> int:
    """Write each of a unit's plans once, and count them. It may attack `only` one, or `ANYONE`."""
    unit, cells, count = state.units[slot], stack_array(ROWS, np.int32), 0
    board.write_destinations(state, slot, cells)
    for row in board.rows_in_reach(unit):
        columns = int(cells[row])
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            walk = move(row - unit.row, column - unit.column)
            if not may_move and walk != STAY:
                continue
            count = _append(plans, count, walk)
            for other in board.army(state, 1 - side_of(slot)):
                enemy = state.units[other]
                if can_attack(unit, row, column, enemy) and only in (ANYONE, other):
                    blow = attack(enemy.row - row, enemy.column - column)
                    count = _append(plans, count, compose(walk, blow))
    return count


@inline
def _append(plans: np.ndarray, count: int, plan: UnitPlan) -> int:
    for place in range(len(plan)):
        plans[count, place] = plan[place]
    return count + 1


@inline
def plan_at(plans: np.ndarray, index: int) -> UnitPlan:
    return UnitPlan(plans[index, 0], plans[index, 1], plans[index, 2], plans[index, 3])


def count_walks(state: Record, slot: int) -> Counter[UnitPlan]:
    """How many words of single steps, within the unit's movement, reduce to each move."""
    unit, enemies = state.units[slot], state.held[1 - side_of(slot)]
    by_cost = [Counter[UnitPlan]() for _ in range(unit.movement + 3)]
    by_cost[0][STAY] = 1
    for spent in range(unit.movement):
        for walk, words in by_cost[spent].items():
            for step in (move(0, 1), move(1, 0), move(0, -1), move(-1, 0)):
                row, column = destination(unit, longer := compose(walk, step))
                if min(row, column) >= 0 and has(state.land & ~enemies, row, column):
                    by_cost[spent + 1 + has(state.forest, row, column)][longer] += words
    return sum(by_cost[: unit.movement + 1], Counter())
