"""Vector operations for small networks. Numba would leave such short loops scalar, or keep their
sums in memory. Each is plain Python too, which says what it means.

`add_rows` serves any dense layer. The others serve a network inside a search: they take vectors of
`FEATURES` numbers, and give the same bits as their Python forms, on any machine. Its *features* are
the sum of four rows of a table, with negatives made zero. The table is int16, `[256, FEATURES]`,
and `rows` holds the four row numbers, a byte each.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, void
from numba.core import cgutils

from .compiled import inline
from .primitives import lowers

LANES = 16  # the length of a row of `add_rows` is a multiple of this, or 1
FEATURES = 32
_SUMS = 64  # floats that are added up at once, in registers

_NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), FEATURES) for bits in (16, 32))
_FLOATS = ir.VectorType(ir.FloatType(), FEATURES)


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


def _broadcast(builder: Any, number: Any, lanes: int) -> Any:
    zeros, firsts = (ir.VectorType(kind, lanes)(None) for kind in (number.type, cgutils.int32_t))
    vector = builder.insert_element(zeros, number, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, firsts)


def _type_block(out: Any, table: Any, rows: Any, factors: Any, first: Any, lanes: Any) -> Any:
    is_flat = all(array.layout == "C" for array in (out, table, rows, factors))
    if is_flat and isinstance(lanes, types.IntegerLiteral):
        return void(out, table, rows, factors, types.intp, lanes)
    return None


@lowers(_add_block, _type_block)
def _lower_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out, table, rows, factors = _arrays(context, builder, signature, args, 4)
    first, lanes = args[4], signature.args[5].literal_value
    vector, number = ir.VectorType(ir.FloatType(), lanes), first.type

    def block_at(array: Any, start: Any) -> Any:
        return _as_vectors(builder, builder.gep(array.data, [start]), lanes)

    def add(total: Any, place: Any) -> None:
        row, factor = (builder.load(builder.gep(each.data, [place])) for each in (rows, factors))
        block = builder.load(
            block_at(table, builder.add(builder.mul(builder.zext(row, number), out.nitems), first)),
            align=4,
        )
        term = builder.fmul(_broadcast(builder, factor, lanes), block, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)

    # A narrow block takes turns among several sums, or each addition would wait for the last.
    totals = [cgutils.alloca_once(builder, vector, zfill=True) for _ in range(_SUMS // lanes)]
    turns = number(len(totals))
    rounds = builder.udiv(rows.nitems, turns)
    with cgutils.for_range(builder, rounds) as loop:
        for turn, total in enumerate(totals):
            add(total, builder.add(builder.mul(loop.index, turns), number(turn)))
    with cgutils.for_range(builder, rows.nitems, builder.mul(rounds, turns)) as loop:
        add(totals[0], loop.index)
    result = builder.load(block_at(out, first), align=4)
    for total in totals:
        result = builder.fadd(result, builder.load(total))
    builder.store(result, block_at(out, first), align=4)
    return context.get_dummy_value()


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
        builder.fmul(row, _broadcast(builder, builder.extract_element(factors, place), FEATURES))
        for row, place in zip(rows, places, strict=False)
    ]
    total = builder.fadd(_pairwise(builder.fadd, terms), bias)
    limits = (_broadcast(builder, each, FEATURES) for each in args[3:])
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
