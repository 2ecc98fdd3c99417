"""Operations on vectors of 32 numbers, for a network inside a search. Numba leaves such short
loops scalar. Each gives the same bits as its plain Python form, on any machine.

*Features* are the sum of four rows of a table, with negatives made zero. The table is int16,
`[256, LANES]`, and `rows` holds the four row numbers, a byte each.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, void
from numba.core import cgutils

from .primitives import lowers

LANES = 32

_NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), LANES) for bits in (16, 32))
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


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
    """Of two float32 vectors, with each product cut to a whole number."""
    return int((first * second).astype(np.int32).sum(dtype=np.int32))


def _pointers(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    """The first so many arguments, which are arrays, as pointers to whole vectors."""
    kinds = zip(signature.args[:count], args, strict=False)
    starts = [context.make_array(kind)(context, builder, array).data for kind, array in kinds]
    elements = (context.get_data_type(kind.dtype) for kind in signature.args[:count])
    vectors = (ir.VectorType(element, LANES).as_pointer() for element in elements)
    return list(map(builder.bitcast, starts, vectors))


def _spread(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.Constant(_FLOATS, None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(_WIDE, None))


def _add_up(builder: Any, vector: Any) -> Any:
    shape, name = ir.FunctionType(cgutils.int32_t, [_WIDE]), f"llvm.vector.reduce.add.v{LANES}i32"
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
    places = list(map(cgutils.int32_t, range(LANES + 1)))
    *rows, bias = (builder.load(builder.gep(layer, [place]), align=4) for place in places)
    terms = [
        builder.fmul(row, _spread(builder, builder.extract_element(factors, place)))
        for row, place in zip(rows, places, strict=False)
    ]
    total = builder.fadd(_pairwise(builder.fadd, terms), bias)
    for beyond, limit in zip("<>", (_spread(builder, each) for each in args[3:]), strict=True):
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
