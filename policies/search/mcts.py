"""The `mcts` policy."""

from functools import partial
from typing import Literal

import numpy as np

from ...common.options import option
from ...envs.core.game import game_of
from ...envs.core.state import State
from . import uct
from .base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from .evaluations import UNPROVEN, Scratch
from .heuristics import heuristics_for
from .recorders import UctRecorder
from .uct import Selection, Tree

DEFAULT_SIMULATIONS = 1000
MAX_SIMULATIONS = 2**31 - 1


class Mcts(ThreadedSearch):
    """Monte Carlo tree search with upper confidence bounds (UCT)."""

    simulations: int | None = option(
        None, f"{DEFAULT_SIMULATIONS}, or as many as a budget allows", 1, MAX_SIMULATIONS
    )
    rollout: str = option(
        "random", "what scores a leaf: random, tactical or the game's evaluations"
    )
    evaluation: str | None = option(None, "scores a leaf in place of the rollout, as in minimax")
    exploration: float = option(1.0, "weight of the confidence term, for results in -1..1", 0, 1000)
    selection: Literal["uct", "random"] = option("uct", "how a child is chosen on the way down")
    moves: Literal["auto", "all", "candidates"] = option(
        "auto", "what the tree holds; auto is all moves under random rollouts, else candidates"
    )

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        game = game_of(state)
        heuristics = heuristics_for(game)
        evaluation = self.evaluation_named(game, self.evaluation or self.rollout)
        plain = self.moves == "auto" and type(evaluation) is type(heuristics.evaluation("random"))
        selection = Selection(
            self.exploration, self.selection == "random", plain or self.moves == "all"
        )
        tree, scratch = self.memory(game, Tree.of), self.memory(game, Scratch.of)
        tree.set_root(state.record)
        progress = tree.progress[0]
        default = MAX_SIMULATIONS if budget.is_limited else DEFAULT_SIMULATIONS
        goal = min(self.simulations or default, budget.nodes)

        hooks = game.rules, heuristics.ordering, evaluation
        simulate = partial(uct.simulate, *hooks, selection, tree, scratch, rngs)
        if recorder := UctRecorder(tree, budget.tree_size) if budget.tree_size else None:
            simulate = partial(recorder.advance, simulate)

        def advance(allowance: int) -> bool:
            simulate(min(allowance, goal - int(progress["simulations"])))
            return progress["simulations"] == goal

        budget.spend(advance, lambda: progress["simulations"])
        count, depth = int(progress["simulations"]), int(progress["depth"])
        analysis = self._read(tree, SearchStats(nodes=count, simulations=count, depth=depth))
        analysis.tree = recorder.finish() if recorder else None
        return analysis

    def _read(self, tree: Tree, stats: SearchStats) -> Analysis:
        ranked = self._ranked(tree.children(tree.nodes[0]))
        value, later = _values(ranked[:1])[0], partial(_candidates, ranked)
        line = []
        while len(ranked):
            line.append(int(ranked[0]["action"]))
            ranked = self._ranked(tree.children(ranked[0]))
        return Analysis(line[0], value, stats, line=line, list_candidates=later)

    def _ranked(self, children: np.ndarray) -> np.ndarray:
        """The most visited first; under random selection visits say nothing, so the best mean."""
        keys = (-children["average"], -children["visits"])
        return children.take(np.lexsort(keys if self.selection == "uct" else keys[::-1]))


def _values(nodes: np.ndarray) -> list[float]:
    return nodes["average"].clip(-UNPROVEN, UNPROVEN).tolist()


def _candidates(nodes: np.ndarray) -> list[Candidate]:
    rows = zip(nodes["action"].tolist(), _values(nodes), nodes["visits"].tolist(), strict=True)
    return [Candidate(action, value, {"visits": visits}) for action, value, visits in rows]
