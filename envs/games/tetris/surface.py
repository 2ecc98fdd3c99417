"""Features of a stack's top: what could be laid on it, and how near it is to the ceiling."""

import numpy as np

from ...jit.compiled import inline
from ...jit.primitives import bit_length, count_bits
from .rules import TetrisRules

SURFACE_FEATURES = (
    "headroom",
    "mean height",
    "height range",
    "bumpiness",
    "cliffs",
    "deepest well",
    "wells of two",
    "wells of three",
    "edge rise",
    "least edge rise",
    "cover of the top hole",
    "gaps in the lowest open row",
    "places for O",
    "places for the worse of S and Z",
    "places for the better of S and Z",
    "places for the worse of J and L",
    "homeless pieces",
)

MOST_PLACES = 3  # more makes no difference


@inline
def write_surface(rules: TetrisRules, columns: np.ndarray, out: np.ndarray) -> None:
    width = rules.width
    top = total = bumpiness = cliffs = deepest = twos = threes = hole_rows = 0
    # Bit c of each says how column c + 1 stands to column c.
    level = up = down = up_two = down_two = 0
    lowest, left, height = rules.height, rules.height, bit_length(columns[0])
    for column in range(width):
        is_last = column + 1 == width
        right = rules.height if is_last else bit_length(columns[np.uint64(column + 1)])
        top, lowest, total = max(top, height), min(lowest, height), total + height
        hole_rows |= ~columns[np.uint64(column)] & ((1 << height) - 1)
        depth = min(left, right) - height
        deepest, twos, threes = max(deepest, depth), twos + (depth >= 2), threes + (depth >= 3)
        if not is_last:
            step = right - height
            bumpiness, cliffs = bumpiness + abs(step), cliffs + (abs(step) >= 3)
            level |= int(step == 0) << column
            up, up_two = up | int(step == 1) << column, up_two | int(step == 2) << column
            down, down_two = down | int(step == -1) << column, down_two | int(step == -2) << column
        left, height = height, right
    left_rise = bit_length(columns[0]) - bit_length(columns[1])
    right_rise = bit_length(columns[width - 1]) - bit_length(columns[width - 2])

    out[0], out[1], out[2] = rules.height - top, total / width, top - lowest
    out[3], out[4], out[5], out[6], out[7] = bumpiness, cliffs, deepest, twos, threes
    out[8], out[9] = left_rise + right_rise, min(left_rise, right_rise)
    out[10], out[11] = _over_the_top_hole(columns, width, bit_length(hole_rows))
    _write_places(level, up, down, up_two, down_two, out[12:])


@inline
def _over_the_top_hole(columns: np.ndarray, width: int, open_row: int) -> tuple[int, int]:
    """The rows that must clear to uncover the highest holes, and the gaps in the first of them."""
    cover = gaps = 0
    for column in range(width):
        cells = columns[np.uint64(column)]
        gaps += ~cells >> open_row & 1
        is_hole = ~(cells << 1 | 1) >> open_row & 1
        cover |= (cells >> open_row) * is_hole
    return count_bits(cover), gaps


@inline
def _write_places(
    level: int, up: int, down: int, up_two: int, down_two: int, out: np.ndarray
) -> None:
    """Count where each piece would rest without making a hole. An I always can."""
    flat = count_bits(level & level >> 1)
    o = count_bits(level)
    s = count_bits(level & up >> 1) + count_bits(down)
    z = count_bits(down & level >> 1) + count_bits(up)
    j = flat + o + count_bits(level & down >> 1) + count_bits(up_two)
    l = flat + o + count_bits(up & level >> 1) + count_bits(down_two)  # noqa: E741
    has_t = flat > 0 or (up | down) != 0
    out[0], out[1] = min(o, MOST_PLACES), min(s, z, MOST_PLACES)
    out[2], out[3] = min(max(s, z), MOST_PLACES), min(j, l, MOST_PLACES)
    out[4] = int(o == 0) + int(s == 0) + int(z == 0) + int(j == 0) + int(l == 0) + int(not has_t)
