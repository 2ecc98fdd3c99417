"""The order of play, the endings, and random maps.

An action is a cell. Each unit in turn names its destination and then, if an enemy is in range, its
target. Its own cell means to stay, or to hold fire.
"""

import numpy as np

from ...core.rng import Rng, random_below
from ...core.rules import Record, Rules
from ...jit.compiled import compiled, inline, jitable, kernel
from ...jit.primitives import copy_record, count_bits, lowest_bit
from .board import (
    FAR,
    MAX_SIDE,
    ROWS,
    army,
    bit,
    first_living,
    has,
    next_living,
    place,
    slot_at,
    write_destinations,
    write_distances,
)
from .combat import can_attack, fight, has_target

DESTROYED, TURN_LIMIT = 1, 2
ENDS = {DESTROYED: "destroyed", TURN_LIMIT: "turn_limit"}
TOWN_POINTS = 2  # for each unit in a town, after every turn

# The probabilities of what an open cell of a random map becomes. The rest is plain.
_TOWN_PERCENT, _FOREST_PERCENT, _WATER_PERCENT = 2, 18, 12
_WET_MAPS = 20  # that may be drawn and found cut in two, before one is drawn without water


@compiled
class WargameRules(Rules):
    width: int
    height: int
    turns: int
    rewards_casualties: bool
    setup: np.ndarray  # one record: the first position, with plains for the open cells
    open_cells: np.ndarray  # those that `start` draws at random

    def start(self, state: Record, rng: Rng) -> None:
        copy_record(state, self.setup[0])
        if not self.open_cells.any():
            return
        for attempt in range(_WET_MAPS + 1):
            copy_record(state, self.setup[0])
            self.draw_map(state, rng, _WATER_PERCENT if attempt < _WET_MAPS else 0)
            if _is_connected(state):
                break
        survey(state)

    @inline
    def allows(self, state: Record, action: int) -> bool:
        row, column = divmod(action, self.width)
        return has(state.choices, row, column) != 0

    def write_mask(self, state: Record, mask: np.ndarray) -> None:
        for row in range(self.height):
            columns = int(state.choices[row])
            while columns:
                mask[row * self.width + lowest_bit(columns)] = 1
                columns &= columns - 1

    @inline
    def random_action(self, state: Record, rng: Rng, scratch: np.ndarray) -> int:
        total = row = 0
        for columns in state.choices:
            total += count_bits(columns)
        skip = random_below(rng, total)
        while skip >= count_bits(state.choices[row]):
            skip -= count_bits(state.choices[row])
            row += 1
        chosen = int(state.choices[row])
        for _ in range(skip):
            chosen &= chosen - 1
        return row * self.width + lowest_bit(chosen)

    def play(self, state: Record, action: int, rng: Rng) -> float:
        row, column = divmod(action, self.width)
        mover, gain = state.player, 0
        if not state.attacking:
            place(state, state.actor, row, column)
            state.attacking = has_target(state, state.actor, row, column)
        else:
            target = slot_at(state, 1 - mover, row, column)
            if target >= 0:
                gain = fight(state, state.actor, target)
            state.attacking = False
        if not state.attacking:
            self.call_next_unit(state)
        write_choices(state)
        return float(gain if self.rewards_casualties else state.score * (1 - 2 * mover))

    @inline
    def call_next_unit(self, state: Record) -> None:
        blue, orange = first_living(state, 0), first_living(state, 1)
        following = next_living(state, state.player, state.actor + 1)
        if blue < 0 or orange < 0:
            state.end, state.score = DESTROYED, 1 if orange < 0 else -1
        elif following >= 0:
            state.actor = following
        elif state.player == 0:
            state.player, state.actor = 1, orange
        else:
            for side in range(2):
                state.points[side] += TOWN_POINTS * towns_held(state, side)
            if state.turn == self.turns:
                state.end, state.score = TURN_LIMIT, np.sign(lead(state, 0))
            else:
                state.player, state.actor, state.turn = 0, blue, state.turn + 1

    def draw_map(self, state: Record, rng: Rng, water_percent: int) -> None:
        """Fill the open cells so that they look the same from either end of the board."""
        last = self.width * self.height - 1
        for cell in range(last // 2 + 1):
            if not has(self.open_cells, cell // self.width, cell % self.width):
                continue
            draw = random_below(rng, 100)
            for twin in (cell, last - cell):
                row, column = divmod(twin, self.width)
                if draw < _TOWN_PERCENT:
                    state.towns[row] |= bit(column)
                elif draw < _TOWN_PERCENT + _FOREST_PERCENT:
                    state.forest[row] |= bit(column)
                elif draw < _TOWN_PERCENT + _FOREST_PERCENT + water_percent:
                    state.land[row] &= ~bit(column)


@inline
def lead(state: Record, side: int) -> int:
    return int(state.points[side] - state.points[1 - side])


@inline
def towns_held(state: Record, side: int) -> int:
    count = 0
    for row in range(MAX_SIDE):
        count += count_bits(state.held[side, row] & state.towns[row])
    return count


@jitable
def write_choices(state: Record) -> None:
    if not state.attacking:
        write_destinations(state, state.actor, state.choices)
        return
    unit = state.units[state.actor]
    state.choices[:] = 0
    state.choices[unit.row] = bit(unit.column)
    for slot in army(state, 1 - state.player):
        enemy = state.units[slot]
        if can_attack(unit, unit.row, unit.column, enemy):
            state.choices[enemy.row] |= bit(enemy.column)


@jitable
def survey(state: Record) -> None:
    """Work out the fields that follow from the others."""
    write_distances(state, state.towns, state.to_town)
    write_choices(state)


survey_compiled = kernel(survey)  # for callers in Python, where `survey` is slow


@jitable
def _is_connected(state: Record) -> bool:
    """Whether the first unit can walk to every unit and town. Uses `choices` and `to_town`."""
    first = state.units[0]
    state.choices[:] = 0
    state.choices[first.row] = bit(first.column)
    write_distances(state, state.choices, state.to_town)
    for row in range(ROWS):
        columns = int(state.towns[row] | state.held[0, row] | state.held[1, row])
        while columns:
            if state.to_town[row, lowest_bit(columns)] == FAR:
                return False
            columns &= columns - 1
    return True
