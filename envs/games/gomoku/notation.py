"""Gomocup's openings: each stone as `x,y`, counted from the centre of the board."""

import re

from ....common.errors import UsageError


def cells_from_offsets(line: str, width: int, height: int) -> list[int]:
    numbers = [int(number) for number in re.findall(r"[-+]?\d{1,9}", line)]
    if len(numbers) % 2 or not numbers:
        raise UsageError(f"offsets come in pairs, x,y, but there are {len(numbers)} numbers")
    cells = []
    for x, y in zip(numbers[::2], numbers[1::2], strict=True):
        row, column = height // 2 + y, width // 2 + x
        if not (0 <= row < height and 0 <= column < width):
            raise UsageError(f"{x},{y} is off the {width}x{height} board")
        cells.append(row * width + column)
    return cells
