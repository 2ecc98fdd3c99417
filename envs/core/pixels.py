"""The `"pixels"` observation of any game: its `"board"` planes, stamped with a sprite each."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..jit.compiled import inline, jitable, kernel
from ..jit.primitives import record_dtype
from ..jit.threads import ThreadPool, over_rows
from ..rendering import colours
from ..rendering.sprites import Sprite, patch_for_each
from .rules import Record, View

PIXELS = "pixels"
_LEVELS = 256  # of a plane's value
_SMALL_SIDE = 60  # a picture is enlarged for as long as it stays within this
# The Nature CNN needs 36 pixels a side, and crops unless any further ones come in eights.
_LEAST_SIDE, _SIDE_STEP = 36, 8
_ONE, _TWO = np.uint64(1), np.uint64(2)

_SPRITE = record_dtype(
    dict.fromkeys(("plane", "rows", "columns", "first_dot", "end_dot"), np.int64)
    | {"shades": (np.uint8, (_LEVELS, 3))}
)


class _Stamps(NamedTuple):
    """Sprites for the kernel. Places in a picture count bytes."""

    blank: np.ndarray  # [bytes] the empty board
    sprites: np.ndarray  # a _SPRITE each
    dots: np.ndarray  # where each painted pixel lies, for a plane's top left cell
    down: int  # from one tile to the next
    right: int


def can_draw(space: Any) -> bool:
    """Whether a board is one or more planes of bounded numbers."""
    is_bounded = isinstance(space, spaces.Box) and space.is_bounded()
    return (is_bounded or isinstance(space, spaces.MultiBinary)) and len(space.shape) in (1, 2, 3)


class Pixels(View):
    """uint8, `[height, width, 3]`. The greater a `Box`'s value, the brighter its sprite."""

    def __init__(self, board: View, space: Any, sprites: list[Sprite]) -> None:
        self._board, self._space = board, space
        self._planes = planes, rows, columns = (1, 1, *(self._space.shape or ()))[-3:]
        sprites = sprites or patch_for_each(planes)
        top = _LEVELS - 1 if isinstance(self._space, spaces.Box) else 1
        self._shape, self._stamps = _lay_out(sprites, rows, columns, top)
        self.tile = self._stamps.right // 3  # the pixels along a cell's side

    def space(self, game: Any) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self._shape, np.uint8)

    def write(self, rules: Any, state: Record, player: int, out: np.ndarray) -> None:
        board = np.zeros(self._space.shape, self._space.dtype)
        self._board.write(rules, state, player, board)
        out[:] = self._paint(board, None)[0]

    def _paint(self, boards: np.ndarray, pool: ThreadPool) -> np.ndarray:
        if isinstance(self._space, spaces.Box):
            low, high = self._space.low.astype(float), self._space.high.astype(float)
            fractions = (boards - low) / np.where(high > low, high - low, 1)
            boards = np.ceil(fractions.clip(0, 1) * (_LEVELS - 1)).astype(np.uint8)
        levels = boards.view(np.uint8).reshape(-1, *self._planes)
        pictures = np.empty((len(levels), math.prod(self._shape)), np.uint8)
        _stamp_pictures(pool, self._stamps, levels, pictures)
        return pictures.reshape(-1, *self._shape)


def paint(view: Pixels, boards: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """`[B, ...] -> [B, height, width, 3]`, from the same game's boards."""
    return view._paint(boards, pool)


def _lay_out(
    sprites: list[Sprite], rows: int, columns: int, top: int
) -> tuple[tuple[int, ...], _Stamps]:
    """The picture's shape, and how to fill it. `top` is the level of a sprite's full colour."""
    arts = np.array([[list(row) for row in sprite.art.split("/")] for sprite in sprites]) == "#"
    corners = np.array([sprite.corner for sprite in sprites])
    extents = np.minimum([sprite.extent or (rows, columns) for sprite in sprites], (rows, columns))
    cells = np.maximum((corners + extents).max(axis=0), (rows, columns))
    scale = max(1, _SMALL_SIDE // (cells.max() * arts.shape[1]))
    arts = arts.repeat(scale, axis=1).repeat(scale, axis=2)
    tile, ground = arts.shape[1], _rgb(colours.BOARD)
    height, width = (_padded(tile * count) for count in cells.tolist())

    blank = np.full((height, width, 3), _rgb(colours.BACKGROUND), np.uint8)
    blank[: tile * rows, : tile * columns] = ground
    strides, fractions = np.array([3 * width, 3]), np.minimum(np.arange(_LEVELS) / top, 1)
    records, dots = np.zeros(len(sprites), _SPRITE), list[int]()
    for place, sprite in enumerate(sprites):
        own = (np.argwhere(arts[place]) + tile * corners[place]) @ strides
        shades = np.rint(ground + np.outer(fractions, _rgb(sprite.colour) - ground))
        records[place] = sprite.plane, *extents[place], len(dots), len(dots) + len(own), shades
        dots += own.tolist()
    stamps = _Stamps(blank.ravel(), records, np.array(dots, np.int64), *(tile * strides).tolist())
    return blank.shape, stamps


def _padded(side: int) -> int:
    return max(_LEAST_SIDE, side + (_LEAST_SIDE - side) % _SIDE_STEP)


def _rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])))


@kernel
def _stamp_pictures(
    pool: ThreadPool, stamps: _Stamps, levels: np.ndarray, pictures: np.ndarray
) -> None:
    over_rows(pool, len(levels), _stamp_rows, (stamps, levels, pictures))


@jitable
def _stamp_rows(
    stamps: _Stamps, levels: np.ndarray, pictures: np.ndarray, first: int, end: int
) -> int:
    for game in range(first, end):
        picture, blank = pictures[game], stamps.blank
        for byte in range(len(blank)):
            picture[byte] = blank[byte]
        for sprite in stamps.sprites:
            dots = stamps.dots[sprite.first_dot : sprite.end_dot]
            plane = levels[game, sprite.plane]
            for row in range(sprite.rows):
                _stamp_row(stamps, sprite, dots, plane[row], picture[row * stamps.down :])
    return 0


@inline
def _stamp_row(
    stamps: _Stamps, sprite: Record, dots: np.ndarray, levels: np.ndarray, out: np.ndarray
) -> None:
    for column in range(sprite.columns):
        if levels[column]:
            shade = sprite.shades[levels[column]]
            red, green, blue = shade[0], shade[1], shade[2]
            for dot in dots:
                first = np.uint64(column * stamps.right + dot)  # unsigned: no test of the sign
                out[first], out[first + _ONE], out[first + _TWO] = red, green, blue
