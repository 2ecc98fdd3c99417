"""The seven pieces, and tables of their four rotations, indexed by `shape = 4 * piece + turns`."""

import numpy as np

NAMES = "IOTSZJL"
NUM_PIECES = len(NAMES)
TURNS = 4
MAX_SPAN = 4

_PICTURES = ("####", "##/##", ".#./###", ".##/##.", "##./.##", "#../###", "..#/###")

# Each shape's cells, rows top first. `rot90` turns anticlockwise.
CELLS = [
    np.rot90([[cell == "#" for cell in row] for row in picture.split("/")], -turns)
    for picture in _PICTURES
    for turns in range(TURNS)
]
# The rows and columns of each unturned piece's four cells.
SPAWN_CELLS = np.array([np.argwhere(cells) for cells in CELLS[::TURNS]])


def pack_columns(cells: np.ndarray) -> np.ndarray:
    """One number a column, in which bit 0 is the bottom row."""
    return (1 << np.arange(len(cells), dtype=np.int64)) @ cells[::-1].astype(np.int64)


def unpack_columns(columns: np.ndarray, height: int) -> np.ndarray:
    """Undo `pack_columns`: the cells, top row first."""
    return (columns >> np.arange(height)[::-1, None]) & 1


HEIGHTS = np.array([cells.shape[0] for cells in CELLS])
WIDTHS = np.array([cells.shape[1] for cells in CELLS])
COLUMNS = np.array([np.pad(pack_columns(cells), (0, MAX_SPAN - cells.shape[1])) for cells in CELLS])

# The empty cells under each column of a shape; past its width, too many to rest on anything.
CLEARANCES = np.array(
    [[(bits & -bits).bit_length() - 1 if bits else 64 for bits in row] for row in COLUMNS.tolist()]
)

# How many different shapes each piece has. Further turns repeat them in order.
DISTINCT_TURNS = np.array(
    [len(np.unique(shapes, axis=0)) for shapes in COLUMNS.reshape(NUM_PIECES, TURNS, MAX_SPAN)]
)
