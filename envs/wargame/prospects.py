"""What a cell promises the acting unit: for the `moves` observation and for the heuristics."""

from ..compiled import inline
from ..game import Record
from .board import FAR, army, cover, distance
from .combat import blow, can_attack, combat, may_reach


@inline
def best_attack(state: Record, row: int, column: int, kill_bonus: int) -> int:
    """The greatest `attack_gain` from a cell; 0 if it is better to hold fire."""
    unit, best = state.units[state.actor], 0
    for slot in army(state, 1 - state.player):
        if can_attack(unit, row, column, state.units[slot]):
            best = max(best, attack_gain(state, row, column, state.units[slot], kill_bonus))
    return best


@inline
def attack_gain(state: Record, row: int, column: int, target: Record, kill_bonus: int) -> int:
    """The target's loss minus the unit's own. Being destroyed adds `kill_bonus` to a loss."""
    unit = state.units[state.actor]
    dealt, taken = combat(state, unit, row, column, target)
    return dealt - taken + kill_bonus * (int(dealt == target.health) - int(taken == unit.health))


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
def nearest_enemy(state: Record, row: int, column: int) -> int:
    nearest = FAR
    for slot in army(state, 1 - state.player):
        if state.units[slot].health > 0:
            nearest = min(nearest, distance(state.units[slot], row, column))
    return nearest
