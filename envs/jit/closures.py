"""What lets one thread run another's compiled call: its addresses, and a shared counter."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

FAILED = -1

_WORD = types.int64


def _bound_type(context: Any) -> Any:
    return context.call_conv.get_function_type(_WORD, [_WORD] * 3)


@intrinsic
def bind(typing: Any, function: Any, args: Any) -> Any:
    """Two addresses for `call_bound`, which are valid until the function that asked returns."""
    call = function.get_call_type(typing, (*args, _WORD, _WORD), {})

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once_value(builder, values[1])
        module = builder.module
        code = ir.Function(module, _bound_type(context), module.get_unique_name("bound"))
        code.linkage = "internal"
        inside = ir.IRBuilder(code.append_basic_block())
        address, first, end = context.call_conv.get_arguments(code)
        held = cgutils.unpack_tuple(inside, inside.load(inside.inttoptr(address, data.type)))
        result = context.get_function(function, call)(inside, [*held, first, end])
        context.call_conv.return_value(inside, result)
        addresses = [builder.ptrtoint(pointer, address.type) for pointer in (code, data)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(_WORD, 2)(function, args), lower


@intrinsic
def call_bound(typing: Any, code: Any, data: Any, first: Any, end: Any) -> Any:
    """The count that `function(*args, first, end)` returns, or `FAILED` if it raises."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = builder.inttoptr(values[0], _bound_type(context).as_pointer())
        status, result = context.call_conv.call_function(
            builder, target, _WORD, [_WORD] * 3, values[1:]
        )
        return builder.select(status.is_error, result.type(FAILED), result)

    return _WORD(_WORD, _WORD, _WORD, _WORD), lower


@intrinsic
def add_atomically(typing: Any, words: Any, index: Any, amount: Any) -> Any:
    """`words[index] += amount` as one step; returns what it was before."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(words)(context, builder, values[0])
        return builder.atomic_rmw("add", builder.gep(array.data, [values[1]]), values[2], "seq_cst")

    return _WORD(words, _WORD, _WORD), lower
