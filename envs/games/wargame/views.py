"""The observations of the wargame."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction, View
from ...jit.compiled import compiled, jitable
from ...jit.primitives import BITS_AS_BYTES, store_word
from ...rendering import colours
from ...rendering.sprites import LAMP, Sprite
from .board import FOREST_COVER, army, cover, has, slot_at
from .combat import combat
from .prospects import best_attack, danger, nearest
from .rules import WargameRules, lead

_OWN, _ENEMY, _FOREST, _WATER, _TOWN, _ACTOR, _WAITING = range(7)
_ATTACKING, _SECOND, _AHEAD, _BEHIND, _LATE, _LAST_TURN, _TYPES = range(7, 14)
_TILE = 8
_LAMP_COLOURS = colours.RED, colours.INK, colours.SKY, colours.ORANGE, colours.MUTED, colours.YELLOW

_DEALT, _TAKEN, _KILLS, _DIES, _GAIN, _DANGER, _COVER, _IN_TOWN = range(8)
_TO_TOWN, _TO_ENEMY, _FEATURES = range(8, 11)


def _boxes(*boxes: tuple[int, int, int, int]) -> str:
    """A sprite's art, from the top, left, height and width of each box in it."""
    tile = np.full((_TILE, _TILE), ".")
    for top, left, height, width in boxes:
        tile[top : top + height, left : left + width] = "#"
    return "/".join(map("".join, tile))


@jitable
def _write_ground(
    rules: WargameRules, cells: np.ndarray, flipped: int, plane: int, out: np.ndarray
) -> None:
    """Eight cells at a time. Those past the width are zeros, on what is written after them."""
    for row in range(rules.height):
        first, bits = (plane * rules.height + row) * rules.width, cells[row] ^ flipped
        for column in range(0, rules.width, 8):
            store_word(out, first + column, BITS_AS_BYTES[bits >> column & 0xFF])


@jitable
def _fill_if(condition: bool, plane: np.ndarray) -> None:
    for cell in range(len(plane) if condition else 0):
        plane[cell] = 1


@compiled
class WargameBoard(View):
    """Planes for the units, the ground and the turn; then one a unit type, then health's bits."""

    types: int
    health_bits: int

    def space(self, game: Any) -> spaces.Space[Any]:
        planes = _TYPES + self.types + self.health_bits
        return spaces.MultiBinary((planes, game.height, game.width))

    def sprites(self, game: Any) -> list[Sprite]:
        """A unit leaves its ground showing at the sides. The turn's planes are lamps below."""
        ground, body = _boxes((0, 0, _TILE, _TILE)), _boxes((1, 1, 6, 6))
        sprites = [
            Sprite(_FOREST, colours.GREEN, ground),
            Sprite(_WATER, colours.BLUE, ground),
            Sprite(_TOWN, colours.MUTED, ground),
            Sprite(_OWN, colours.SKY, body),
            Sprite(_ENEMY, colours.ORANGE, _boxes((1, 2, 6, 4), (2, 1, 4, 6))),
            Sprite(_ACTOR, colours.INK, _boxes((0, 0, 1, 8), (0, 0, 4, 1), (0, 7, 4, 1))),
            Sprite(_WAITING, colours.INK, _boxes((0, 3, 1, 2))),
        ]
        for kind in range(self.types):  # its number from 1, in four square bits
            bits = [
                (2 + bit // 2 * 2, 2 + bit % 2 * 2, 2, 2) for bit in range(4) if kind + 1 >> bit & 1
            ]
            sprites.append(Sprite(_TYPES + kind, colours.BACKGROUND, _boxes(*bits)))
        for bit in range(self.health_bits):
            art = _boxes((_TILE - 1, self.health_bits - bit, 1, 1))
            sprites.append(Sprite(_TYPES + self.types + bit, colours.YELLOW, art))
        for place, plane in enumerate(range(_ATTACKING, _TYPES)):
            sprites.append(Sprite(plane, _LAMP_COLOURS[place], body, (game.height, place), LAMP))
        return sprites

    def write(self, rules: WargameRules, state: Record, player: int, out: np.ndarray) -> None:
        _write_ground(rules, state.forest, 0, _FOREST, out)
        _write_ground(rules, state.land, (1 << rules.width) - 1, _WATER, out)
        _write_ground(rules, state.towns, 0, _TOWN, out)
        for side in range(2):
            for slot in army(state, side):
                if state.units[slot].health > 0:
                    self.write_unit(state, slot, side, player, out)
        planes = out.reshape(len(out), rules.height * rules.width)
        _fill_if(state.attacking != 0 and state.end == RUNNING, planes[_ATTACKING])
        _fill_if(player == 1, planes[_SECOND])
        _fill_if(lead(state, player) > 0, planes[_AHEAD])
        _fill_if(lead(state, player) < 0, planes[_BEHIND])
        _fill_if(2 * state.turn > rules.turns, planes[_LATE])
        _fill_if(state.turn == rules.turns, planes[_LAST_TURN])

    def write_unit(self, state: Record, slot: int, side: int, player: int, out: np.ndarray) -> None:
        unit = state.units[slot]
        planes = out[:, unit.row, unit.column]
        planes[_OWN if side == player else _ENEMY] = planes[_TYPES + unit.kind] = 1
        if side == state.player and state.end == RUNNING:
            planes[_ACTOR], planes[_WAITING] = slot == state.actor, slot > state.actor
        for place in range(self.health_bits):
            planes[_TYPES + self.types + place] = unit.health >> place & 1


@compiled
class WargameMoves(RowPerAction):
    """A row of fractions for each action: what an attack costs, or what a destination offers."""

    most_health: int

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (game.num_actions, _FEATURES), np.float32)

    def write(self, rules: WargameRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end != RUNNING or player != state.player:
            return
        for row in range(rules.height):
            for column in range(rules.width):
                if not has(state.choices, row, column):
                    continue
                if state.attacking:
                    self.write_attack(state, row, column, out[row * rules.width + column])
                else:
                    self.write_move(state, row, column, out[row * rules.width + column])

    def write_attack(self, state: Record, row: int, column: int, out: np.ndarray) -> None:
        slot = slot_at(state, 1 - state.player, row, column)
        if slot >= 0:
            unit, target = state.units[state.actor], state.units[slot]
            dealt, taken = combat(state, unit, unit.row, unit.column, target)
            out[_DEALT], out[_TAKEN] = dealt / self.most_health, taken / self.most_health
            out[_KILLS], out[_DIES] = dealt == target.health, taken == unit.health

    def write_move(self, state: Record, row: int, column: int, out: np.ndarray) -> None:
        out[_GAIN] = best_attack(state, row, column, 1.0, 0.0) / self.most_health
        out[_DANGER] = danger(state, row, column) / state.units[state.actor].health
        out[_COVER] = cover(state, row, column) / FOREST_COVER
        out[_IN_TOWN] = has(state.towns, row, column)
        out[_TO_TOWN] = state.to_town[row, column] / (state.to_town[row, column] + 4.0)
        gap = nearest(state, 1 - state.player, row, column)
        out[_TO_ENEMY] = gap / (gap + 4.0)
