"""What an attack costs each side."""

from ...core.rules import Record
from ...jit.compiled import inline, jitable
from .board import army, bit, cover, distance, in_range, side_of


@inline
def blow(attack: int, health: int, protection: int) -> int:
    """attack x health / protection, rounded up."""
    return int((attack * health + protection - 1) // protection)


@inline
def damage(state: Record, unit: Record, target: Record) -> int:
    protection = target.defence + cover(state, target.row, target.column)
    return min(blow(unit.attack, unit.health, protection), int(target.health))


@inline
def combat(state: Record, unit: Record, row: int, column: int, target: Record) -> tuple[int, int]:
    """The target's loss and the unit's own, were it to attack from this cell."""
    return losses(state, unit, target, distance(target, row, column), cover(state, row, column))


@inline
def losses(state: Record, unit: Record, target: Record, gap: int, shelter: int) -> tuple[int, int]:
    """`combat` from `gap` cells away, on ground whose cover is `shelter`.

    What is left of the target strikes back, if the attacker is within its range.
    """
    dealt = damage(state, unit, target)
    if not in_range(target, gap):
        return dealt, 0
    taken = blow(target.attack, target.health - dealt, unit.defence + shelter)
    return dealt, min(taken, int(unit.health))


@inline
def can_attack(unit: Record, row: int, column: int, target: Record) -> bool:
    return target.health > 0 and in_range(unit, distance(target, row, column))


@inline
def has_target(state: Record, slot: int, row: int, column: int) -> bool:
    found = False
    for enemy in army(state, 1 - side_of(slot)):
        found |= can_attack(state.units[slot], row, column, state.units[enemy])
    return found


@inline
def may_reach(unit: Record, row: int, column: int) -> bool:
    """Whether a living unit could attack a cell after its move, if the ground were open."""
    return unit.health > 0 and distance(unit, row, column) <= unit.movement + unit.max_range


@jitable
def fight(state: Record, slot: int, target: int) -> int:
    """Carry out an attack. Returns the target's loss minus the attacker's."""
    unit = state.units[slot]
    dealt, taken = combat(state, unit, unit.row, unit.column, state.units[target])
    _wound(state, target, dealt)
    _wound(state, slot, taken)
    return dealt - taken


@inline
def _wound(state: Record, slot: int, loss: int) -> None:
    unit, side = state.units[slot], side_of(slot)
    unit.health -= loss
    state.points[1 - side] += loss
    if unit.health == 0:
        state.held[side, unit.row] &= ~bit(unit.column)
