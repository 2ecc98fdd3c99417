"""The transposition table: a fixed number of entries, each holding one position's result."""

from typing import Any

import numpy as np

from ....envs.jit.compiled import inline
from ....envs.jit.primitives import record_dtype

AT_LEAST, AT_MOST = 1, 2  # an exact value is both
MAX_AGE = 2**16 - 1
ENTRY_DTYPE = record_dtype(
    {
        "key": np.int64,
        "value": np.int16,
        "spot": np.int16,
        "depth": np.uint8,
        "bound": np.uint8,
        "age": np.uint16,  # entries of an earlier decision count as empty, so none sways another
    }
)


def make_table(megabytes: int) -> np.ndarray:
    """The largest power of two of entries that fits."""
    table = np.empty(1 << (megabytes * 2**20 // ENTRY_DTYPE.itemsize).bit_length() - 1, ENTRY_DTYPE)
    table.view(np.uint8).fill(0)  # touches every page now, and not during a move
    return table


@inline
def entry_for(table: np.ndarray, key: int) -> Any:
    return table[key & (len(table) - 1)]


@inline
def holds(entry: Any, key: int, age: int) -> bool:
    return entry.key == key and entry.age == age


@inline
def within_bound(entry: Any, value: int) -> int:
    """The nearest to `value` that the entry allows."""
    is_beyond = entry.bound & (AT_LEAST if value < entry.value else AT_MOST)
    return int(entry.value) if is_beyond else value


@inline
def settles(entry: Any, alpha: int, beta: int) -> bool:
    """Whether the entry's bound puts the value outside the window."""
    if entry.value >= beta:
        return entry.bound & AT_LEAST != 0
    return entry.value <= alpha and entry.bound & AT_MOST != 0
