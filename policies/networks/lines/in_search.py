"""The network inside a search's kernel, where each pattern's vectors are rows of a table."""

import math
from typing import Any

import numpy as np
import torch

from ....envs.core.game import Game
from ....envs.core.rules import Record, View
from ....envs.jit.compiled import compiled, inline
from ....envs.jit.lanes import VECTOR, aligned_zeros, load, maximum, repeated, store, total
from ....envs.jit.primitives import clear
from ..compiled import MAX_WEIGHTS_IN_SEARCH, Mlp, compile_mlp, is_hooked
from ..in_search import Leaves
from .kernels import gather, pool
from .network import SUM_SCALE, Lines
from .patterns import Grid

_TOGETHER = 3  # cells that are mixed at once; more would not fit the registers of AVX2


@compiled
class LinesInSearch(Leaves):
    """One thread may use it. Arrays are flat, as in kernels.py."""

    observer: View
    grid: Grid
    width: int
    tables: np.ndarray  # [1 + layers, patterns * width]
    mixers: np.ndarray  # [layers, (width + 1) * width] a row for each input, and then the bias
    query: Mlp
    critic: Mlp
    observation: np.ndarray
    rays: np.ndarray
    cells: np.ndarray
    patterns: np.ndarray
    board: np.ndarray
    features: np.ndarray
    messages: np.ndarray
    summary: np.ndarray
    outputs: np.ndarray

    def evaluate(self, rules: Any, state: Record, mask: np.ndarray, with_priors: bool) -> float:
        planes = self.observation.reshape(self.observation.size)
        clear(planes)
        self.observer.write(rules, state, int(state.player), self.observation)
        cells = self.cells[: self.grid.list_live(planes, self.rays, self.cells, self.patterns)]
        self.sum_patterns(len(cells))
        for layer in range(len(self.mixers)):
            inputs = self.tables[1 + layer], self.features, self.width
            gather(self.grid, cells, self.patterns, *inputs, self.board, self.messages)
            self.mix(self.mixers[layer], len(cells))
        pool(self.features, len(cells), self.width, self.summary)
        for unit in range(self.width):
            self.summary[unit] *= np.float32(SUM_SCALE)
        if with_priors:
            mask[:] = 0
            rules.write_mask(state, mask)
            self.write_priors(cells, mask)
        self.critic.forward(self.summary, self.outputs[:1])
        return self.mean + self.std * float(self.outputs[0])

    @inline
    def sum_patterns(self, count: int) -> None:
        table, width, zero = self.tables[0], self.width, repeated(0)
        for lane in range(0, width, VECTOR):
            for place in range(count):
                sums = zero
                for way in range(4):
                    sums += load(table, self.patterns[4 * place + way] * width + lane)
                store(self.features, place * width + lane, maximum(sums, zero))

    @inline
    def mix(self, weights: np.ndarray, count: int) -> None:
        """features = relu(features + a linear map of the messages). It runs on past `count`."""
        width, features, zero = self.width, self.features, repeated(0)
        for lane in range(0, width, VECTOR):
            for row in range(0, count * width, _TOGETHER * width):
                first = second = third = load(weights, width * width + lane)
                for unit in range(width):
                    factors = load(weights, unit * width + lane)
                    first += factors * repeated(self.messages[np.uint64(row + unit)])
                    second += factors * repeated(self.messages[np.uint64(row + width + unit)])
                    third += factors * repeated(self.messages[np.uint64(row + 2 * width + unit)])
                for place, sums in ((0, first), (1, second), (2, third)):
                    at = row + place * width + lane
                    store(features, at, maximum(sums + load(features, at), zero))

    @inline
    def write_priors(self, cells: np.ndarray, mask: np.ndarray) -> None:
        """The softmax, with one exponential for all the cells that are not live."""
        self.query.forward(self.summary, self.outputs)
        logits, width, others = self.messages, self.width, 0
        for is_legal in mask:
            others += is_legal
        highest = np.float32(-math.inf)
        for place, cell in enumerate(cells):
            terms = repeated(0)
            for lane in range(0, width, VECTOR):
                terms += load(self.outputs, lane) * load(self.features, place * width + lane)
            logits[place] = total(terms) if mask[cell] else np.float32(-math.inf)
            highest, others = max(highest, logits[place]), others - mask[cell]
        shared = self.outputs[width] if others else np.float32(-math.inf)
        highest = max(highest, shared)
        shared = np.exp(shared - highest)
        mass = shared * np.float32(others)
        for place in range(len(cells)):
            logits[place] = np.exp(logits[place] - highest)
            mass += logits[place]
        for action in range(len(mask)):
            self.priors[action] = np.float32(mask[action]) * (shared / mass)
        for place, cell in enumerate(cells):
            self.priors[cell] = logits[place] / mass


class CompiledLines:
    """An agent's weights as kernels read them. The tables take a while, so they are kept."""

    def __init__(self) -> None:
        self._made: tuple[torch.Tensor, np.ndarray, np.ndarray] | None = None

    def in_search(
        self, agent: Lines, game: Game, reads: str, units: tuple[float, float, float]
    ) -> LinesInSearch | None:
        """`None` if torch must run it."""
        built, width = agent.architecture, agent.architecture.hidden
        query = compile_mlp(agent.actor.query, built.query_layers, MAX_WEIGHTS_IN_SEARCH)
        critic = compile_mlp(agent.critic, built.critic_layers, MAX_WEIGHTS_IN_SEARCH)
        view, shape, dtype = game.layout(reads)
        if query is None or critic is None or is_hooked(agent.actor) or dtype != np.int8:
            return None
        grid, room = Grid.of(*shape[1:]), game.num_actions + _TOGETHER
        weights: Any = *self._arrays(agent), query.as_it_is_now(), critic.as_it_is_now()
        lists = np.empty(room, np.int32), np.empty(4 * room, np.int32)
        sizes = len(grid.bare_rays) // 8 * VECTOR, room * width, room * width, 2 * width, width + 1
        work = [np.zeros(shape, dtype), grid.bare_rays.copy(), *lists, *map(aligned_zeros, sizes)]
        priors = np.zeros(game.num_actions, np.float32)
        return LinesInSearch(*units, priors, view, grid, width, *weights, *work)

    @torch.no_grad()
    def _arrays(self, agent: Lines) -> tuple[np.ndarray, np.ndarray]:
        weights = torch.nn.utils.parameters_to_vector(agent.actor.parameters())
        if self._made is None or not torch.equal(self._made[0], weights):
            tables, width = agent.actor.patterns(agent.ray_pairs), agent.architecture.hidden
            mixers = [torch.vstack([each.weight.T, each.bias]) for each in agent.actor.mixers]
            sizes = len(agent.ray_pairs) * width, (width + 1) * width
            self._made = weights, _as_rows(tables, sizes[0]), _as_rows(mixers, sizes[1])
        return self._made[1:]


def _as_rows(tensors: list[torch.Tensor], size: int) -> np.ndarray:
    rows = aligned_zeros(len(tensors), size)
    for row, tensor in zip(rows, tensors, strict=True):
        row[:] = tensor.flatten().numpy()
    return rows
