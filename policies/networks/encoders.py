"""Which rows of a table an observation selects. A network's first layer is the sum of those rows.

An encoder reads a flat row of whole numbers, and trusts only its length. Its twin in torch's own
operators is in sparse.py.
"""

from typing import Any, Self

import numpy as np

from ...envs.core.rng import eight_entries
from ...envs.jit.compiled import Hooks, compiled, inline
from ...envs.jit.primitives import LOW_BITS, lowest_bit, stack_array
from ...envs.jit.vectors import nonzero_bits

MAX_SIDE = 64  # of a plane whose patterns are read: a row of it is one word
_GATHER_BITS = 0x0102040810204080  # moves the lowest bit of each byte into the top byte


class Encoder(Hooks):
    """The base selects nothing."""

    def table_rows(self) -> int:
        return 0

    def most_entries(self) -> int:
        """The room that `encode` needs."""
        return 0

    @inline
    def encode(self, row: np.ndarray, entries: np.ndarray, factors: np.ndarray) -> int:
        """Write the numbers of the table's rows, and a factor for each. Returns how many."""
        return 0


@compiled
class NoTable(Encoder):
    """For a dense layer."""


@compiled
class LeadingCategories(Encoder):
    """A row of floats that begins with categories. One outside its range counts as 0."""

    sizes: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, sizes: tuple[int, ...]) -> Self:
        return cls(np.array(sizes, np.float32), _firsts(sizes))

    def table_rows(self) -> int:
        return int(self.sizes.sum(dtype=np.int64))

    def most_entries(self) -> int:
        return len(self.sizes)

    @inline
    def encode(self, row: np.ndarray, entries: np.ndarray, factors: np.ndarray) -> int:
        for place in range(len(self.sizes)):
            is_known = (row[place] > 0) & (row[place] < self.sizes[place])
            category = np.int32(row[place] if is_known else np.float32(0))
            entries[place], factors[place] = self.firsts[place] + category, 1
        return len(self.sizes)


@compiled
class SetEntries(Encoder):
    """A row of bytes, most of them zero. The sum is exactly a dense layer's."""

    inputs: int

    def table_rows(self) -> int:
        return self.inputs

    def most_entries(self) -> int:
        return self.inputs

    @inline
    def encode(self, row: np.ndarray, entries: np.ndarray, factors: np.ndarray) -> int:
        count = list_nonzero(row, entries)
        for place in range(count):
            factors[place] = row[np.uint32(entries[place])]
        return count


@compiled
class Choices(Encoder):
    """A row of choices, each from 0 to its size. The value 0 has no row: it is the bias."""

    sizes: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, sizes: tuple[int, ...]) -> Self:
        return cls(np.array(sizes, np.int32), _firsts([size - 1 for size in sizes]))

    def table_rows(self) -> int:
        return int(self.sizes.sum()) - len(self.sizes)

    def most_entries(self) -> int:
        return len(self.sizes)

    @inline
    def encode(self, row: np.ndarray, entries: np.ndarray, factors: np.ndarray) -> int:
        count = np.uint64(0)
        for place in range(list_nonzero(row, entries)):
            choice = np.uint32(entries[place])
            entries[count], factors[count] = self.firsts[choice] + row[choice] - 1, 1
            count += np.uint64(0 < row[choice] < self.sizes[choice])
        return np.int64(count)  # type: ignore[return-value]


@compiled
class Patterns(Encoder):
    """Binary planes, read as rows, columns and square windows. Each pattern has a row of a table.

        # # . #     a row: bit i is its cell in column i
        . # . .     a column: bit i is its cell in row i
        . # # .     a window: its columns' bits, the left one's lowest

    Long rows and columns are cut into runs. A pattern with no cell set selects nothing.
    """

    planes: int
    height: int
    width: int
    across: int  # cells in a run of a row
    down: int  # and in one of a column
    side: int  # of a window, 2 or 3
    firsts: np.ndarray  # where each place's table begins, in the order of `places`
    rows: int

    @classmethod
    def of(cls, shape: tuple[int, ...], run: int, side: int, is_tied: bool) -> Self:
        """If `is_tied`, places share a table unless they touch different walls or the floor."""
        planes, height, width = shape
        down, across = (-(-length // -(-length // run)) for length in (height, width))
        shell = cls(planes, height, width, across, down, side, np.zeros(0, np.int32), 0)
        tables: dict[Any, int] = {}
        firsts, rows = [], 0
        for place, cells in enumerate(shell.places()):
            key = _setting_of(cells, shape) if is_tied else place
            if key not in tables:
                tables[key], rows = rows, rows + 2**cells.size
            firsts.append(tables[key])
        return cls(planes, height, width, across, down, side, np.array(firsts, np.int32), rows)

    def places(self) -> list[np.ndarray]:
        """The cells of each pattern, by their bits, as indices into the flat planes."""
        found, side = [], self.side
        cells = np.arange(self.planes * self.height * self.width)
        for plane in cells.reshape(self.planes, self.height, self.width):
            for lines, run in ((plane, self.across), (plane.T, self.down)):
                found += [line[at : at + run] for line in lines for at in range(0, len(line), run)]
            corners = np.ndindex(max(0, self.height - side + 1), max(0, self.width - side + 1))
            found += [plane[top : top + side, left : left + side].T for top, left in corners]
        return found

    def table_rows(self) -> int:
        return self.rows

    def most_entries(self) -> int:
        return len(self.firsts)

    def encode(self, row: np.ndarray, entries: np.ndarray, factors: np.ndarray) -> int:
        rows, columns = stack_array(MAX_SIDE, np.int64), stack_array(MAX_SIDE, np.int64)
        place = count = np.uint64(0)
        for plane in range(self.planes):
            self.pack(row, plane * self.height * self.width, rows, columns)
            place, count = self.add_runs(
                rows[: self.height], self.width, self.across, entries, place, count
            )
            place, count = self.add_runs(
                columns[: self.width], self.height, self.down, entries, place, count
            )
            place, count = self.add_windows(rows, columns, entries, place, count)
        for entry in range(count):
            factors[entry] = 1
        return np.int64(count)  # type: ignore[return-value]

    @inline
    def pack(self, cells: np.ndarray, first: int, rows: np.ndarray, columns: np.ndarray) -> None:
        """One plane as a word for each row and for each column, in blocks of 8x8 cells."""
        for line in range(self.height):
            rows[line] = 0
        for left in range(0, self.width, 8):
            inside = LOW_BITS >> 8 * max(0, left + 8 - self.width)
            for byte in range(8):
                columns[np.uint64(left + byte)] = 0
            for top in range(0, self.height, 8):
                block = 0  # a column in each byte
                for line in range(top, min(top + 8, self.height)):
                    eight = eight_entries(cells, first + line * self.width + left) & inside
                    rows[np.uint64(line)] |= (eight * _GATHER_BITS >> 56 & 255) << left
                    block |= eight << line - top
                for byte in range(8):
                    columns[np.uint64(left + byte)] |= (block >> 8 * byte & 255) << top

    @inline
    def add_runs(
        self, lines: np.ndarray, length: int, run: int, entries: np.ndarray, place: Any, count: Any
    ) -> tuple[Any, Any]:
        for line in lines:
            at = 0
            while at < length:
                place, count = self.add(line >> at & (1 << run) - 1, entries, place, count)
                at += run
        return place, count

    @inline
    def add_windows(
        self, rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, place: Any, count: Any
    ) -> tuple[Any, Any]:
        """A window slides to the right by dropping one column's bits and taking the next one's."""
        side, lefts = self.side, max(0, self.width - self.side + 1)
        mask, last = (1 << side) - 1, side * side - side
        for top in range(self.height - side + 1):
            if not rows[top] | rows[top + 1] | rows[top + side - 1]:
                place += np.uint64(lefts)
                continue
            bits = (columns[0] >> top & mask) << side | (columns[side - 2] >> top & mask) << last
            for column in columns[side - 1 : self.width]:
                bits = bits >> side | (column >> top & mask) << last
                place, count = self.add(bits, entries, place, count)
        return place, count

    @inline
    def add(self, bits: int, entries: np.ndarray, place: Any, count: Any) -> tuple[Any, Any]:
        """An empty pattern is written too, and then overwritten: a branch would cost more."""
        entries[count] = self.firsts[place] + bits
        return place + np.uint64(1), count + np.uint64(bits != 0)


@inline
def list_nonzero(row: np.ndarray, places: np.ndarray) -> int:
    """Write where those entries are. Returns how many."""
    count = np.uint64(0)
    for first in range(0, len(row), 64):
        found = nonzero_bits(row, first)
        while found:
            places[count] = first + lowest_bit(found)
            count, found = count + np.uint64(1), found & found - 1
    return np.int64(count)  # type: ignore[return-value]


def _setting_of(cells: np.ndarray, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """What a place must have in common with another to share its table."""
    planes, rows, columns = np.unravel_index(cells.ravel(), shape)
    left, right, floor = 0 in columns, shape[2] - 1 in columns, shape[1] - 1 in rows
    if cells.ndim == 2:
        return planes[0], "window", left, right, floor
    if np.ptp(rows):
        return planes[0], "column", rows[0], left or right
    return planes[0], "row", columns[0] if len(columns) > 1 else (rows[0], columns[0])


def _firsts(sizes: Any) -> np.ndarray:
    return (np.cumsum(sizes) - sizes).astype(np.int32)
