"""A small MLP, with any first layer, run by a kernel from torch's own weights.

The weights are read anew at every call, so nothing can go stale. A row's outputs do not depend on
the batch that it is in.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from ...envs.jit.compiled import Hooks, compiled, inline, kernel
from ...envs.jit.vectors import add_rows, padded, sum_and_squares
from .architecture import Layers
from .encoders import Encoder, list_nonzero
from .layers import EmbeddingLinear, StandardisingLinear
from .sparse import SPARSE_LAYERS, as_integers

MAX_WEIGHTS = 40_000  # beside the table; with more, torch's matrix products are quicker
MAX_WEIGHTS_IN_SEARCH = 100_000  # where torch would be called for every simulation

_SPARSE_FROM = 64  # inputs and units, from which it pays to skip a layer's zero inputs
_NOTHING, _NO_ORDERS = np.zeros(0, np.float32), np.zeros((0, 0), np.int64)
_NORM_EPSILON = np.float32(1e-5)  # torch's


@compiled
class Mlp(Hooks):
    """The weights as kernels read them, with working memory for one thread."""

    encoder: Encoder
    table: np.ndarray
    gain: Any  # of the table's rows
    norm: np.ndarray  # [2, units] a layer norm's weights and biases; with no units, there is none
    is_tanh: bool  # or else its units are ReLUs
    packed: np.ndarray  # for each layer, a row of biases and then a row for each plain input
    starts: np.ndarray  # of the layers in `packed`
    widths: np.ndarray  # of the plain inputs, and then of each layer, padded
    orders: np.ndarray  # of the outputs, by a row's first entry; or no rows
    counting: np.ndarray  # 0, 1, 2...
    work: np.ndarray  # [2, longest] a layer's inputs, and its sums
    entries: np.ndarray
    features: np.ndarray  # gets the last hidden layer, if it has room

    def score(self, rows: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
        """`[N, inputs] -> [N, outputs]`, for the `wanted` rows."""
        if len(self.packed) == rows.shape[1] + 1 and len(self.widths) == 2 and not len(self.table):
            _one_sum(self.packed, rows, wanted, out)
            return
        for row in range(len(rows)):
            if wanted[row]:
                self.forward(rows[row], out[row])

    @inline
    def forward(self, row: np.ndarray, out: np.ndarray) -> None:
        entries, factors = self.entries, self.work[0]
        numbers = row[len(row) - self.widths[0] :]
        for place in range(len(numbers)):
            factors[place] = numbers[place]
        for layer in range(len(self.starts) - 1):
            weights, count = self.packed[self.starts[layer] :], self.widths[layer]
            if layer and layer == len(self.starts) - 2:
                for unit in range(len(self.features)):
                    self.features[unit] = factors[unit]
            sums, rows = self.work[1][: self.widths[layer + 1]], self.counting
            for unit in range(len(sums)):
                sums[unit] = weights[unit]
            if min(count, len(sums)) >= _SPARSE_FROM:
                count, rows = _drop_zeros(factors[:count], entries), entries
            add_rows(sums, weights[len(sums) :], rows[:count], factors)
            if layer == 0:
                count = self.encoder.encode(row, entries, factors)
                for place in range(count):
                    factors[place] *= self.gain
                add_rows(sums, self.table, entries[:count], factors)
                if self.norm.shape[1]:
                    _normalize(sums, self.norm)
            _activate(sums, factors, self.is_tanh)
        turning = min(max(int(row[0]), 0), len(self.orders) - 1) if len(self.orders) else 0
        for unit in range(len(out)):
            out[unit] = self.work[1, self.orders[turning, unit] if len(self.orders) else unit]


class CompiledMlp:
    """It holds views of the weights, which stay true for as long as `identity` does."""

    def __init__(self, layers: Layers, tensors: list[dict[str, np.ndarray]], orders: Any) -> None:
        self.layers, self._orders = layers, np.array(orders, np.int64) if orders else _NO_ORDERS
        self._norm = tensors.pop(1) if layers.layer_norm else {}
        self._tensors = tensors
        self._widths = np.array([layers.numbers, *map(padded, layers.widths)])
        self._starts = np.cumsum([0, *((self._widths[:-1] + 1) * self._widths[1:])])
        self._counting = np.arange(
            max(*self._widths, layers.encoder.most_entries()), dtype=np.int32
        )

    def reads(self, dtype: np.dtype[Any]) -> bool:
        """A sparse layer leaves to torch whatever is not whole numbers."""
        if not self.layers.is_sparse:
            return True
        return dtype.name in SPARSE_LAYERS[type(self.layers.encoder)].kernel_types

    def __call__(self, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """`[N, inputs] -> [N, outputs]`, with zeros where `wanted`, an int8 array `[N]`, is 0."""
        if rows.shape != (len(wanted), self.layers.inputs):
            raise ValueError(f"rows of shape {rows.shape} do not fit this network")
        out = np.zeros((len(rows), self.layers.widths[-1]), np.float32)
        rows = np.ascontiguousarray(rows, None if self.layers.is_sparse else np.float32)
        _run(self.as_it_is_now(), as_integers(rows), wanted, out)
        return out

    def as_it_is_now(self, features: np.ndarray = _NOTHING) -> Mlp:
        packed, first = np.zeros(self._starts[-1], np.float32), self._tensors[0]
        for own, start, width in zip(self._tensors, self._starts, self._widths[1:], strict=False):
            weight = own.get("weight", _NOTHING.reshape(len(own["bias"]), 0))
            scaling = own.get("shift", _NOTHING), own.get("scale", _NOTHING)
            _pack(weight, own["bias"], *scaling, width, packed[start:])
        table = first.get("table", _NOTHING).ravel(), np.float32(first.get("gain", 1))
        norm = np.array([self._norm.get(name, _NOTHING) for name in ("weight", "bias")])
        plan, longest = (self._starts, self._widths, self._orders), len(self._counting)
        work = self._counting, np.empty((2, longest), np.float32), np.empty(longest, np.int32)
        is_tanh = self.layers.activation == "tanh"
        return Mlp(self.layers.encoder, *table, norm, is_tanh, packed, *plan, *work, features)


def identity(module: nn.Module) -> list[int]:
    """Differs once a user has moved the weights, swapped a layer, or hooked into one."""
    found: list[int] = []
    for layer in (module, *module._modules.values()):
        own: Any = vars(layer)
        found += id(layer), len(own["_forward_hooks"]) + len(own["_forward_pre_hooks"])
        for each in (*own["_parameters"].values(), *own["_buffers"].values()):
            found.append(0 if each is None else each.data_ptr())
    return found


def is_hooked(module: nn.Module) -> bool:
    return any(each._forward_hooks or each._forward_pre_hooks for each in module.modules())


def compile_mlp(
    module: nn.Module, layers: Layers, most: int, orders: Any = ()
) -> CompiledMlp | None:
    """`None` if it has over `most` weights, or a user has made it other than `layers` says."""
    is_embedded = bool(layers.encoder.table_rows()) and not layers.is_sparse
    has_ragged_table = is_embedded and padded(layers.widths[0]) != layers.widths[0]
    is_odd = has_ragged_table or (layers.layer_norm and layers.widths[0] == 1)
    if layers.weights > most or is_odd or type(module) is not nn.Sequential:
        return None
    dense = EmbeddingLinear if is_embedded else StandardisingLinear
    first = [SPARSE_LAYERS.get(type(layers.encoder), dense), *[nn.LayerNorm] * layers.layer_norm]
    activation = nn.Tanh if layers.activation == "tanh" else nn.ReLU
    if list(map(type, module)) != [*first, *[activation, nn.Linear] * (len(layers.widths) - 1)]:
        return None
    if is_hooked(module):
        return None
    states = [layer.state_dict() for layer in module if not isinstance(layer, activation)]
    if [{k: v.shape for k, v in state.items()} for state in states] != layers.shapes():
        return None
    tensors = module.state_dict().values()
    if not all(v.is_cpu and v.dtype == torch.float32 and v.is_contiguous() for v in tensors):
        return None
    arrays = [{k: v.numpy() for k, v in state.items()} for state in states]
    return CompiledMlp(layers, arrays, orders)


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
def _run(mlp: Mlp, rows: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    mlp.score(rows, wanted, out)


@inline
def _one_sum(packed: np.ndarray, rows: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """A linear scorer, whose arithmetic takes far less than the way through the layers."""
    for row in range(len(rows)):
        total = packed[0]
        for place in range(rows.shape[1]):
            total += packed[1 + place] * np.float32(rows[row, place])
        out[row, 0] = total if wanted[row] else 0


@inline
def _activate(sums: np.ndarray, outputs: np.ndarray, is_tanh: bool) -> None:
    zero, one, two = np.float32(0), np.float32(1), np.float32(2)
    if is_tanh:
        for unit in range(len(sums)):
            outputs[unit] = one - two / (np.exp(two * sums[unit]) + one)  # quicker than `tanh`
    else:
        for unit in range(len(sums)):
            outputs[unit] = zero if sums[unit] < zero else sums[unit]


@inline
def _normalize(sums: np.ndarray, norm: np.ndarray) -> None:
    """Layer normalisation, of all but the padding."""
    units = norm.shape[1]
    sums[units:] = 0
    total, squares = sum_and_squares(sums)
    mean = total / np.float32(units)
    variance = max(squares / np.float32(units) - mean * mean, np.float32(0))
    scale, weights, biases = np.float32(1) / np.sqrt(variance + _NORM_EPSILON), norm[0], norm[1]
    for unit in range(units):
        sums[unit] = (sums[unit] - mean) * scale * weights[unit] + biases[unit]


@inline
def _drop_zeros(factors: np.ndarray, entries: np.ndarray) -> int:
    """Move the other factors to the front, and list where they were. Returns how many."""
    count = list_nonzero(factors, entries)
    for place in range(count):
        factors[place] = factors[np.uint32(entries[place])]
    return count
