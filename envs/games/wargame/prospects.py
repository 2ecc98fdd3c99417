"""What a cell offers the acting unit: for the observations and for the heuristics."""

from ...core.rules import Record
from ...jit.compiled import inline, jitable
from .board import FAR, army, cover, distance
from .combat import blow, can_attack, combat, damage, may_reach


@inline
def best_attack(state: Record, row: int, column: int, caution: float, floor: float) -> float:
    """The greatest `attack_gain` from a cell, or `floor`, the worth of holding fire."""
    unit, best = state.units[state.actor], floor
    for slot in army(state, 1 - state.player):
        if can_attack(unit, row, column, state.units[slot]):
            best = max(best, attack_gain(state, row, column, state.units[slot], caution))
    return best


@inline
def attack_gain(state: Record, row: int, column: int, target: Record, caution: float) -> float:
    """The target's loss, minus `caution` times the unit's own."""
    dealt, taken = combat(state, state.units[state.actor], row, column, target)
    return dealt - caution * taken


@inline
def danger(state: Record, row: int, column: int) -> int:
    """The blows of all the enemies that might reach a cell, up to the unit's health."""
    unit, total = state.units[state.actor], 0
    protection = unit.defence + cover(state, row, column)
    for slot in army(state, 1 - state.player):
        enemy = state.units[slot]
        if may_reach(enemy, row, column):
            total += blow(enemy.attack, enemy.health, protection)
    return min(total, int(unit.health))


@inline
def nearest(state: Record, side: int, row: int, column: int) -> int:
    """The distance from a cell to a side's nearest unit, the acting one apart."""
    least = FAR
    for slot in army(state, side):
        if state.units[slot].health > 0 and slot != state.actor:
            least = min(least, distance(state.units[slot], row, column))
    return least


@jitable
def threat(state: Record, side: int, first: int = 0) -> int:
    """The sum of each unit's hardest blow at an enemy that it might reach, from slot `first` on."""
    total = 0
    for slot in army(state, side):
        unit, hardest = state.units[slot], 0
        for other in army(state, 1 - side):
            target = state.units[other]
            if slot >= first and may_reach(unit, target.row, target.column):
                hardest = max(hardest, damage(state, unit, target))
        total += hardest
    return total
