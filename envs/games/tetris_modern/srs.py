"""The Super Rotation System, for the shapes of `tetris`.

A piece's place is the `left` column and the bottom `row` of its cells, counted from the floor. SRS
turns a piece about its *centre* cell, and then tries five *kicks* until one fits. Each kick is the
difference of two offsets, those of the orientations before and after.
"""

import numpy as np

from ...jit.compiled import inline
from ..tetris.pieces import COLUMNS, HEIGHTS, MAX_SPAN, NAMES, SPAWN_CELLS, TURNS, WIDTHS

WIDTH, HEIGHT, VISIBLE_ROWS = 10, 40, 20
T_PIECE, I_PIECE = NAMES.index("T"), NAMES.index("I")
CLOCKWISE, ANTICLOCKWISE = 1, 3  # as quarter turns
NUM_KICKS = 5
NO_SPIN, MINI_SPIN, FULL_SPIN = range(3)

_SPAWN_CENTRE = 4, VISIBLE_ROWS - 1
# To the right and up, for each orientation and each kick.
_OFFSETS = {
    "I": [
        [(0, 0), (-1, 0), (2, 0), (-1, 0), (2, 0)],
        [(-1, 0), (0, 0), (0, 0), (0, 1), (0, -2)],
        [(-1, 1), (1, 1), (-2, 1), (1, 0), (-2, 0)],
        [(0, 1), (0, 1), (0, 1), (0, -1), (0, 2)],
    ],
    "O": [[offset] * NUM_KICKS for offset in ((0, 0), (0, -1), (-1, -1), (-1, 0))],
}
_USUAL_OFFSETS = [
    [(0, 0)] * NUM_KICKS,
    [(0, 0), (1, 0), (1, -1), (0, 2), (1, 2)],
    [(0, 0)] * NUM_KICKS,
    [(0, 0), (-1, 0), (-1, -1), (0, 2), (-1, 2)],
]


def _centres(piece: int) -> np.ndarray:
    """Unturned, the centre is the second cell of the bottom row; but an O's is the first."""
    rows, columns = SPAWN_CELLS[piece].T
    right, up, centres = columns - (NAMES[piece] != "O"), rows.max() - rows, []
    for _ in range(TURNS):
        centres.append((-right.min(), -up.min()))
        right, up = up, -right
    return np.array(centres)


def _kicks(piece: int) -> np.ndarray:
    offsets = np.array(_OFFSETS.get(NAMES[piece], _USUAL_OFFSETS)) + _centres(piece)[:, None]
    return np.stack([offsets - np.roll(offsets, -turn, axis=0) for turn in range(TURNS)], axis=1)


# How far right and up of a shape's place its centre lies.
CENTRES = np.concatenate([_centres(piece) for piece in range(len(NAMES))])
# [shape, quarter turns, kick]: how far right and up its place moves.
KICKS = np.concatenate([_kicks(piece) for piece in range(len(NAMES))])
SPAWN_LEFTS, SPAWN_ROW = _SPAWN_CENTRE[0] - CENTRES[::TURNS, 0], _SPAWN_CENTRE[1]


@inline
def fits(columns: np.ndarray, shape: int, left: int, row: int) -> bool:
    if not (0 <= left <= WIDTH - WIDTHS[shape] and 0 <= row <= HEIGHT - HEIGHTS[shape]):
        return False
    overlap = 0
    for offset in range(MAX_SPAN):
        overlap |= columns[np.uint64(left + offset)] & (COLUMNS[shape, offset] << row)
    return overlap == 0


@inline
def can_spawn(columns: np.ndarray, piece: int) -> bool:
    return fits(columns, TURNS * piece, SPAWN_LEFTS[piece], SPAWN_ROW)


@inline
def t_corners(columns: np.ndarray, turns: int, left: int) -> tuple[int, int]:
    """Two sets of rows, for a T in that column: where three of the four cells diagonal to its
    centre are blocked, and where the two beside its stem are. The walls and the floor block."""
    right, up = CENTRES[TURNS * T_PIECE + turns, 0], CENTRES[TURNS * T_PIECE + turns, 1]
    centre = left + right
    west = (columns[centre - 1] << 1 | 1) >> up if centre > 0 else -1
    east = (columns[centre + 1] << 1 | 1) >> up if centre < WIDTH - 1 else -1
    sides = (west >> 2 & east >> 2, east & east >> 2, west & east, west & west >> 2)
    return sides[0] & (west | east) | sides[2] & (west | east) >> 2, sides[turns]
