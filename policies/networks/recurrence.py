"""A GRU or an LSTM beside any network. It reads the network's summary, and adds to its outputs."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .layers import StandardisingLinear, zeroed

_KEEPING_BIAS = 1.0  # of the gate that keeps the state, so that a new cell does not forget at once


class Sequences(NamedTuple):
    """How the rows of a batch follow one another in time, and what was remembered before them."""

    first_states: Tensor  # [sequences, size], the longest sequence first
    order: Tensor | None = None  # the rows, a time step at a time; `None` if each stands alone
    counts: tuple[int, ...] = ()  # of the sequences that are still going, at each time step

    @classmethod
    def of(cls, states: Tensor, begins: np.ndarray) -> Self:
        """Each row follows the one before it, unless it `begins` a sequence from its own state."""
        firsts, sequence = begins.nonzero()[0], begins.cumsum() - 1
        times = np.arange(len(begins)) - firsts[sequence]
        rows = np.lexsort((-np.bincount(sequence)[sequence], times))
        order = torch.as_tensor(rows, device=states.device)
        return cls(states[order[: len(firsts)]], order, tuple(np.bincount(times).tolist()))


class Recurrence(nn.Module):
    """An LSTM's state is its output and then its cell, in one row."""

    def __init__(self, kind: str, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.width, self.is_lstm = width, kind == "lstm"
        self.first = StandardisingLinear(inputs, width)
        self.cell = (nn.LSTMCell if self.is_lstm else nn.GRUCell)(width, width)
        last = zeroed(nn.Linear(width, outputs))
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), last)
        with torch.no_grad():
            self.cell.bias_hh[width : 2 * width] += _KEEPING_BIAS  # the second gate, in both

    def forward(self, summaries: Tensor, sequences: Sequences) -> tuple[Tensor, Tensor]:
        """The features of each row that the cell reads, and the state after it."""
        inputs, (state, order, counts) = self.first(summaries).relu_(), sequences
        if order is None:
            return inputs, self._step(inputs, state)
        states = []
        for rows in inputs.index_select(0, order).split(counts):
            state = self._step(rows, state if len(rows) == len(state) else state[: len(rows)])
            states.append(state)
        return inputs, torch.cat(states).index_select(0, order.argsort())

    def _step(self, inputs: Tensor, state: Tensor) -> Tensor:
        if self.is_lstm:
            return torch.cat(self.cell(inputs, state.chunk(2, 1)), 1)
        return self.cell(inputs, state)
