"""A small MLP, with or without summed embeddings, run by a kernel from torch's own weights.

The weights are read anew at every call, so nothing can go stale. A row's outputs do not depend on
the batch that it is in.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from ...envs.jit.compiled import Hooks, compiled, inline, kernel
from ...envs.jit.primitives import lowest_bit
from ...envs.jit.vectors import LANES, add_rows
from .architecture import Layers
from .layers import EmbeddingLinear, StandardisingLinear

MAX_WEIGHTS = 40_000  # beside the embeddings; with more, torch's matrix products are quicker
MAX_WEIGHTS_IN_SEARCH = 100_000  # where torch would be called for every simulation

_SPARSE_FROM = 64  # inputs and units, from which it pays to skip a layer's zero inputs
_NOTHING = np.zeros(0, np.float32)
_PACKED = ("weight", "bias", "shift", "scale")


@compiled
class Mlp(Hooks):
    """The weights as kernels read them, with working memory for one thread."""

    packed: np.ndarray  # for each layer, a row of biases and then a row for each input
    table: np.ndarray  # the embeddings
    starts: np.ndarray  # of the layers in `packed`
    widths: np.ndarray  # of the plain inputs, and then of each layer, padded
    sizes: np.ndarray  # of the categories
    firsts: np.ndarray  # their first rows in `table`
    counting: np.ndarray  # 0, 1, 2...
    work: np.ndarray  # [2, longest] a layer's inputs, and its sums
    entries: np.ndarray

    @inline
    def forward(self, row: np.ndarray, out: np.ndarray) -> None:
        categories, entries, zero = len(self.sizes), self.entries, np.float32(0)
        numbers, factors = row[categories:], self.work[0]
        for place in range(len(numbers)):
            factors[place] = numbers[place]
        for layer in range(len(self.starts) - 1):
            weights, count = self.packed[self.starts[layer] :], self.widths[layer]
            sums, rows = self.work[1][: self.widths[layer + 1]], self.counting
            for unit in range(len(sums)):
                sums[unit] = weights[unit]
            if min(count, len(sums)) >= _SPARSE_FROM:
                count, rows = _drop_zeros(factors[:count], entries), entries
            add_rows(sums, weights[len(sums) :], rows[:count], factors)
            if layer == 0 and categories:
                for place in range(categories):
                    is_known = (row[place] > 0) & (row[place] < self.sizes[place])
                    category = np.int32(row[place] if is_known else zero)
                    entries[place], factors[place] = self.firsts[place] + category, 1
                add_rows(sums, self.table, entries[:categories], factors)
            for unit in range(len(sums)):
                factors[unit] = zero if sums[unit] < zero else sums[unit]
        for unit in range(len(out)):
            out[unit] = self.work[1, unit]


class CompiledMlp:
    """It holds views of the weights, which stay true for as long as `identity` does."""

    def __init__(self, layers: Layers, tensors: list[dict[str, np.ndarray]]) -> None:
        sizes = np.array(layers.categories, np.int32)
        self.inputs, self._outputs = len(sizes) + layers.numbers, layers.widths[-1]
        self._is_one_sum = layers.widths == (1,) and not layers.categories
        widths = np.array([layers.numbers, *map(_padded, layers.widths)])
        starts = np.cumsum([0, *((widths[:-1] + 1) * widths[1:])])
        arrays = [[each.get(name, _NOTHING) for name in _PACKED] for each in tensors]
        self._layers = list(zip(arrays, starts.tolist(), widths[1:].tolist(), strict=False))
        self._size, self._longest = int(starts[-1]), int(max(*widths, len(sizes)))
        categories = sizes.astype(np.float32), sizes.cumsum(dtype=np.int32) - sizes
        table, counting = (
            tensors[0].get("table", _NOTHING),
            np.arange(self._longest, dtype=np.int32),
        )
        self._plan = table.ravel(), starts, widths, *categories, counting

    def __call__(self, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """`[N, inputs] -> [N, outputs]`, with zeros where `wanted`, an int8 array `[N]`, is 0."""
        if rows.shape != (len(wanted), self.inputs):
            raise ValueError(f"rows of shape {rows.shape} do not fit this network")
        out, mlp = np.zeros((len(rows), self._outputs), np.float32), self.as_it_is_now()
        rows = np.ascontiguousarray(rows, np.float32)
        if self._is_one_sum:
            _run_one_sum(mlp.packed, rows, wanted, out)
        else:
            _run(mlp, rows, wanted, out)
        return out

    def as_it_is_now(self) -> Mlp:
        packed = np.zeros(self._size, np.float32)
        for (weight, bias, shift, scale), start, width in self._layers:
            _pack(weight, bias, shift, scale, width, packed[start:])
        work = np.empty((2, self._longest), np.float32), np.empty(self._longest, np.int32)
        return Mlp(packed, *self._plan, *work)


def identity(module: nn.Module) -> list[int]:
    """Differs once a user has moved the weights, swapped a layer, or hooked into one."""
    found: list[int] = []
    for layer in (module, *module._modules.values()):
        own: Any = vars(layer)
        found += id(layer), len(own["_forward_hooks"]) + len(own["_forward_pre_hooks"])
        for each in (*own["_parameters"].values(), *own["_buffers"].values()):
            found.append(0 if each is None else each.data_ptr())
    return found


def compile_mlp(module: nn.Module, layers: Layers, most: int) -> CompiledMlp | None:
    """`None` if it has over `most` weights, or a user has made it other than `layers` says."""
    has_ragged_table = layers.categories and _padded(layers.widths[0]) != layers.widths[0]
    if layers.weights > most or has_ragged_table or type(module) is not nn.Sequential:
        return None
    first = EmbeddingLinear if layers.categories else StandardisingLinear
    if list(map(type, module)) != [first, *[nn.ReLU, nn.Linear] * (len(layers.widths) - 1)]:
        return None
    if any(each._forward_hooks or each._forward_pre_hooks for each in module.modules()):
        return None
    states = [layer.state_dict() for layer in list(module)[::2]]
    if [{k: v.shape for k, v in state.items()} for state in states] != layers.shapes():
        return None
    tensors = module.state_dict().values()
    if not all(v.is_cpu and v.dtype == torch.float32 and v.is_contiguous() for v in tensors):
        return None
    return CompiledMlp(layers, [{k: v.numpy() for k, v in state.items()} for state in states])


def _padded(width: int) -> int:
    return 1 if width == 1 else -(-width // LANES) * LANES


@kernel
def _pack(
    weight: np.ndarray,
    bias: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    width: int,
    packed: np.ndarray,
) -> None:
    """Any scaling is folded in."""
    for unit in range(len(bias)):
        packed[unit] = bias[unit]
        for place in range(weight.shape[1]):
            factor = weight[unit, place]
            if len(scale):
                factor /= scale[place]
                packed[unit] -= factor * shift[place]
            packed[(1 + place) * width + unit] = factor


@kernel
def _run_one_sum(packed: np.ndarray, rows: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """A linear scorer, whose arithmetic takes far less than `_run`'s way through the layers."""
    for row in range(len(rows)):
        total = packed[0]
        for place in range(rows.shape[1]):
            total += packed[1 + place] * rows[row, place]
        out[row, 0] = total if wanted[row] else 0


@kernel
def _run(mlp: Mlp, rows: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        if wanted[row]:
            mlp.forward(rows[row], out[row])


@inline
def _drop_zeros(factors: np.ndarray, entries: np.ndarray) -> int:
    """Move the other factors to the front, and list where they were. Returns how many."""
    count = np.uint64(0)
    for first in range(0, len(factors), 64):
        block, found = factors[first : first + 64], 0
        for place in range(len(block)):
            found |= int(block[place] != 0) << place
        while found:
            offset = np.uint64(lowest_bit(found))
            entries[count], factors[count] = np.uint64(first) + offset, block[offset]
            count, found = count + np.uint64(1), found & found - 1
    return np.int64(count)  # type: ignore[return-value]
