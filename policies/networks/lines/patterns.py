"""The patterns of a board's lines, and which cells are live. Nothing here imports torch.

A cell holds two bits: none if it is empty, one for a stone of either plane, and both for a wall.
A *ray* is the four cells that follow a cell in one of eight directions, as a byte:

    cell -> X . O wall      0b11_10_00_01

A pattern is a pair of opposite rays, in either order. Cells are laid out as *spots*, with a margin
around the board, so that no step need be checked.
"""

from functools import lru_cache
from typing import Any, Self

import numpy as np

from ....envs.jit.compiled import Hooks, compiled, inline
from ....envs.jit.primitives import load_word, lowest_bit
from ....envs.jit.vectors import nonzero_bits

RAY, REACH = 4, 3  # the cells in a ray; and those of them that send features, or make a cell live
WALL = 3
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

_cells = np.arange(4**RAY)[:, None] >> 2 * np.arange(RAY) & WALL
_walled = np.where(np.maximum.accumulate(_cells == WALL, axis=1), WALL, _cells)
# The rays that differ before their first wall, [rays, RAY]; and for each byte, which of them it is.
RAYS, _RAY_OF = np.unique(_walled, axis=0, return_inverse=True)
RAY_PAIRS = np.stack(np.tril_indices(len(RAYS)), axis=1)  # [patterns, 2]
_longer, _shorter = (
    pick.outer(*[_RAY_OF.ravel()] * 2).ravel() for pick in (np.maximum, np.minimum)
)
PATTERN_OF = (_longer * (_longer + 1) // 2 + _shorter).astype(np.int16)  # by two rays' bytes

_NEAR_CELLS = 0x1515151515151515  # the low bit of the first REACH cells in each of eight rays


def is_middle(places: Any, side: int) -> Any:
    """Of rows or columns. A side of even length has two."""
    return abs(2 * places + 1 - side) < 2


@compiled
class Grid(Hooks):
    """A board of one size."""

    spots: np.ndarray  # of the cells
    steps: np.ndarray  # from a spot to the next, in each direction
    bare_rays: np.ndarray  # [spots * 8] of the empty board
    centre: np.ndarray  # [cells] whether each is in the middle, and so is live without a stone near

    @classmethod
    @lru_cache(maxsize=16)
    def of(cls, height: int, width: int) -> Self:
        stride, (rows, columns) = width + RAY, np.indices((height, width)).reshape(2, -1)
        spots = (rows + RAY) * stride + columns + RAY
        steps = np.array(DIRECTIONS) @ (stride, 1)
        cells = np.full((height + 2 * RAY) * stride + RAY, WALL)
        cells[spots] = 0
        offsets = np.outer(np.outer(steps, (1, -1)), np.arange(1, RAY + 1))
        rays = np.zeros((len(cells), len(offsets)), np.int8)
        rays[spots] = (cells[spots[:, None, None] + offsets] << 2 * np.arange(RAY)).sum(-1)
        centre = is_middle(rows, height) & is_middle(columns, width)
        return cls(spots, steps, rays.ravel(), centre)

    def list_live(
        self, planes: np.ndarray, rays: np.ndarray, cells: np.ndarray, patterns: np.ndarray
    ) -> int:
        """Write the live `cells` of two flat planes, and four `patterns` for each. Counts them.

        `rays` is working memory, like `bare_rays`.
        """
        area, count = len(self.spots), 0
        self.write_rays(planes, rays)
        for cell in range(area):
            eight = load_word(rays, 8 * self.spots[cell])
            is_near = (eight ^ eight >> 1) & _NEAR_CELLS != 0
            cells[np.uint64(count)] = cell
            count += (is_near | self.centre[cell]) & (planes[cell] | planes[area + cell] == 0)
        for place in range(count):
            eight = load_word(rays, 8 * self.spots[np.uint64(cells[place])])
            for way in range(4):
                patterns[4 * place + way] = PATTERN_OF[eight >> 16 * way & 0xFFFF]
        return count

    @inline
    def write_rays(self, planes: np.ndarray, rays: np.ndarray) -> None:
        """Each stone joins the rays that pass over it."""
        for place in range(len(rays)):
            rays[place] = self.bare_rays[place]
        for first in range(0, len(planes), 64):
            stones = nonzero_bits(planes, first)
            while stones:
                entry, stones = first + lowest_bit(stones), stones & stones - 1
                plane = int(entry >= len(self.spots))
                spot = self.spots[np.uint64(entry - plane * len(self.spots))]
                for way in range(4):
                    for far in range(RAY):
                        offset, bit = (1 + far) * self.steps[way], np.int8(1 << plane) << 2 * far
                        rays[np.uint64(8 * (spot - offset) + 2 * way)] |= bit
                        rays[np.uint64(8 * (spot + offset) + 2 * way + 1)] |= bit
