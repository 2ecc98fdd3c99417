"""The `tactics` observation: enough in each action's row to judge the whole position by."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction
from ...jit.compiled import compiled, inline, jitable
from ...jit.primitives import lowest_bit, stack_array
from .board import FAR, MAX_POINTS, MAX_SIDE, army, cover, distance, has, slot_at
from .combat import blow, can_attack, combat, damage, may_reach
from .prospects import nearest, threat
from .rules import WargameRules, lead, towns_held

_ATTACK, _GROUND, _UNIT, _ARMY, _TURN = 8, 11, 5, 7, 5  # features in each part of a row
_SHARED = _UNIT + 2 * _ARMY + _TURN
_FEATURES = _ATTACK + _GROUND + _SHARED
_REMOTE = 10  # cells; further makes no difference
_BOUND = float(MAX_POINTS)  # no feature is greater than a lead can be


@compiled
class WargameTactics(RowPerAction):
    """For each action: its attack, its ground, and then the unit, both armies and the turn."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(-_BOUND, _BOUND, (game.num_actions, _FEATURES), np.float32)

    def write(self, rules: WargameRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end != RUNNING or player != state.player:
            return
        shared = stack_array(_SHARED, np.float32)
        _describe_position(rules, state, shared)
        unit = state.units[state.actor]
        for row in range(rules.height):
            columns = int(state.choices[row])
            while columns:
                column = lowest_bit(columns)
                columns &= columns - 1
                features = out[row * rules.width + column]
                if state.attacking:
                    stand = int(unit.row), int(unit.column)
                    target = slot_at(state, 1 - player, row, column)
                else:
                    stand, target = (row, column), _best_target(state, row, column)
                if target >= 0:
                    _describe_attack(state, stand[0], stand[1], target, features)
                _describe_ground(state, stand[0], stand[1], target, features[_ATTACK:])
                for place in range(_SHARED):
                    features[_ATTACK + _GROUND + place] = shared[place]


@inline
def _best_target(state: Record, row: int, column: int) -> int:
    """The enemy that would lose most beyond the unit's own loss; -1 if none is in range."""
    unit, best, most = state.units[state.actor], -1, -_BOUND
    for slot in army(state, 1 - state.player):
        if can_attack(unit, row, column, state.units[slot]):
            dealt, taken = combat(state, unit, row, column, state.units[slot])
            gain = dealt - taken + (dealt == state.units[slot].health) / 2
            if gain > most:
                best, most = slot, gain
    return best


@jitable
def _describe_attack(state: Record, row: int, column: int, slot: int, out: np.ndarray) -> None:
    unit, target = state.units[state.actor], state.units[slot]
    dealt, taken = combat(state, unit, row, column, target)
    follow_up = 0
    for friend in range(state.actor + 1, state.army_ends[state.player]):
        if may_reach(state.units[friend], target.row, target.column):
            follow_up += damage(state, state.units[friend], target)
    out[0], out[1], out[2], out[3] = dealt, taken, dealt == target.health, target.health - dealt
    out[4] = follow_up >= target.health - dealt > 0
    out[5] = dealt * has(state.towns, target.row, target.column)
    out[6] = dealt * (target.min_range > 1)
    out[7] = dealt * target.attack / target.defence


@jitable
def _describe_ground(state: Record, row: int, column: int, target: int, out: np.ndarray) -> None:
    """What it means to stand on a cell, once `target`, if any, has been attacked from there."""
    unit, shelter = state.units[state.actor], cover(state, row, column)
    danger = near_danger = 0
    for slot in army(state, 1 - state.player):
        enemy = state.units[slot]
        if may_reach(enemy, row, column):
            health = enemy.health - (damage(state, unit, enemy) if slot == target else 0)
            strike = blow(enemy.attack, health, unit.defence + shelter)
            danger += strike
            if distance(enemy, row, column) < enemy.movement + enemy.max_range:
                near_danger += strike  # a forest on its way would not stop it
    out[0], out[1], out[2] = danger, near_danger, danger >= unit.health
    out[3], out[4] = shelter, has(state.towns, row, column)
    out[5] = min(state.to_town[row, column], _REMOTE)
    out[6] = min(_to_town_not_held(state, row, column), _REMOTE)
    out[7] = min(nearest(state, 1 - state.player, row, column), _REMOTE)
    out[8] = min(nearest(state, state.player, row, column), _REMOTE)
    out[9] = distance(unit, row, column)
    out[10] = target >= 0


@inline
def _to_town_not_held(state: Record, row: int, column: int) -> int:
    """The distance to the nearest town that no other friend stands in."""
    unit, least = state.units[state.actor], FAR
    for town_row in range(MAX_SIDE):
        towns = int(state.towns[town_row])
        while towns:
            town = lowest_bit(towns)
            towns &= towns - 1
            is_own = distance(unit, town_row, town) == 0
            if is_own or not has(state.held[state.player], town_row, town):
                least = min(least, abs(town_row - row) + abs(town - column))
    return least


@jitable
def _describe_position(rules: WargameRules, state: Record, out: np.ndarray) -> None:
    unit, side = state.units[state.actor], state.player
    out[0], out[1], out[2] = unit.health, unit.attack, unit.defence
    out[3], out[4] = unit.movement, unit.min_range > 1
    _describe_army(state, side, state.actor + 1, out[_UNIT:])
    _describe_army(state, 1 - side, 0, out[_UNIT + _ARMY :])
    turn, waiting = out[_UNIT + 2 * _ARMY :], 0
    for slot in range(state.actor + 1, state.army_ends[side]):
        waiting += state.units[slot].health > 0
    turn[0], turn[1] = lead(state, side), rules.turns - state.turn
    turn[2], turn[3], turn[4] = side, state.attacking, waiting


@jitable
def _describe_army(state: Record, side: int, first_to_act: int, out: np.ndarray) -> None:
    out[:_ARMY] = 0
    for slot in army(state, side):
        unit = state.units[slot]
        if unit.health > 0:
            out[0] += 1
            out[1] += unit.health
            out[2] += unit.health * (unit.min_range > 1)
            out[3] += cover(state, unit.row, unit.column)
            out[4] += min(state.to_town[unit.row, unit.column], _REMOTE)
    out[5], out[6] = towns_held(state, side), threat(state, side, first_to_act)
