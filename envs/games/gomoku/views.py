"""The observations of Gomoku."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import Record, View
from ...jit.compiled import compiled
from ...rendering import colours
from ...rendering.sprites import LAMP, ROUND_STONE, SQUARE_STONE, Sprite
from .rules import NO_CELL, GomokuRules
from .threats import GomokuThreats

# Each is a pair of planes: the observer's, then the opponent's.
_STONES, _BLOCKS, _SKILLS = 0, 2, 4
_CROSS = "#..#./.##../.##../#..#./....."


@compiled
class GomokuBoard(View):
    """Stones; with skills, also the blocked cells, and full planes for skills not yet used."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((6 if game.skills else 2, game.height, game.width))

    def sprites(self, game: Any) -> list[Sprite]:
        """An unused skill is a cross below the board."""
        sprites = []
        for side, stone in enumerate((SQUARE_STONE, ROUND_STONE)):
            colour = colours.PLAYER_COLOURS[side]
            sprites.append(Sprite(_STONES + side, colour, stone))
            if game.skills:
                sprites.append(Sprite(_BLOCKS + side, colour, _CROSS))
                sprites.append(Sprite(_SKILLS + side, colour, _CROSS, (game.height, side), LAMP))
        return sprites

    def write(self, rules: GomokuRules, state: Record, player: int, out: np.ndarray) -> None:
        area = rules.width * rules.height
        planes = out.reshape(len(out), area)
        for side in range(2):
            owner = player ^ side
            plane, stone = planes[_STONES + side], np.int8(1 + owner)
            for cell in range(area):
                plane[cell] = state.cells[cell] == stone
            if state.blocked[owner] != NO_CELL:
                planes[_BLOCKS + side, state.blocked[owner]] = 1
            if state.has_skill[owner]:
                planes[_SKILLS + side][:] = 1


VIEWS = {"board": GomokuBoard(), "threats": GomokuThreats()}
