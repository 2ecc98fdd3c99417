"""Which parts of an observation are images, and how their axes lie."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from ...common.errors import UsageError
from ...common.options import whole_number

_LARGE_SIDE, _PATCHES_A_SIDE = 32, 12  # from that side, an image is cut into about so many patches
_LEAST_SIDE, _LEAST_SIDE_OF_BYTES = 10, 5  # a smaller array is more likely a table


class Image(NamedTuple):
    """Its shape has a height and a width, and may have channels, and before all those, frames."""

    first: int  # where it begins in the flattened observation
    shape: tuple[int, ...]
    channels_last: bool
    patch: int  # the side of the squares that it is cut into

    @classmethod
    def of(cls, shape: tuple[int, ...], first: int = 0) -> Self:
        is_last = len(shape) > 2 and has_channels_last(shape[-3:])
        side = min(cls(first, shape, is_last, 1).picture_shape[:2])
        patch = round(side / _PATCHES_A_SIDE) if side >= _LARGE_SIDE else 1
        return cls(first, shape, is_last, patch)

    @classmethod
    def from_json(cls, stored: Any, inputs: int) -> Self:
        first, shape, is_last, patch = stored
        if not (isinstance(is_last, bool) and 2 + is_last <= len(shape) <= 4):
            raise UsageError(f"an image cannot have the shape {shape}")
        shape = tuple(whole_number("an image's side", side, 1, inputs) for side in shape)
        whole_number("an image's place", first, 0, inputs - math.prod(shape))
        image = cls(first, shape, is_last, patch)
        whole_number("patch", patch, 1, min(image.picture_shape[:2]))
        return image

    @property
    def picture_shape(self) -> tuple[int, int, int]:
        """Its height, its width and its planes."""
        height, width = self.shape[-3:-1] if self.channels_last else self.shape[-2:]
        return height, width, math.prod(self.shape) // (height * width)

    @property
    def cells(self) -> int:
        return math.prod(side // self.patch for side in self.picture_shape[:2])

    @property
    def end(self) -> int:
        return self.first + math.prod(self.shape)


def is_image(space: spaces.Space[Any]) -> bool:
    """A small board of zeros and ones is none: a sparse layer reads that far more quickly."""
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or not 2 <= len(space.shape) <= 4:
        return False
    side = min(Image.of(space.shape).picture_shape[:2])
    is_binary = isinstance(space, spaces.MultiBinary) or (
        space.dtype.kind != "f" and space.low.min() >= 0 and space.high.max() <= 1
    )
    is_bytes = space.dtype == np.uint8 and not is_binary
    if len(space.shape) == 2:
        return is_bytes and side >= _LEAST_SIDE
    return side >= (_LARGE_SIDE if is_binary else _LEAST_SIDE_OF_BYTES if is_bytes else _LEAST_SIDE)


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Most images are square, and the others have fewer channels than rows."""
    first, second, third = shape
    return second != third and (first == second or third < first)
