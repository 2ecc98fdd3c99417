"""The depth-limited searches: `greedy`, `minimax` and `alphabeta`."""

from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from ...common.options import option
from ...envs.core.game import Game, game_of
from ...envs.core.rng import Rng
from ...envs.core.rules import Record
from ...envs.core.state import State
from ...envs.jit.compiled import compiled
from . import negamax
from .base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from .evaluations import Evaluation, Scratch, count_wins
from .heuristics import EveryMove, heuristics_for
from .negamax import MAX_PLY, Method, Walk
from .proofs import Prover
from .recorders import WalkRecorder, reported

DEFAULT_DEPTH = 2
_PLIES_A_DEPTH = 48  # generous: a unit of depth may be a whole turn of many moves


class DepthLimited(ThreadedSearch):
    """Under a budget it deepens one unit at a time, and plays the best move of the last pass."""

    prune: ClassVar[bool] = False

    evaluation: str | None = option(
        None, "what scores a leaf: by default the game's own; or py:module.name, or a run"
    )
    playouts: int = option(1, "draws of the evaluation to average at a leaf", 1, 10_000)

    def limits(self) -> tuple[int, Method]:
        """The greatest depth, and how to search."""
        raise NotImplementedError

    def leaf_evaluation(self, game: Game) -> Evaluation:
        return self.evaluation_named(game, self.evaluation)

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        game, (deepest, method) = game_of(state), self.limits()
        walk, scratch = self.memory(game, Walk.of), self.memory(game, Scratch.of)
        hooks = (game.rules, heuristics_for(game).ordering)
        evaluation, progress = self.leaf_evaluation(game), walk.progress[0]
        walk.states[0], progress["nodes"], progress["cutoffs"] = state.record, 0, 0

        def advance(allowance: int) -> bool:
            # A slice reaches a leaf, or its time would say nothing of what the next one costs.
            nodes = max(allowance, _PLIES_A_DEPTH * depth)
            limit = min(int(progress["nodes"]) + nodes, budget.nodes)
            run = partial(walk_on, draws=allowance)
            return recorder.advance(run, limit) if recorder else run(limit)

        def walk_on(limit: int, draws: int) -> bool:
            amounts = (self.playouts, limit, draws)
            return negamax.advance(*hooks, evaluation, method, walk, scratch, rngs, *amounts)

        analysis = Analysis(-1, 0.0, SearchStats())
        for depth in range(1 if budget.is_limited else deepest, deepest + 1):
            before = int(progress["nodes"])
            negamax.begin(*hooks, method, walk, depth, analysis.action)
            recorder = (
                WalkRecorder(walk, method.prune, size) if (size := budget.tree_size) else None
            )
            finished = budget.spend(advance, lambda: progress["nodes"])
            # The last pass's best move is tried first, so even part of a pass improves on it.
            if walk.frames[0]["tried"] or depth == 1:
                analysis = _read_root(walk, analysis.stats)
                analysis.tree = recorder.finish() if recorder else None
                in_tree = int(progress["nodes"]) - before
            analysis.stats.depth = depth if finished else depth - 1
            if not finished or progress["guesses"] == 0 or abs(analysis.value) == 1:
                break
        analysis.stats.nodes = int(progress["nodes"])
        if analysis.tree and analysis.stats.nodes > in_tree:
            analysis.tree.notes["other_passes"] = analysis.stats.nodes - in_tree
        analysis.stats.cutoffs = int(progress["cutoffs"])
        if deepest == MAX_PLY and finished and progress["guesses"] == 0:
            analysis.stats.depth = len(analysis.line)
        return analysis

    def explain(self, state: State, rngs: np.ndarray, tree_size: int = 0) -> Analysis:
        analysis = self.analyze(state, rngs, tree_size)
        is_whole = isinstance(heuristics_for(state.game).ordering, EveryMove)
        if not (is_whole or self.limits()[1].every_move):
            Prover(state, analysis.stats.depth + 1).check(analysis)
        evaluation = self.evaluation_named(game_of(state), self.evaluation)
        for candidate in analysis.candidates:
            candidate.notes |= evaluation.terms(state, candidate.action)
        return analysis


class Minimax(DepthLimited):
    """Every line to a fixed depth, without pruning."""

    usual_depth: ClassVar[int] = DEFAULT_DEPTH

    depth: int | Literal["full"] | None = option(
        None, f"{DEFAULT_DEPTH}, or as deep as a budget allows; full solves the game", 1, MAX_PLY
    )
    ordering: bool = option(True, "try the likeliest moves first")

    def limits(self) -> tuple[int, Method]:
        method = Method(self.prune, self.ordering, every_move=self.depth == "full")
        if isinstance(self.depth, int):
            return self.depth, method
        unbounded = self.depth == "full" or self.nodes or self.seconds
        return MAX_PLY if unbounded else self.usual_depth, method


class AlphaBeta(Minimax):
    """Minimax's value and move, skipping the lines that cannot matter."""

    prune: ClassVar[bool] = True


@compiled
class Wary(Evaluation):
    """Each way to win at once outweighs the whole range of the inner evaluation."""

    inner: Evaluation

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        return self.inner.value(rules, root, state, rng, scratch)

    def bonus(self, rules: Any, state: Record, rng: Rng, scratch: Scratch) -> float:
        return 3.0 * min(count_wins(rules, state, rng, scratch), 100)


class Greedy(DepthLimited):
    """Win now, else stop the opponent's win, else play the best evaluation."""

    def limits(self) -> tuple[int, Method]:
        return 1, Method(prune=False, order=True, every_move=False)

    def leaf_evaluation(self, game: Game) -> Evaluation:
        return Wary(super().leaf_evaluation(game))


def _read_root(walk: Walk, stats: SearchStats) -> Analysis:
    root = walk.frames[0]
    if (tried := root["tried"]) == 0:
        return Analysis(int(walk.moves[0, 0]), 0.0, stats)
    moves, values = walk.moves[0, :tried].tolist(), walk.root_values[:tried].tolist()
    line = walk.lines[0, : root["line_length"]].tolist()
    later = partial(_candidates, moves, values, was_pruned=walk.progress[0]["cutoffs"] > 0)
    return Analysis(line[0], reported(max(values)), stats, line=line, list_candidates=later)


def _candidates(moves: list[int], values: list[float], was_pruned: bool) -> list[Candidate]:
    candidates, best = [], -np.inf
    for action, value in zip(moves, values, strict=True):
        refuted = value <= best and was_pruned
        notes: dict[str, float | str] = {"bound": "at most"} if refuted else {}
        candidates.append((value, Candidate(action, reported(value), notes)))
        best = max(best, value)
    return [candidate for _, candidate in sorted(candidates, key=lambda pair: -pair[0])]
