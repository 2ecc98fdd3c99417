"""The torch module."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from ..agent import Agent
from ..architecture import Architecture
from ..layers import check_size, mlp
from .cells import AllCells, LiveCells
from .patterns import PATTERN_OF, RAY_PAIRS, RAYS, WALL

SUM_SCALE = 1 / 30  # of the summary's sums, which brings them near its maxima
_PATTERN_UNITS = 128
_FIRST_SCALE, _GATE_SCALE = 0.5, 0.15  # of vectors that are added up from 4 cells, and from 24


class PatternTables(nn.Module):
    """Makes the vectors of patterns, so that a rare pattern learns from those that are like it."""

    one_hot_rays: Tensor

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        hot = torch.tensor(RAYS[..., None] == range(1, WALL + 1)).flatten(1)
        self.register_buffer("one_hot_rays", 2 * hot.float(), persistent=False)
        self.rays = nn.Linear(hot.shape[1], 2 * _PATTERN_UNITS)
        self.pairs = nn.Linear(_PATTERN_UNITS, _PATTERN_UNITS)
        self.tables = nn.ModuleList(nn.Linear(_PATTERN_UNITS, width) for _ in range(count))

    def forward(self, pairs: Tensor) -> list[Tensor]:
        """For `[patterns, 2]` rays: their first vectors, and then each layer's gates."""
        rays = nn.functional.embedding(pairs, self.rays(self.one_hot_rays))
        first, second = (each.chunk(2, 1) for each in rays.unbind(1))
        units = (first[0] + second[1]).relu() + (second[0] + first[1]).relu()  # either way round
        units = units + self.pairs(units).relu()
        firsts, *gates = (table(units) for table in self.tables)
        return [_FIRST_SCALE * firsts, *(_GATE_SCALE * each for each in gates)]


class Lines(Agent):
    """Reads two planes of stones, and has an action for each cell."""

    by_cells = True
    pattern_of: Tensor
    ray_pairs: Tensor

    def __init__(self, architecture: Architecture) -> None:
        width, layers = architecture.hidden, architecture.layers
        check_size(layers * width**2)
        parts = {
            "patterns": PatternTables(1 + layers, width),
            "mixers": nn.ModuleList(nn.Linear(width, width) for _ in range(layers)),
            "query": mlp(architecture.query_layers),
        }
        super().__init__(architecture, nn.ModuleDict(parts))
        for name, table in {"pattern_of": PATTERN_OF, "ray_pairs": RAY_PAIRS}.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.int64), persistent=False)

    @property
    def suits_kernels(self) -> bool:
        is_plain = self.is_on_cpu and self.critic[0].bias.dtype == torch.float32
        return is_plain and not torch.compiler.is_compiling()

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        tables = self.pattern_of, self.ray_pairs
        cells = LiveCells(observations) if self.suits_kernels else AllCells(observations, *tables)
        firsts, *gates = self.actor.patterns(cells.used)
        features = cells.sum_patterns(firsts).relu_()
        for own, mixer in zip(gates, self.actor.mixers, strict=True):
            features = mixer(cells.gather(own, features)).add_(features).relu_()
        sums, maxima = cells.pool(features)
        summary = torch.cat([SUM_SCALE * sums, maxima], 1)
        queries = self.actor.query(summary)
        return cells.logits(features, queries[:, :-1], queries[:, -1:]), summary

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        if self.recurrence:  # it has an output for each action
            return super().fits(shape, num_actions)
        return len(shape) == 3 and shape[0] == 2 and shape[1] * shape[2] == num_actions

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Patterns need no scaling, and the critic's inputs will soon be others."""
        yield from ()
