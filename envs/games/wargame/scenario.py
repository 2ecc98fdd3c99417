"""Scenarios: the TOML files that give a map, unit types, two armies and a turn limit."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from string import ascii_lowercase
from types import MappingProxyType
from typing import Any, NamedTuple

from ....common.errors import UsageError, unknown, within
from ....common.options import Options, option, typed_values, whole_number
from ....common.reading import MAX_BYTES, check_format, lower_keys, parse_toml, read_text_file
from ...core.positions import cell_name
from .board import MAX_MOVEMENT, MAX_RANGE, MAX_SIDE, MAX_UNITS

FORMAT_VERSION = 1
MAX_TURNS = 200
MAX_TYPES = 12
SIDES = ("blue", "orange")
PLAIN, FOREST, TOWN, WATER, OPEN = ".", "f", "t", "~", "?"
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("scenarios/*.toml"))}

_GROUND = {PLAIN: "plain", FOREST: "forest", TOWN: "town", WATER: "water", OPEN: "random"}
_KEYS = ("format", "turns", "map", *SIDES, "units")


class UnitType(Options):
    health: int = option(None, "at the start", 1, 99)
    movement: int = option(None, "a step costs 1, or 2 into forest", 0, MAX_MOVEMENT)
    attack: int = option(None, "multiplies its blows", 1, 99)
    defence: int = option(None, "with the ground's cover, divides the blows it takes", 1, 99)
    min_range: int = option(1, "the nearest it can strike", 1, MAX_RANGE)
    max_range: int = option(1, "the furthest it can strike", 1, MAX_RANGE)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None:
                raise UsageError(f"{name} is missing")
        super().__post_init__()
        if self.min_range > self.max_range:
            raise UsageError(f"min_range {self.min_range} is above max_range {self.max_range}")


STANDARD_TYPES = {
    "infantry": UnitType(health=10, movement=3, attack=3, defence=8),
    "armour": UnitType(health=12, movement=4, attack=4, defence=10),
    "artillery": UnitType(health=8, movement=2, attack=4, defence=7, min_range=2, max_range=3),
}


class Unit(NamedTuple):
    kind: str
    row: int
    column: int
    health: int


@dataclass(frozen=True)
class Scenario:
    turns: int
    rows: tuple[str, ...]
    types: Mapping[str, UnitType]
    armies: tuple[tuple[Unit, ...], ...]


def resolve(given: str) -> str:
    """A built-in scenario's name, or else the scenario's checked text: never a path."""
    if given.strip().lower() in BUILT_IN:
        return given.strip().lower()
    if "\n" in given:
        source, text = "scenario", given
    elif re.fullmatch(r"[\w ]*", given) and not os.path.exists(given):  # noqa: PTH110
        raise unknown("scenario", given, [*BUILT_IN, "the path of a TOML file"])
    else:
        source, text = f"scenario {given:.200}", read_text_file(given)
    with within(source):
        _parse(text)
    return text


@lru_cache(maxsize=32)
def load(resolved: str) -> Scenario:
    return _parse(read_text_file(BUILT_IN[resolved]) if resolved in BUILT_IN else resolved)


def _parse(text: str) -> Scenario:
    if len(text) > MAX_BYTES:
        raise UsageError(f"it is longer than the limit of {MAX_BYTES:,} characters")
    table = lower_keys(parse_toml(text.removeprefix("\ufeff"), "it"))
    check_format(table.get("format", 1), FORMAT_VERSION)
    for key in table:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    types = _read_types(table.get("units", {}))
    for key in ("turns", "map", *SIDES):
        if key not in table:
            raise UsageError(f"{key} is missing")
    with within("map"):
        rows = _read_map(table["map"])
    taken: set[tuple[int, int]] = set()
    armies = [_read_army(side, table[side], rows, types, taken) for side in SIDES]
    turns = whole_number("turns", typed_values(table)["turns"], 1, MAX_TURNS)
    return Scenario(turns, tuple(rows), MappingProxyType(types), tuple(map(tuple, armies)))


def _read_types(tables: Any) -> dict[str, UnitType]:
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise UsageError("units must hold a table for each type, such as [units.cavalry]")
    types = dict(STANDARD_TYPES)
    for name, table in lower_keys(tables).items():
        with within(f"[units.{name!s:.40}]" if name.isprintable() else "units"):
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", name):
                raise UsageError("a type's name is one word of up to 24 letters, digits or _")
            standard = types[name].as_dict() if name in types else {}
            types[name] = UnitType.build(standard | typed_values(lower_keys(table)), "unit")
            if len(types) > MAX_TYPES:
                raise UsageError(f"the limit is {MAX_TYPES} types, the standard three included")
    return types


def _read_map(text: Any) -> list[str]:
    if not isinstance(text, str):
        raise UsageError("it must be text, a line for each row")
    rows = ["".join(line.split()) for line in text.lower().splitlines() if line.strip()]
    if not 1 <= len(rows) <= MAX_SIDE:
        raise UsageError(f"it has {len(rows)} rows; it may have 1 to {MAX_SIDE}")
    width = max(lengths := [len(row) for row in rows], key=lengths.count)
    if width > MAX_SIDE:
        raise UsageError(f"it has {width} columns; it may have 1 to {MAX_SIDE}")
    for row, symbols in enumerate(rows):
        if len(symbols) != width:
            raise UsageError(
                f"row {row + 1} has {len(symbols)} cells, but row {lengths.index(width) + 1} "
                f"has {width}"
            )
    for row, symbols in enumerate(rows):
        for column, symbol in enumerate(symbols):
            if symbol not in _GROUND:
                legend = (f"{known} ({name})" for known, name in _GROUND.items())
                raise unknown(f"ground at {cell_name(row, column)}:", symbol, legend)
            if symbol == OPEN and rows[~row][~column] != OPEN:
                twin = cell_name(len(rows) - 1 - row, width - 1 - column)
                raise UsageError(f"{cell_name(row, column)} is ?, so its opposite {twin} must be")
    if TOWN not in "".join(rows):
        raise UsageError(f"it needs a town ({TOWN}), or a side that is ahead could win by hiding")
    return rows


def _read_army(
    side: str,
    entries: Any,
    rows: list[str],
    types: Mapping[str, UnitType],
    taken: set[tuple[int, int]],
) -> list[Unit]:
    if not isinstance(entries, list):
        raise UsageError(f'{side} must be a list of units, such as ["infantry a1"]')
    if not 1 <= len(entries) <= MAX_UNITS:
        raise UsageError(f"{side} has {len(entries)} units; it may have 1 to {MAX_UNITS}")
    units = []
    for number, entry in enumerate(entries, 1):
        with within(f"{side} unit {number}"):
            units.append(unit := _read_unit(entry, rows, types))
            if (unit.row, unit.column) in taken:
                raise UsageError(f"another unit stands on {cell_name(unit.row, unit.column)}")
            taken.add((unit.row, unit.column))
    return units


def _read_unit(entry: Any, rows: list[str], types: Mapping[str, UnitType]) -> Unit:
    text = entry.strip().lower().replace("-", "_") if isinstance(entry, str) else ""
    if not (found := re.fullmatch(r"(\w+)\s+([a-z])([0-9]{1,4})", text)):
        raise UsageError(f'expected a type and a cell, such as "infantry a1", not {entry!r:.60}')
    kind, row, column = found[1], int(found[3]) - 1, ascii_lowercase.index(found[2])
    if kind not in types:
        raise unknown("unit type", kind, types)
    if not (0 <= row < len(rows) and column < len(rows[0])):
        last = cell_name(len(rows) - 1, len(rows[0]) - 1)
        raise UsageError(f"{cell_name(row, column)} is off the map, which runs from a1 to {last}")
    if (symbol := rows[row][column]) in (WATER, OPEN):
        ground = "water" if symbol == WATER else "a ? cell, which may become water"
        raise UsageError(f"{kind} at {cell_name(row, column)} stands on {ground}")
    return Unit(kind, row, column, types[kind].health)
