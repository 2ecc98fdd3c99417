"""The observations of Tetris."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core.rules import RUNNING, Record, RowPerAction, View
from ...jit.compiled import compiled, inline
from ...jit.primitives import LOW_BITS, bit_length, stack_array, store_word
from ...rendering import colours
from ...rendering.sprites import Sprite
from .columns import WINDOW, TetrisColumns, turn_to_window, window_floor
from .features import (
    COLUMN_TRANSITIONS,
    FEATURES,
    HOLES,
    ROW_TRANSITIONS,
    span_features,
    unpack,
    write_afterstates,
)
from .pieces import DISTINCT_TURNS, MAX_SPAN, NUM_PIECES, SPAWN_CELLS, TURNS
from .rules import PADDED_WIDTH, TetrisRules, drop, fits, stack_height
from .surface import SURFACE_FEATURES

_SUMMARY_FEATURES = 8
BLOCK = "###./###./###./...."


@inline
def write_stack(columns: np.ndarray, out: np.ndarray) -> None:
    """Into `out[0]`, in blocks of 8x8: with a column in each byte, a shift and a mask give a row.

    Cells past the width are zeros that fall on the next rows or plane, before those are written.
    """
    height, width = out.shape[-2:]
    for bottom in range((min(stack_height(columns), height) - 1) // 8 * 8, -1, -8):
        left, right = _block(columns, bottom, 0), _block(columns, bottom, 8)
        for row in range(min(height - bottom, 8) - 1, -1, -1):
            first = (height - 1 - bottom - row) * width
            store_word(out, first, (left >> row) & LOW_BITS)
            store_word(out, first + 8, (right >> row) & LOW_BITS)


@inline
def _block(columns: np.ndarray, bottom: int, left: int) -> int:
    block = 0
    for column in range(8):
        block |= ((columns[left + column] >> bottom) & 0xFF) << (8 * column)
    return block


@compiled
class TetrisBoard(View):
    """The stack, then a plane for the piece and for each previewed one, drawn at the top left."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((2 + game.preview, game.height, game.width))

    def sprites(self, game: Any) -> list[Sprite]:
        """The pieces stand in a column beside the stack."""
        sprites = [Sprite(0, colours.SKY, BLOCK)]
        for place, colour in enumerate([colours.YELLOW] + [colours.MUTED] * game.preview):
            corner = 3 * place, game.width + 1
            sprites.append(Sprite(1 + place, colour, BLOCK, corner, (2, MAX_SPAN)))
        return sprites

    def write(self, rules: TetrisRules, state: Record, player: int, out: np.ndarray) -> None:
        write_stack(state.columns, out)
        for place in range(1 + rules.preview):
            cells = SPAWN_CELLS[state.preview[place - 1] if place else state.piece]
            for cell in range(4):
                out[1 + place, cells[cell, 0], cells[cell, 1]] = 1


@compiled
class TetrisSummary(View):
    """Eight features of the stack, scaled by the board's size, then the piece, one-hot."""

    def space(self, game: Any) -> spaces.Space[Any]:
        high = [1, 0.4, 2, game.width / 2, 1, 3, 3, game.width / 2] + [1] * NUM_PIECES
        return spaces.Box(0, np.array(high, np.float32))

    def write(self, rules: TetrisRules, state: Record, player: int, out: np.ndarray) -> None:
        total = greatest = bumpiness = well_depth = 0
        left = rules.height
        for column in range(rules.width):
            height = bit_length(state.columns[column])
            inside = column + 1 < rules.width
            right = bit_length(state.columns[column + 1]) if inside else rules.height
            total += height
            greatest = max(greatest, height)
            bumpiness += abs(height - right) if inside else 0
            well_depth += max(min(left, right) - height, 0)
            left = height
        counts, _ = span_features(rules, state.columns, 0, rules.width)
        cells = rules.width * rules.height
        out[0] = total / cells
        out[1] = state.cleared / 10
        out[2] = unpack(counts, HOLES) / (cells / 2)
        out[3] = bumpiness / (2 * rules.height)
        out[4] = greatest / rules.height
        out[5] = unpack(counts, ROW_TRANSITIONS) / (cells / 2)
        out[6] = unpack(counts, COLUMN_TRANSITIONS) / (cells / 2)
        out[7] = well_depth / (2 * rules.height)
        out[_SUMMARY_FEATURES + state.piece] = 1


@compiled
class TetrisAfterstates(RowPerAction):
    """For each action, the features of the board that it would leave."""

    def space(self, game: Any) -> spaces.Space[Any]:
        width, height = game.width, game.height
        cells, wells = width * height, width * height * (height + 1) / 2
        high = [height, 16, cells + height, cells + width, cells, wells, cells, height, 5]
        return spaces.Box(0, np.full((game.num_actions, len(FEATURES)), high, np.float32))

    def write(self, rules: TetrisRules, state: Record, player: int, out: np.ndarray) -> None:
        if state.end == RUNNING:
            write_afterstates(rules, state.columns, state.piece, out)


@compiled
class TetrisSurfaces(TetrisAfterstates):
    """For each action, the `afterstates` features and then those of the surface that it leaves."""

    def space(self, game: Any) -> spaces.Space[Any]:
        shape = (game.num_actions, len(FEATURES) + len(SURFACE_FEATURES))
        return spaces.Box(-2 * game.height, game.width * game.height**2, shape, np.float32)


@compiled
class TetrisAfterboards(RowPerAction):
    """For each action, one plane: the stack that it would leave."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((game.num_actions, 1, game.height, game.width))

    def write(self, rules: TetrisRules, state: Record, player: int, out: np.ndarray) -> None:
        after = stack_array(PADDED_WIDTH, np.int64)
        floor = window_floor(rules, state.columns)
        # In the order of the planes. The last action is never legal, so no plane overflows `out`.
        for left in range(rules.width if state.end == RUNNING else 0):
            for turns in range(DISTINCT_TURNS[state.piece]):
                shape = TURNS * state.piece + turns
                if fits(rules, state.columns, shape, left):
                    for column in range(PADDED_WIDTH):
                        after[column] = state.columns[column]
                    drop(after, rules.width, shape, left)
                    self.turn(after, rules.width, floor)
                    write_stack(after, out[TURNS * left + turns :])

    @inline
    def turn(self, columns: np.ndarray, width: int, floor: int) -> None:
        """It is shown as it is."""


@compiled
class TetrisStacks(TetrisAfterboards):
    """As `afterboards`, but only the top ten rows, and mirrored to have the higher side left."""

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.MultiBinary((game.num_actions, 1, min(game.height, WINDOW), game.width))

    @inline
    def turn(self, columns: np.ndarray, width: int, floor: int) -> None:
        turn_to_window(columns, width, floor)


VIEWS = {
    "board": TetrisBoard(),
    "summary": TetrisSummary(),
    "afterstates": TetrisAfterstates(),
    "surfaces": TetrisSurfaces(),
    "afterboards": TetrisAfterboards(),
    "stacks": TetrisStacks(),
    "columns": TetrisColumns(),
}
