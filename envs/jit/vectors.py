"""Vector operations for small networks. Numba would leave such short loops scalar, or keep their
sums in memory. Each is plain Python too, which says what it means.

Those up to `features` serve any layer. The others serve a network inside a search: they take
vectors of `FEATURES` numbers, and give the same bits as their Python forms, on any machine. Its
*features* are the sum of four rows of a table, with negatives made zero. The table is int16,
`[256, FEATURES]`, and `rows` holds the four row numbers, a byte each.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64, void
from numba.core import cgutils

from .compiled import inline
from .lanes import broadcast
from .primitives import lowers

LANES = 16  # the length of a row of `add_rows` is a multiple of this, or 1
FEATURES = 32
_SUMS = 64  # floats that are added up at once, in registers

_NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), FEATURES) for bits in (16, 32))
_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, FEATURES)


def padded(width: int) -> int:
    """The least length that `add_rows` takes, and that holds so many numbers."""
    return 1 if width == 1 else -(-width // LANES) * LANES


@inline
def add_rows(out: np.ndarray, table: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> None:
    """out += sum_i factors[i] * table[rows[i]], for a flat float32 table of rows like `out`.

    `rows` is int32. Nothing is checked.
    """
    if len(out) == 1:
        total = out[0]
        for place in range(len(rows)):
            total += factors[place] * table[np.uint64(rows[place])]
        out[0] = total
        return
    first = 0
    while first + 64 <= len(out):
        _add_block(out, table, rows, factors, first, 64)
        first += 64
    if first + 32 <= len(out):
        _add_block(out, table, rows, factors, first, 32)
        first += 32
    if first < len(out):
        _add_block(out, table, rows, factors, first, LANES)


@inline
def scatter_row(row: np.ndarray, table: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> None:
    """table[rows[i]] += factors[i] * row for each i: the transpose of `add_rows`."""
    if len(row) == 1:
        for place in range(len(rows)):
            table[np.uint64(rows[place])] += factors[place] * row[0]
        return
    first = 0
    while first + 64 <= len(row):
        _scatter_block(row, table, rows, factors, first, 64)
        first += 64
    while first < len(row):
        _scatter_block(row, table, rows, factors, first, LANES)
        first += LANES


def _add_block(
    out: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    factors: np.ndarray,
    first: int,
    lanes: int,
) -> None:
    block = table[rows[:, None] * len(out) + first + np.arange(lanes)]
    out[first : first + lanes] += factors[: len(rows)] @ block


def _scatter_block(
    row: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    factors: np.ndarray,
    first: int,
    lanes: int,
) -> None:
    terms = np.outer(factors[: len(rows)], row[first : first + lanes])
    np.add.at(table, rows[:, None] * len(row) + first + np.arange(lanes), terms)


@inline
def nonzero_bits(row: np.ndarray, first: int) -> int:
    """A bit for each of the 64 entries from `first` on: set if it is there, and is not zero."""
    if len(row) < 64:
        found = 0
        for place in range(first, len(row)):
            found |= int(row[place] != 0) << place - first
        return found
    back = max(0, first + 64 - len(row))
    return np.int64(np.uint64(_nonzero_among_64(row, first - back)) >> np.uint64(back))  # type: ignore[return-value]


def _nonzero_among_64(row: np.ndarray, first: int) -> Any:
    return np.packbits(row[first : first + 64] != 0, bitorder="little").view("<u8")[0]


def sum_and_squares(row: np.ndarray) -> tuple[Any, Any]:
    """The sum of some float32s, and that of their squares. Their number is a multiple of LANES."""
    return row.sum(), row @ row


def features(table: np.ndarray, rows: Any) -> np.ndarray:
    """Also for an array of `rows`. Only Python calls it."""
    summed = table[np.asarray(rows)[..., None] >> np.arange(0, 32, 8) & 255].sum(-2, np.int16)
    return np.maximum(summed, 0).astype(np.int32)


def swap_features(total: np.ndarray, table: np.ndarray, old: int, new: int) -> None:
    """Take one set of features out of an int32 total, and put another in."""
    total += features(table, new) - features(table, old)


def weigh_features(weights: np.ndarray, table: np.ndarray, rows: int) -> int:
    """Their dot product with int16 weights."""
    return int((features(table, rows) * weights).sum(dtype=np.int32))


def apply_layer(
    out: np.ndarray, layer: np.ndarray, inputs: np.ndarray, low: float, high: float
) -> None:
    """`layer` is float32: a row for each input, then the bias. The sums are clipped, and cast."""
    terms = layer[:-1] * inputs.astype(np.float32)[:, None]
    out[:] = (_pairwise(np.add, terms) + layer[-1]).clip(low, high)


def _pairwise(add: Callable[[Any, Any], Any], terms: Any) -> Any:
    """A sum in which few additions wait for one another."""
    half = len(terms) // 2
    return add(_pairwise(add, terms[:half]), _pairwise(add, terms[half:])) if half else terms[0]


def whole_dot(first: np.ndarray, second: np.ndarray) -> int:
    """Of two float32 vectors, with each product truncated to a whole number."""
    return int((first * second).astype(np.int32).sum(dtype=np.int32))


def _arrays(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    """The first so many arguments, which are arrays."""
    kinds = zip(signature.args[:count], args, strict=False)
    return [context.make_array(kind)(context, builder, array) for kind, array in kinds]


def _as_vectors(builder: Any, pointer: Any, lanes: int) -> Any:
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lanes).as_pointer())


def _pointers(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    """Those arrays, as pointers to vectors of `FEATURES` numbers."""
    arrays = _arrays(context, builder, signature, args, count)
    return [_as_vectors(builder, array.data, FEATURES) for array in arrays]


def _type_block(out: Any, table: Any, rows: Any, factors: Any, first: Any, lanes: Any) -> Any:
    is_flat = all(array.layout == "C" for array in (out, table, rows, factors))
    if is_flat and isinstance(lanes, types.IntegerLiteral):
        return void(out, table, rows, factors, types.intp, lanes)
    return None


class _Blocks:
    """The arguments of `_add_block` or `_scatter_block`, as its machine code reaches them."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._own, self._table, *self._lists = _arrays(context, builder, signature, args, 4)
        self._builder, self._first, self.lanes = builder, args[4], signature.args[5].literal_value
        self.count, self.own = self._lists[0].nitems, self._at(self._own, self._first)

    def of_table(self, place: Any) -> tuple[Any, Any]:
        """The address of that row's block, and its factor as a vector."""
        builder = self._builder
        row, factor = (builder.load(builder.gep(each.data, [place])) for each in self._lists)
        start = builder.mul(builder.zext(row, self._first.type), self._own.nitems)
        block = self._at(self._table, builder.add(start, self._first))
        return block, broadcast(builder, factor, self.lanes)

    def _at(self, array: Any, start: Any) -> Any:
        return _as_vectors(self._builder, self._builder.gep(array.data, [start]), self.lanes)


def _add_product(builder: Any, address: Any, first: Any, second: Any) -> None:
    term = builder.fmul(first, second, flags=["contract"])
    total = builder.fadd(builder.load(address, align=4), term, flags=["contract"])
    builder.store(total, address, align=4)


@lowers(_scatter_block, _type_block)
def _lower_scatter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    blocks = _Blocks(context, builder, signature, args)
    row = builder.load(blocks.own, align=4)
    with cgutils.for_range(builder, blocks.count) as loop:
        _add_product(builder, *blocks.of_table(loop.index), row)
    return context.get_dummy_value()


@lowers(_add_block, _type_block)
def _lower_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    blocks = _Blocks(context, builder, signature, args)
    lanes, number = blocks.lanes, blocks.count.type
    vector = ir.VectorType(_FLOAT, lanes)

    def add(total: Any, place: Any) -> None:
        block, factor = blocks.of_table(place)
        _add_product(builder, total, factor, builder.load(block, align=4))

    # A narrow block takes turns among several sums, or each addition would wait for the last.
    totals = [cgutils.alloca_once(builder, vector, zfill=True) for _ in range(_SUMS // lanes)]
    turns = number(len(totals))
    rounds = builder.udiv(blocks.count, turns)
    with cgutils.for_range(builder, rounds) as loop:
        for turn, total in enumerate(totals):
            add(total, builder.add(builder.mul(loop.index, turns), number(turn)))
    with cgutils.for_range(builder, blocks.count, builder.mul(rounds, turns)) as loop:
        add(totals[0], loop.index)
    result = builder.load(blocks.own, align=4)
    for total in totals:
        result = builder.fadd(result, builder.load(total))
    builder.store(result, blocks.own, align=4)
    return context.get_dummy_value()


@lowers(_nonzero_among_64, lambda row, first: uint64(row, int64) if row.layout == "C" else None)
def _lower_nonzero(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (row,) = _arrays(context, builder, signature, args, 1)
    block = builder.load(_as_vectors(builder, builder.gep(row.data, [args[1]]), 64), align=1)
    is_float = isinstance(signature.args[0].dtype, types.Float)
    compare = builder.fcmp_unordered if is_float else builder.icmp_signed
    return builder.bitcast(compare("!=", block, block.type(None)), ir.IntType(64))


@lowers(
    sum_and_squares, lambda row: types.UniTuple(types.float32, 2) if row.layout == "C" else None
)
def _lower_sum_and_squares(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (row,), vector = _arrays(context, builder, signature, args, 1), ir.VectorType(_FLOAT, LANES)
    totals = [cgutils.alloca_once(builder, vector, zfill=True) for _ in range(2)]
    with cgutils.for_range(builder, builder.udiv(row.nitems, row.nitems.type(LANES))) as loop:
        block = builder.load(
            builder.gep(_as_vectors(builder, row.data, LANES), [loop.index]), align=4
        )
        for total, factor in zip(totals, (vector(1.0), block), strict=True):
            _add_product(builder, total, block, factor)
    places = list(map(cgutils.int32_t, range(LANES)))
    lanes = (
        [builder.extract_element(each, at) for at in places] for each in map(builder.load, totals)
    )
    return context.make_tuple(
        builder, signature.return_type, [_pairwise(builder.fadd, each) for each in lanes]
    )


def _add_up(builder: Any, vector: Any) -> Any:
    shape = ir.FunctionType(cgutils.int32_t, [_WIDE])
    name = f"llvm.vector.reduce.add.v{FEATURES}i32"
    total = builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [vector])
    return builder.sext(total, ir.IntType(64))


def _features(builder: Any, table: Any, rows: Any) -> Any:
    total = zero = ir.Constant(_NARROW, None)
    for shift in range(0, 32, 8):
        row = builder.and_(builder.lshr(rows, rows.type(shift)), rows.type(255))
        total = builder.add(total, builder.load(builder.gep(table, [row]), align=2))
    return builder.select(builder.icmp_signed(">", total, zero), total, zero)


@lowers(swap_features, lambda total, table, old, new: void(total, table, int64, int64))
def _lower_swap(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    total, table = _pointers(context, builder, signature, args, 2)
    change = builder.sub(_features(builder, table, args[3]), _features(builder, table, args[2]))
    builder.store(builder.add(builder.load(total, align=4), builder.sext(change, _WIDE)), total, 4)
    return context.get_dummy_value()


@lowers(weigh_features, lambda weights, table, rows: int64(weights, table, int64))
def _lower_weigh(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    weights, table = _pointers(context, builder, signature, args, 2)
    factors = builder.load(weights, align=2), _features(builder, table, args[2])
    return _add_up(builder, builder.mul(*(builder.sext(factor, _WIDE) for factor in factors)))


def _type_layer(out: Any, layer: Any, inputs: Any, low: Any, high: Any) -> Any:
    return void(out, layer, inputs, types.float32, types.float32)


@lowers(apply_layer, _type_layer)
def _lower_layer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out, layer, inputs = _pointers(context, builder, signature, args, 3)
    factors = builder.load(inputs, align=4)
    factors = factors if factors.type == _FLOATS else builder.sitofp(factors, _FLOATS)
    places = list(map(cgutils.int32_t, range(FEATURES + 1)))
    *rows, bias = (builder.load(builder.gep(layer, [place]), align=4) for place in places)
    terms = [
        builder.fmul(row, broadcast(builder, builder.extract_element(factors, place), FEATURES))
        for row, place in zip(rows, places, strict=False)
    ]
    total = builder.fadd(_pairwise(builder.fadd, terms), bias)
    limits = (broadcast(builder, each, FEATURES) for each in args[3:])
    for beyond, limit in zip("<>", limits, strict=True):
        total = builder.select(builder.fcmp_ordered(beyond, total, limit), limit, total)
    is_whole = isinstance(signature.args[0].dtype, types.Integer)
    builder.store(builder.fptosi(total, _NARROW) if is_whole else total, out, 2)
    return context.get_dummy_value()


@lowers(whole_dot, lambda first, second: int64(first, second))
def _lower_whole_dot(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    factors = (
        builder.load(each, align=4) for each in _pointers(context, builder, signature, args, 2)
    )
    return _add_up(builder, builder.fptosi(builder.fmul(*factors), _WIDE))
