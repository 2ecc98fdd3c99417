"""Machine operations that Numba lacks. Each is plain Python too, which says what it means."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, intp, types, void
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array

from .compiled import inline

LOW_BITS = 0x0101010101010101  # the lowest of each byte in a word
# For each byte, the word whose bytes are its bits.
BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view("<i8")
_MIXERS = (0x3C79AC492BA7B653, 0x1C69B3F74AC4AE35)
_CACHE_LINE, _PREFETCHED_BYTES = 64, 320


def count_bits(bits: int) -> int:
    """How many bits of a non-negative number are set."""
    return int(bits).bit_count()


def bit_length(bits: int) -> int:
    """One more than the place of the highest set bit of a non-negative number; 0 for 0."""
    return int(bits).bit_length()


@inline
def lowest_bit(bits: int) -> int:
    """The place of the lowest set bit. `bits &= bits - 1` then drops it."""
    return bit_length(bits & -bits) - 1


def load_word(array: np.ndarray, first: int) -> int:
    """Eight bytes of a contiguous array as one number, the byte at `first` lowest."""
    return int(array.reshape(-1)[first : first + 8].view("<i8")[0])


def store_word(array: np.ndarray, first: int, word: int) -> None:
    """Undo `load_word`."""
    array.reshape(-1)[first : first + 8].view("<i8")[0] = word


def record_dtype(fields: Mapping[str, Any]) -> np.dtype[Any]:
    """Aligned records whose fields are attributes, in Python as in compiled code."""
    layout = [(name, np.dtype(kind)) for name, kind in fields.items()]
    return np.dtype((np.record, np.dtype(layout, align=True)))


def copy_record(target: Any, source: Any) -> None:
    """Overwrite one record with another. Numba's own assignment copies byte by byte."""
    for name in source.dtype.names:
        target[name] = source[name]


def load_field(record: Any, offset: int) -> int:
    """The int64 field that begins at this byte of a record."""
    return int(np.frombuffer(record.tobytes(), np.int64, 1, offset)[0])


def fingerprint(record: Any) -> int:
    """A hash of a record that has an int64 field. Compiled code gives another than Python."""
    return hash(record.tobytes())


def clear(array: np.ndarray) -> None:
    """Zero a contiguous array of any shape, in one go."""
    array[...] = 0


def prefetch(record: Any) -> None:
    """Ask for the start of a record to be brought into the cache. It changes nothing."""


def stack_array(length: int, dtype: Any) -> np.ndarray:
    """An uninitialised array of a constant length, which lives until its function returns."""
    return np.empty(length, dtype)


def stack_record(like: Any) -> Any:
    """An uninitialised record of the same type, which lives until its function returns."""
    return np.zeros(1, like.dtype)[0]


def lowers(function: Callable[..., Any], typer: Callable[..., Any]) -> Callable[[Any], Any]:
    """Register `function`'s machine code. `typer` gives its signature, or None for wrong types."""
    type_callable(function)(lambda context: typer)
    return lower_builtin(function, types.VarArg(types.Any))


def _type_bit_count(bits: Any) -> Any:
    return int64(int64) if isinstance(bits, types.Integer) else None


@lowers(count_bits, _type_bit_count)
def _lower_count_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(args[0])


@lowers(bit_length, _type_bit_count)
def _lower_bit_length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))


def _is_bytes(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.int8, types.uint8)


def _word_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, first = context.make_array(signature.args[0])(context, builder, args[0]), args[1]
    if context.enable_boundscheck:
        for byte in (first, builder.add(first, first.type(7))):
            cgutils.do_boundscheck(context, builder, byte, array.nitems)
    word = context.get_value_type(int64)
    return builder.bitcast(builder.gep(array.data, [first]), word.as_pointer())


@lowers(load_word, lambda array, first: int64(array, intp) if _is_bytes(array) else None)
def _lower_load_word(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_word_pointer(context, builder, signature, args), align=1)


@lowers(store_word, lambda out, first, word: void(out, intp, int64) if _is_bytes(out) else None)
def _lower_store_word(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _word_pointer(context, builder, signature, args), align=1)
    return context.get_dummy_value()


@lowers(copy_record, lambda target, source: void if target == source else None)
def _lower_copy_record(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    size = context.get_constant(intp, signature.args[0].size)
    cgutils.raw_memcpy(builder, args[0], args[1], size, 1)
    return context.get_dummy_value()


@lowers(load_field, lambda record, offset: int64(record, intp))
def _lower_load_field(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    word = context.get_value_type(int64)
    return builder.load(cgutils.pointer_add(builder, *args, word.as_pointer()))


@lowers(fingerprint, lambda record: int64(record))
def _lower_fingerprint(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    word = context.get_value_type(int64)
    total, words = cgutils.alloca_once_value(builder, word(0)), word.as_pointer()
    with cgutils.for_range(builder, word(signature.args[0].size // 8)) as loop:
        own = builder.load(builder.gep(builder.bitcast(args[0], words), [loop.index]))
        # Each word is mixed with its place apart from the others, so that the loop vectorises.
        mixed = builder.add(own, builder.mul(loop.index, word(_MIXERS[0])))
        for mixer in _MIXERS:
            mixed = builder.mul(builder.xor(mixed, builder.lshr(mixed, word(31))), word(mixer))
        builder.store(builder.add(builder.load(total), mixed), total)
    return builder.load(total)


@lowers(clear, lambda array: void if array.layout == "C" else None)
def _lower_clear(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
    return context.get_dummy_value()


@lowers(prefetch, lambda record: void)
def _lower_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    word, start = cgutils.int32_t, builder.bitcast(args[0], cgutils.voidptr_t)
    shape = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [start.type], shape)
    read, keep_close, is_data = word(0), word(3), word(1)
    for byte in range(0, min(signature.args[0].size, _PREFETCHED_BYTES), _CACHE_LINE):
        builder.call(hint, [builder.gep(start, [word(byte)]), read, keep_close, is_data])
    return context.get_dummy_value()


def _type_stack_array(length: Any, dtype: Any) -> Any:
    is_constant = isinstance(length, types.IntegerLiteral)
    return types.Array(dtype.instance_type, 1, "C")(length, dtype) if is_constant else None


@lowers(stack_array, _type_stack_array)
def _lower_stack_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    length, kind = signature.args[0].literal_value, signature.return_type
    item = context.get_data_type(kind.dtype)
    size = context.get_constant(intp, context.get_abi_sizeof(item))
    array = context.make_array(kind)(context, builder)
    data = cgutils.alloca_once(builder, item, size=length)
    shape = [context.get_constant(intp, length)]
    populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@lowers(stack_record, lambda like: like(like))
def _lower_stack_record(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    words = -(-signature.return_type.size // 8)
    room = cgutils.alloca_once(builder, context.get_value_type(int64), size=words)
    return builder.bitcast(room, args[0].type)
