"""The one vector operation that small networks need. Numba would keep its sums in memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, void
from numba.core import cgutils

from .compiled import inline
from .primitives import lowers

LANES = 16  # a row's length is a multiple of this, or 1
_SUMS = 64  # floats that are added up at once, in registers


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


def _type_block(out: Any, table: Any, rows: Any, factors: Any, first: Any, lanes: Any) -> Any:
    is_flat = all(array.layout == "C" for array in (out, table, rows, factors))
    if is_flat and isinstance(lanes, types.IntegerLiteral):
        return void(out, table, rows, factors, types.intp, lanes)
    return None


@lowers(_add_block, _type_block)
def _lower_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    arrays = zip(signature.args[:4], args, strict=False)
    out, table, rows, factors = (
        context.make_array(kind)(context, builder, a) for kind, a in arrays
    )
    first, lanes = args[4], signature.args[5].literal_value
    vector, number = ir.VectorType(ir.FloatType(), lanes), first.type
    everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None)

    def block_at(array: Any, start: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())

    def add(total: Any, place: Any) -> None:
        row, factor = (builder.load(builder.gep(each.data, [place])) for each in (rows, factors))
        block = builder.load(
            block_at(table, builder.add(builder.mul(builder.zext(row, number), out.nitems), first)),
            align=4,
        )
        single = builder.insert_element(ir.Constant(vector, None), factor, cgutils.int32_t(0))
        term = builder.fmul(
            builder.shuffle_vector(single, single, everywhere), block, flags=["contract"]
        )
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
