"""A batch of boards as torch sees it: the live cells through kernels, or all by its own operators.

The two give the same numbers. Kernels are many times quicker on the CPU; operators serve a GPU
and an exported graph.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....envs.jit.compiled import kernel
from ....envs.jit.lanes import VECTOR, aligned_zeros, load, maximum, repeated, store, where_equal
from ..sparse import sum_of_rows
from .kernels import gather, gather_backward, pool
from .patterns import DIRECTIONS, RAY, RAY_PAIRS, REACH, WALL, Grid, is_middle


class AllCells:
    """Features are `[B, height, width, features]`. Tables have a row for each of `used`."""

    def __init__(self, boards: Tensor, pattern_of: Tensor, ray_pairs: Tensor) -> None:
        """The last two are the tables of patterns.py, on the boards' device."""
        cells = (boards[:, 0] != 0).long() + 2 * (boards[:, 1] != 0).long()
        self._shape, self.used, rays = cells.shape[1:], ray_pairs, []
        rows, columns = (
            is_middle(torch.arange(side, device=cells.device), side) for side in self._shape
        )
        is_near = rows[:, None] & columns
        for down, right in DIRECTIONS:
            for sign in (1, -1):
                ray = self._ahead(cells, sign * down, sign * right, RAY, WALL)
                rays.append(torch.stack([each * 4**far for far, each in enumerate(ray)]).sum(0))
                for each in ray[:REACH]:
                    is_near = is_near | (each != 0) & (each != WALL)
        pairs = torch.stack(rays[::2], -1) + 4**RAY * torch.stack(rays[1::2], -1)
        self._patterns = pattern_of[pairs]
        self._is_live = (is_near & (cells == 0)).unsqueeze(-1)

    def sum_patterns(self, table: Tensor) -> Tensor:
        return nn.functional.embedding(self._patterns, table).sum(-2)

    def gather(self, gates: Tensor, features: Tensor) -> Tensor:
        live, lines = (features * self._is_live).movedim(-1, 1), []
        for down, right in DIRECTIONS:
            heard = self._ahead(live, down, right, REACH) + self._ahead(live, -down, -right, REACH)
            lines.append(torch.stack(heard).sum(0).movedim(1, -1))
        return (nn.functional.embedding(self._patterns, gates) * torch.stack(lines, -2)).sum(-2)

    def pool(self, features: Tensor) -> tuple[Tensor, Tensor]:
        live = (features * self._is_live).flatten(1, 2)
        return live.sum(1), live.amax(1)

    def logits(self, features: Tensor, queries: Tensor, shared: Tensor) -> Tensor:
        own = torch.bmm(features.flatten(1, 2), queries.unsqueeze(-1)).squeeze(-1)
        return own.where(self._is_live.flatten(1), shared)

    def _ahead(
        self, cells: Tensor, down: int, right: int, count: int, fill: int = 0
    ) -> list[Tensor]:
        """What lies one step that way from each cell, two steps, and so on."""
        padded, (height, width) = nn.functional.pad(cells, [count] * 4, value=fill), self._shape
        corners = [(count + far * down, count + far * right) for far in range(1, count + 1)]
        return [padded[..., top : top + height, left : left + width] for top, left in corners]


class _Listing(NamedTuple):
    """The live cells of all the boards, end to end."""

    grid: Grid
    cells: np.ndarray
    patterns: np.ndarray  # four for each cell
    starts: np.ndarray  # [B + 1]


class LiveCells:
    """Features are `[live cells, features]`, board after board."""

    def __init__(self, boards: Tensor) -> None:
        count, _, height, width = boards.shape
        grid, room = Grid.of(height, width), count * height * width + 1
        planes = (boards != 0).flatten(1).contiguous().numpy().view(np.int8)
        cells, patterns = np.empty(room, np.int32), np.empty(4 * room, np.int32)
        starts, rows = np.zeros(count + 1, np.int64), np.zeros(len(RAY_PAIRS), np.int32)
        _list(grid, planes, grid.bare_rays.copy(), cells, patterns, starts, rows)
        self._listing = _Listing(grid, cells[: starts[-1]], patterns[: 4 * starts[-1]], starts)
        self._area, self.used = height * width, torch.from_numpy(RAY_PAIRS[rows >= 0])

    def sum_patterns(self, table: Tensor) -> Tensor:
        patterns = self._listing.patterns
        return sum_of_rows(table, patterns, np.arange(0, len(patterns) + 1, 4))

    def gather(self, gates: Tensor, features: Tensor) -> Tensor:
        return _Gather.apply(gates, features, self._listing)

    def pool(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return _Pool.apply(features, self._listing.starts).chunk(2, 1)

    def logits(self, features: Tensor, queries: Tensor, shared: Tensor) -> Tensor:
        _, cells, _, starts = self._listing
        owners = torch.from_numpy(np.arange(len(queries)).repeat(np.diff(starts)))
        own = (features * queries.index_select(0, owners)).sum(1)
        places = owners * self._area + torch.from_numpy(cells)
        return (
            shared.expand(-1, self._area).flatten().index_copy(0, places, own).view(-1, self._area)
        )


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy().ravel()


def _board(grid: Grid) -> np.ndarray:
    return aligned_zeros(len(grid.bare_rays) // 8 * VECTOR)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, features: Tensor, listing: _Listing) -> Tensor:
        ctx.save_for_backward(gates, features)
        ctx.listing, messages = listing, features.new_empty(features.shape)
        inputs = _flat(gates), _flat(features), features.shape[1], _board(listing.grid)
        _gather(*listing, *inputs, _flat(messages))
        return messages

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        gates, features = ctx.saved_tensors
        of_gates, of_features = gates.new_zeros(gates.shape), features.new_zeros(features.shape)
        inputs = _flat(gates), _flat(features), features.shape[1], _board(ctx.listing.grid)
        listing: _Listing = ctx.listing
        gradients = _flat(gradient), _flat(of_gates), _flat(of_features)
        _gather_backward(*listing, *inputs, *gradients)
        return of_gates, of_features, None


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, starts: np.ndarray) -> Tensor:
        summary = features.new_empty(len(starts) - 1, 2 * features.shape[1])
        _pool(starts, _flat(features), features.shape[1], _flat(summary))
        ctx.starts = starts
        ctx.save_for_backward(features, summary)
        return summary

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        features, summary = ctx.saved_tensors
        of_features = features.new_empty(features.shape)
        arrays = map(_flat, (features, summary, gradient, of_features))
        _pool_backward(ctx.starts, features.shape[1], *arrays)
        return of_features, None


@kernel
def _list(
    grid: Grid,
    planes: np.ndarray,
    rays: np.ndarray,
    cells: np.ndarray,
    patterns: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`patterns` count only those that are used. `rows` gets each one's number there, or -1."""
    for board in range(len(planes)):
        first = starts[board]
        count = grid.list_live(planes[board], rays, cells[first:], patterns[4 * first :])
        starts[board + 1] = first + count
    for pattern in patterns[: 4 * starts[-1]]:
        rows[pattern] = 1
    used = 0
    for pattern, is_used in enumerate(rows):
        rows[pattern], used = used if is_used else -1, used + is_used
    for place in range(4 * starts[-1]):
        patterns[place] = rows[patterns[place]]


@kernel
def _gather(
    grid: Grid,
    cells: np.ndarray,
    patterns: np.ndarray,
    starts: np.ndarray,
    gates: np.ndarray,
    features: np.ndarray,
    width: int,
    board: np.ndarray,
    messages: np.ndarray,
) -> None:
    for index in range(len(starts) - 1):
        first, row = starts[index], starts[index] * width
        own = cells[first : starts[index + 1]], patterns[4 * first :]
        gather(grid, *own, gates, features[row:], width, board, messages[row:])


@kernel
def _gather_backward(
    grid: Grid,
    cells: np.ndarray,
    patterns: np.ndarray,
    starts: np.ndarray,
    gates: np.ndarray,
    features: np.ndarray,
    width: int,
    board: np.ndarray,
    of_messages: np.ndarray,
    of_gates: np.ndarray,
    of_features: np.ndarray,
) -> None:
    for index in range(len(starts) - 1):
        first, row = starts[index], starts[index] * width
        own = cells[first : starts[index + 1]], patterns[4 * first :]
        gradients = of_messages[row:], of_gates, of_features[row:]
        gather_backward(grid, *own, gates, features[row:], width, board, gradients)


@kernel
def _pool(starts: np.ndarray, features: np.ndarray, width: int, summary: np.ndarray) -> None:
    for board in range(len(starts) - 1):
        count = starts[board + 1] - starts[board]
        pool(features[starts[board] * width :], count, width, summary[2 * board * width :])


@kernel
def _pool_backward(
    starts: np.ndarray,
    width: int,
    features: np.ndarray,
    summary: np.ndarray,
    of_summary: np.ndarray,
    of_features: np.ndarray,
) -> None:
    """Cells that tie for a maximum share its gradient, as in torch's `amax`."""
    zero, one = repeated(0), repeated(1)
    for board in range(len(starts) - 1):
        for lane in range(0, width, VECTOR):
            at, first, end = 2 * board * width + lane, starts[board], starts[board + 1]
            maxima, ties = load(summary, at + width), zero
            for row in range(first * width + lane, end * width, width):
                ties += where_equal(load(features, row), maxima, one, zero)
            of_maxima = load(of_summary, at + width) / maximum(ties, one)
            for row in range(first * width + lane, end * width, width):
                own = where_equal(load(features, row), maxima, of_maxima, zero)
                store(of_features, row, own + load(of_summary, at))
