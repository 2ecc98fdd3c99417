"""The board and its two captures. A set of points is one number, with a bit for each action:

 0 -  1 -  2 -  3 -  4      a step east   is +1
    5    6    7    8        south-west    is +4
 9 - 10 - 11 - 12 - 13      south-east    is +5
   14   15   16   17        south         is +9
18 - 19 - 20 - 21 - 22
   23   24   25   26        So one shift moves a whole set of points one step.
27 - 28 - 29 - 30 - 31
   32   33   34   35
36 - 37 - 38 - 39 - 40
"""

from collections.abc import Iterable

import numpy as np

from ...jit.compiled import inline, jitable
from ...jit.primitives import count_bits

SIDE = 9
CELLS = [(row, column) for row, column in np.ndindex(SIDE, SIDE) if (row + column) % 2 == 0]
NUM_POINTS = len(CELLS)
EVERY_POINT = (1 << NUM_POINTS) - 1
CENTRE = 1 << NUM_POINTS // 2


def as_bits(points: Iterable[int]) -> int:
    return sum(1 << int(point) for point in points)


def _lines(down: int, right: int) -> list[list[int]]:
    """The edge-to-edge lines of one direction. Rows and columns miss the squares' centres."""
    lines = []
    for row, column in CELLS:
        if (row - down, column - right) not in CELLS and (down == abs(right) or row % 2 == 0):
            cells = [(row + down * step, column + right * step) for step in range(SIDE)]
            lines.append([CELLS.index(cell) for cell in cells if cell in CELLS])
    return [line for line in lines if len(line) > 1]


_FAMILIES = [_lines(*direction) for direction in ((0, 2), (1, -1), (1, 1), (2, 0))]
LINES = [line for family in _FAMILIES for line in family]

# For each of the four directions: its step, the points with a next one, and those with both.
_STEPS = tuple(family[0][1] - family[0][0] for family in _FAMILIES)
_ONWARD = tuple(sum(as_bits(line[:-1]) for line in family) for family in _FAMILIES)
_BETWEEN = tuple(sum(as_bits(line[1:-1]) for line in family) for family in _FAMILIES)

_WHOLE_LINES = np.array([as_bits(line) for line in LINES])
_FIRST_ENDS = np.array([as_bits(line[:1]) for line in LINES])
_LAST_ENDS = np.array([as_bits(line[-1:]) for line in LINES])


@inline
def touching(points: int) -> int:
    """The points that an edge joins to any of `points`."""
    found = 0
    for way in range(len(_STEPS)):
        found |= (points & _ONWARD[way]) << _STEPS[way] | points >> _STEPS[way] & _ONWARD[way]
    return found


@inline
def sandwiched(own: int, arriving: int) -> int:
    """The points with an `arriving` stone on one side and any of `own` on the other."""
    found = 0
    for way in range(len(_STEPS)):
        step = _STEPS[way]
        found |= (arriving << step & own >> step | arriving >> step & own << step) & _BETWEEN[way]
    return found


@inline
def gunned(own: int, arriving: int) -> int:
    """The ends that are all that `own` lacks of a line through an `arriving` stone."""
    found = 0
    for line in range(len(_WHOLE_LINES)):
        lacking = _WHOLE_LINES[line] & ~own
        found |= lacking if _is_end(line, lacking) & (_WHOLE_LINES[line] & arriving != 0) else 0
    return found


@jitable
def captures(own: int, enemy: int, arriving: int) -> tuple[int, int]:
    """All that a stone takes by joining `own`, and the part of it that only a gun takes.

    The stones of one wave of captures arrive together in the next. A capture never prevents
    another, so their order does not matter.
    """
    left, by_gun = enemy, 0
    while arriving:
        own |= arriving
        squeezed = sandwiched(own, arriving)
        arriving = (squeezed | gunned(own, arriving)) & left
        by_gun |= arriving & ~squeezed
        left ^= arriving
    return enemy ^ left, by_gun


@jitable
def capturing_points(own: int, enemy: int) -> int:
    """The empty points on which one more stone of `own` would take something."""
    found = 0
    for way in range(len(_STEPS)):
        step, exposed = _STEPS[way], enemy & _BETWEEN[way]
        found |= (exposed & own << step) << step | (exposed & own >> step) >> step
    for line in range(len(_WHOLE_LINES)):
        gaps = _WHOLE_LINES[line] & ~(own | enemy)
        is_loaded = _is_end(line, _WHOLE_LINES[line] & enemy) & (gaps & gaps - 1 == 0)
        found |= gaps if is_loaded else 0
    return found & ~(own | enemy)


@inline
def _is_end(line: int, points: int) -> bool:
    return (points == _FIRST_ENDS[line]) | (points == _LAST_ENDS[line])


@inline
def nth_point(points: int, place: int) -> int:
    """The point at `place` in a set, counting from 0 at the lowest: a search without branches."""
    first = 0
    for halving in range(6):
        width = 32 >> halving
        below = count_bits(points >> first & (1 << width) - 1)
        first, place = (first + width, place - below) if place >= below else (first, place)
    return first
