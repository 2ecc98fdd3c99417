"""Vectors of floats that compiled code keeps in registers, and adds and multiplies as one.

In Python a vector is a NumPy array. The arrays that vectors are loaded from and stored in are
flat, contiguous and float32, and no index is checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, intp, types, void
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiled import inline
from .primitives import lowers

Vector = Any
VECTOR = 32  # floats

_FLOATS = ir.VectorType(ir.FloatType(), VECTOR)
_FUSED = ["contract"]  # a product and a sum may become one instruction
_ARITHMETIC = {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_CACHE_LINE = 64


def whole_vectors(length: int) -> int:
    """The least multiple of `VECTOR` that holds so many floats."""
    return -(-length // VECTOR) * VECTOR


def aligned_zeros(*shape: int) -> np.ndarray:
    """Floats that begin a cache line, so that no load straddles two."""
    size = int(np.prod(shape))
    room = np.zeros(size + _CACHE_LINE // 4, np.float32)
    return room[-room.ctypes.data % _CACHE_LINE // 4 :][:size].reshape(shape)


def load(array: np.ndarray, first: int) -> Vector:
    return array[first : first + VECTOR].copy()


def store(array: np.ndarray, first: int, vector: Vector) -> None:
    array[first : first + VECTOR] = vector


def repeated(number: float) -> Vector:
    return np.full(VECTOR, number, np.float32)


def maximum(first: Vector, second: Vector) -> Vector:
    """Where either is NaN, the first."""
    return np.where(second > first, second, first)


def where_equal(first: Vector, second: Vector, then: Vector, otherwise: Vector) -> Vector:
    return np.where(first == second, then, otherwise)


def total(vector: Vector) -> float:
    return vector.sum()


def greatest(vector: Vector) -> float:
    return vector.max()


@inline
def sum_and_greatest(array: np.ndarray) -> tuple[float, float, int]:
    """Of whole vectors, with no negative number: the sum, the maximum, and its first place."""
    sums = maxima = repeated(0)
    for first in range(0, len(array), VECTOR):
        sums, maxima = sums + load(array, first), maximum(maxima, load(array, first))
    most, place = greatest(maxima), len(array) - 1
    for other in range(len(array)):
        place = min(place, other if array[other] == most else len(array))
    return total(sums), most, place


_vector = type("VectorType", (types.Type,), {})("vector")
register_model(type(_vector))(partial(models.PrimitiveModel, be_type=_FLOATS))


def _is_flat(array: Any) -> bool:
    return (array.dtype, array.ndim, array.layout) == (float32, 1, "C")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(builder.gep(array.data, [args[1]]), _FLOATS.as_pointer())


@lowers(load, lambda array, first: _vector(array, intp) if _is_flat(array) else None)
def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


@lowers(store, lambda array, first, vector: void(array, intp, vector) if _is_flat(array) else None)
def _lower_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


def broadcast(builder: Any, number: Any, lanes: int) -> Any:
    """Machine code that repeats a number."""
    zeros, firsts = (ir.VectorType(kind, lanes)(None) for kind in (number.type, cgutils.int32_t))
    vector = builder.insert_element(zeros, number, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, firsts)


@lowers(repeated, lambda number: _vector(float32))
def _lower_repeated(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return broadcast(builder, args[0], VECTOR)


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", second, first), second, first)


@lowers(maximum, lambda first, second: _vector)
def _lower_maximum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _maximum(builder, *args)


@lowers(where_equal, lambda first, second, then, otherwise: _vector)
def _lower_where_equal(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", *args[:2]), *args[2:])


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        places = ir.VectorType(cgutils.int32_t, half)
        parts = (places(list(range(first, first + half))) for first in (0, half))
        vector = combine(*(builder.shuffle_vector(vector, vector, part) for part in parts))
    return builder.extract_element(vector, cgutils.int32_t(0))


@lowers(total, lambda vector: float32)
def _lower_total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _fold(builder, args[0], builder.fadd)


@lowers(greatest, lambda vector: float32)
def _lower_greatest(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _fold(builder, args[0], partial(_maximum, builder))


def _type_arithmetic(first: Any, second: Any) -> Any:
    return _vector if first == second == _vector else None


def _lower_arithmetic(name: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return getattr(builder, name)(*args, flags=_FUSED)


for _operator, _name in _ARITHMETIC.items():
    type_callable(_operator)(lambda context: _type_arithmetic)
    lower_builtin(_operator, type(_vector), type(_vector))(partial(_lower_arithmetic, _name))
