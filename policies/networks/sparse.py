"""First layers that cost only what the entries that are set cost, forward and backward.

On the CPU a kernel sums the rows of a table that an encoder selects, and another scatters the
gradient back. Torch's own operators give the same sums on a GPU, in an exported graph, and for
inputs that are floats.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...envs.jit.compiled import kernel
from ...envs.jit.vectors import add_rows, padded, scatter_row
from .encoders import Choices, Encoder, Patterns, SetEntries

_MOST_GAIN = 16
_PATTERN_STD = 0.003


class SparseLinear(nn.Module):
    """`bias + gain * (the sum of the selected rows of table)`, `[B, inputs] -> [B, units]`.

    The table's width is padded with zeros, to suit vector instructions.
    """

    gain: Tensor
    kernel_types: tuple[str, ...] = ("bool", "int8", "uint8")

    def __init__(self, encoder: Encoder, inputs: int, units: int) -> None:
        super().__init__()
        self.encoder, self.inputs, self.units = encoder, inputs, units
        self.table = nn.Parameter(torch.zeros(encoder.table_rows(), padded(units)))
        self.bias = nn.Parameter(torch.zeros(units))
        self.register_buffer("gain", torch.ones(()))
        with torch.no_grad():
            self.reset_parameters()

    def reset_parameters(self) -> None:
        """As `nn.Linear` does."""
        bound = max(1, len(self.table)) ** -0.5
        self.table[:, : self.units].uniform_(-bound, bound)
        self.bias.uniform_(-bound, bound)

    def calibrate(self, samples: Tensor) -> None:
        """As standardising would scale an input that is set as often as most."""
        selected = max(1, _selection(self.encoder, samples, 1).starts[-1] / len(samples))
        self.gain.fill_(min((len(self.table) / selected) ** 0.5, _MOST_GAIN))

    def forward(self, input: Tensor) -> Tensor:
        if not self._suits_kernels(input):
            return self.bias + self.gain * self.by_operators(input, self.table)[..., : self.units]
        selection = _selection(self.encoder, input, float(self.gain))
        sums = _SumOfRows.apply(self.table, self.bias, selection)
        return sums if sums.shape[1] == self.units else sums[:, : self.units]

    def by_operators(self, input: Tensor, table: Tensor) -> Tensor:
        raise NotImplementedError

    def _suits_kernels(self, input: Tensor) -> bool:
        table = self.table
        return (
            not torch.compiler.is_compiling()
            and input.is_cpu
            and str(input.dtype).removeprefix("torch.") in self.kernel_types
            and input.shape[1:] == (self.inputs,)
            and (table.dtype, table.is_contiguous()) == (torch.float32, True)
            and table.shape == (self.encoder.table_rows(), padded(len(self.bias)))
        )


class BinaryLinear(SparseLinear):
    """A linear layer, with a row of the table for each input."""

    def by_operators(self, input: Tensor, table: Tensor) -> Tensor:
        return input.to(table.dtype) @ table


class ChoiceLinear(SparseLinear):
    """A linear layer on one-hot choices. It takes those, or the choices themselves."""

    kernel_types = (*SparseLinear.kernel_types, "int32")
    choices: Tensor  # for each row of the table, the choice that it looks at
    values: Tensor  # and the value that it stands for

    def __init__(self, encoder: Choices, inputs: int, units: int) -> None:
        super().__init__(encoder, inputs, units)
        choices = np.repeat(np.arange(inputs), encoder.sizes - 1)
        values = np.arange(len(choices)) - encoder.firsts[choices] + 1
        for name, array in {"choices": choices, "values": values}.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def by_operators(self, input: Tensor, table: Tensor) -> Tensor:
        if input.shape[-1] == self.inputs:
            return (input[..., self.choices] == self.values).to(table.dtype) @ table
        columns = torch.arange(len(table), device=table.device) + self.choices + 1
        return input[..., columns].to(table.dtype) @ table


class PatternLinear(SparseLinear):
    """An n-tuple network's tables, of vectors."""

    cells: Tensor  # [places, longest]
    powers: Tensor  # of 2, and 0 beyond a pattern's end
    firsts: Tensor

    def __init__(self, encoder: Patterns, inputs: int, units: int) -> None:
        super().__init__(encoder, inputs, units)
        places = encoder.places()
        cells, powers = np.zeros((2, len(places), max(each.size for each in places)), np.int64)
        for place, own in enumerate(places):
            cells[place, : own.size] = own.ravel()
            powers[place, : own.size] = 2 ** np.arange(own.size)
        arrays = {"cells": cells, "powers": powers, "firsts": encoder.firsts.astype(np.int64)}
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def reset_parameters(self) -> None:
        """Most patterns are seldom seen, and until then what they began with is noise."""
        self.table[:, : self.units].normal_(std=_PATTERN_STD)

    def calibrate(self, samples: Tensor) -> None:
        """Every place selects a row, so the sums are large enough."""

    def forward(self, input: Tensor) -> Tensor:
        """A pattern has no slope, so floats lose nothing by becoming bits."""
        return super().forward(input != 0 if input.is_floating_point() else input)

    def by_operators(self, input: Tensor, table: Tensor) -> Tensor:
        bits = (input[..., self.cells] * self.powers).sum(-1)
        rows = nn.functional.embedding(self.firsts + bits, table)
        return (rows * (bits > 0).unsqueeze(-1)).sum(-2)


SPARSE_LAYERS: dict[type[Encoder], Any] = {
    SetEntries: BinaryLinear,
    Choices: ChoiceLinear,
    Patterns: PatternLinear,
}


def as_integers(rows: np.ndarray) -> np.ndarray:
    """Kernels read a bool as a byte."""
    return rows.view(np.int8) if rows.dtype == bool else rows


def sum_of_rows(table: Tensor, entries: np.ndarray, starts: np.ndarray) -> Tensor:
    """Of a padded table: for each pair of neighbouring `starts`, the rows that lie between them."""
    selection = _Selection(entries, np.ones(len(entries), np.float32), starts)
    return _SumOfRows.apply(table, table.new_zeros(table.shape[1]), selection)


class _Selection(NamedTuple):
    """The table's rows that a batch selects, end to end, with their factors."""

    entries: np.ndarray
    factors: np.ndarray
    starts: np.ndarray  # [B + 1]


class _SumOfRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, bias: Tensor, selection: _Selection) -> Tensor:
        ctx.selection, ctx.shape, ctx.units = selection, table.shape, len(bias)
        first = np.zeros(table.shape[1], np.float32)
        first[: len(bias)] = bias.detach().numpy()
        sums = torch.empty(len(selection.starts) - 1, len(first), dtype=torch.float32)
        _gather(*selection, table.detach().numpy().ravel(), first, sums.numpy())
        return sums

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        of_table = gradient.new_zeros(ctx.shape)
        selection: _Selection = ctx.selection
        _scatter(*selection, gradient.contiguous().numpy(), of_table.numpy().ravel())
        return of_table, gradient.sum(0)[: ctx.units], None


def _selection(encoder: Encoder, rows: Tensor, gain: float) -> _Selection:
    most = len(rows) * encoder.most_entries()  # memory that is never written costs nothing
    lists = np.empty(most, np.int32), np.empty(most, np.float32), np.zeros(len(rows) + 1, np.int64)
    _select(encoder, as_integers(rows.contiguous().numpy()), np.float32(gain), *lists)
    return _Selection(*lists)


@kernel
def _select(
    encoder: Encoder,
    rows: np.ndarray,
    gain: Any,
    entries: np.ndarray,
    factors: np.ndarray,
    starts: np.ndarray,
) -> None:
    for row in range(len(rows)):
        first = starts[row]
        starts[row + 1] = first + encoder.encode(rows[row], entries[first:], factors[first:])
    for place in range(starts[-1]):
        factors[place] *= gain


@kernel
def _gather(
    entries: np.ndarray,
    factors: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(sums)):
        own, first = sums[row], starts[row]
        for unit in range(len(own)):
            own[unit] = bias[unit]
        add_rows(own, table, entries[first : starts[row + 1]], factors[first:])


@kernel
def _scatter(
    entries: np.ndarray,
    factors: np.ndarray,
    starts: np.ndarray,
    gradient: np.ndarray,
    table: np.ndarray,
) -> None:
    for row in range(len(gradient)):
        first = starts[row]
        scatter_row(gradient[row], table, entries[first : starts[row + 1]], factors[first:])
