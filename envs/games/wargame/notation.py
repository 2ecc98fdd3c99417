"""Between a record and what people write: a scenario's start, and the text of a position.

In a position's rows a unit follows the ground it stands on: `fx2` is Blue's second unit, in forest.
"""

import re
from collections.abc import Sequence

import numpy as np

from ....common.errors import UsageError, unknown
from ...core.positions import Position, cell_name, settle_result
from ...core.rules import RUNNING, Record
from .board import MAX_POINTS, MAX_UNITS, ROWS, STATS, army, bit, has
from .combat import has_target
from .rules import DESTROYED, TOWN_POINTS, TURN_LIMIT, lead, survey_compiled
from .scenario import FOREST, OPEN, PLAIN, SIDES, TOWN, WATER, Scenario, Unit

Places = dict[str, tuple[int, int]]  # the row and column of each label

_GROUND = (PLAIN, FOREST, TOWN, WATER)
_LETTERS = "xo"
_LABEL = re.compile(r"[xo][0-9]{1,2}")
_PHASES = ("move", "attack")


def cells_showing(rows: Sequence[str], symbols: str) -> np.ndarray:
    cells = np.zeros(ROWS, np.int32)
    for row, line in enumerate(rows):
        cells[row] = sum(bit(column) for column, symbol in enumerate(line) if symbol in symbols)
    return cells


def ground_at(state: Record, row: int, column: int) -> str:
    for cells, symbol in ((state.towns, TOWN), (state.forest, FOREST), (state.land, PLAIN)):
        if has(cells, row, column):
            return symbol
    return WATER


def living(state: Record, side: int) -> list[int]:
    return [slot for slot in army(state, side) if state.units[slot].health > 0]


def deploy(
    state: Record, scenario: Scenario, rows: Sequence[str], armies: Sequence[Sequence[Unit]]
) -> None:
    """Put a map and two armies into a zeroed record."""
    state.land[:] = cells_showing(rows, PLAIN + FOREST + TOWN + OPEN)
    state.forest[:], state.towns[:] = cells_showing(rows, FOREST), cells_showing(rows, TOWN)
    for side, units in enumerate(armies):
        state.army_ends[side] = side * MAX_UNITS + len(units)
        for slot, (kind, row, column, health) in zip(army(state, side), units, strict=True):
            stats = vars(scenario.types[kind]) | {"health": health}
            number = list(scenario.types).index(kind)
            state.units[slot] = (number, row, column, *(stats[name] for name in STATS))
            state.held[side, row] |= bit(column)


def write_position(scenario: Scenario, state: Record, position: Position) -> None:
    labels = {
        slot: f"{letter}{number}"
        for side, letter in enumerate(_LETTERS)
        for number, slot in enumerate(living(state, side), 1)
    }
    fields = position.fields
    fields["turn"] = str(state.turn)
    fields |= {f"{name} points": str(state.points[side]) for side, name in enumerate(SIDES)}
    if state.end == RUNNING:
        fields["unit"], fields["phase"] = labels[int(state.actor)], _PHASES[state.attacking]
    height, width = len(scenario.rows), len(scenario.rows[0])
    cells = [[ground_at(state, row, column) for column in range(width)] for row in range(height)]
    for slot, label in labels.items():
        unit = state.units[slot]
        fields[label] = f"{list(scenario.types)[unit.kind]} {unit.health}"
        cells[unit.row][unit.column] += label
    size = 1 + max(map(len, labels.values()))
    position.rows = [" ".join(cell.ljust(size) for cell in row).rstrip() for row in cells]


def read_position(scenario: Scenario, position: Position, state: Record) -> None:
    places = _lift_units(position)
    grid = position.grid(len(scenario.rows), len(scenario.rows[0]), _GROUND)
    rows = ["".join(_GROUND[code] for code in row) for row in grid]
    armies = [_read_army(scenario, position, letter, places, rows) for letter in _LETTERS]
    if not any(armies):
        raise UsageError("it has no units")
    deploy(state, scenario, rows, armies)
    state.turn = position.number("turn", 1, scenario.turns, default=1)
    for side, name in enumerate(SIDES):
        most = MAX_POINTS - _points_to_come(scenario, state, side)
        state.points[side] = position.number(f"{name} points", 0, most, default=0)
    if not all(armies):
        settle_result(state, DESTROYED, 1 if armies[0] else -1)
    elif state.turn == scenario.turns and state.end == TURN_LIMIT:
        settle_result(state, TURN_LIMIT, int(np.sign(lead(state, 0))))
    else:
        settle_result(state, RUNNING, 0)
    if state.end == RUNNING:
        _read_actor(position, state)
    survey_compiled(state)


def _points_to_come(scenario: Scenario, state: Record, side: int) -> int:
    """The most that a side could yet win, from the enemy's health and from towns."""
    turns = scenario.turns + 1 - int(state.turn) if state.end == RUNNING else 0
    health = sum(int(state.units[slot].health) for slot in living(state, 1 - side))
    return health + TOWN_POINTS * len(living(state, side)) * turns


def _lift_units(position: Position) -> Places:
    """Take the labels out of the rows, and say where each one was."""
    places: Places = {}
    for row, line in enumerate(position.rows):
        line = "".join(line.split())
        while found := _LABEL.search(line):
            cell = (row, found.start() - 1)
            if found[0] in places:
                raise UsageError(f"{found[0]} is on the board twice")
            if cell[1] < 0 or cell in places.values():
                raise UsageError(f"{found[0]} must follow a ground of its own, as in .{found[0]}")
            places[found[0]] = cell
            line = line[: found.start()] + line[found.end() :]
        position.rows[row] = line
    return places


def _read_army(
    scenario: Scenario, position: Position, letter: str, places: Places, rows: list[str]
) -> list[Unit]:
    count = sum(label[0] == letter for label in places)
    if count > MAX_UNITS:
        raise UsageError(f"an army has {count} units; the limit is {MAX_UNITS}")
    units = []
    for label in (f"{letter}{number + 1}" for number in range(count)):
        if label not in places:
            raise UsageError(f"{label} is not on the board; units are numbered from 1, with no gap")
        kind, *rest = position.text(label).split(maxsplit=1) or [""]
        if kind not in scenario.types:
            raise unknown(f"type of {label}:", kind, scenario.types)
        full, name = scenario.types[kind].health, f"{label}'s health"
        health = Position({name: rest[0]}).number(name, 1, full) if rest else full
        row, column = places[label]
        if rows[row][column] == WATER:
            raise UsageError(f"{label} at {cell_name(row, column)} stands on water")
        units.append(Unit(kind, row, column, health))
    return units


def _read_actor(position: Position, state: Record) -> None:
    letter, slots = _LETTERS[state.player], living(state, state.player)
    labels = {f"{letter}{number}": slot for number, slot in enumerate(slots, 1)}
    if (label := position.text("unit", f"{letter}1")) not in labels:
        raise unknown(f"unit of player {state.player}:", label, labels)
    if (phase := position.text("phase", _PHASES[0])) not in _PHASES:
        raise unknown("phase", phase, _PHASES)
    state.actor, state.attacking = labels[label], _PHASES.index(phase)
    unit = state.units[state.actor]
    if state.attacking and not has_target(state, state.actor, unit.row, unit.column):
        raise UsageError(f"the phase is attack, but {label} has no enemy in range")
