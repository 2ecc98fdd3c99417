"""Checking the wins and losses that a search found among its candidates, against every defence.

One that does not hold, or would take too long to prove, is reported as a mere estimate.
"""

from typing import Any

import numpy as np

from ...envs.core.game import game_of
from ...envs.core.rng import make_rngs
from ...envs.core.state import State
from . import negamax
from .base import Analysis, Budget
from .evaluations import UNPROVEN, Estimate, Scratch
from .heuristics import heuristics_for
from .negamax import PROVEN, Method, Walk
from .trees import Node

_NODES = 2_000_000  # for all the claims of one analysis, the chosen move's first
_TRIVIAL_BOUNDS = {1: "at most", -1: "at least"}


def _is_claim(value: float, notes: dict[str, Any]) -> bool:
    """A win or a loss, and no bound that would hold of any position."""
    return abs(value) == 1 and notes.get("bound") != _TRIVIAL_BOUNDS[int(value)]


class Prover:
    """Values are for the player to move at the `root`."""

    def __init__(self, root: State, depth: int) -> None:
        self._root, self._depth = root, depth
        self._walk, self._scratch = Walk.of(game_of(root)), Scratch.of(game_of(root))
        self._known: dict[tuple[State, int], bool] = {}

    def check(self, analysis: Analysis) -> None:
        root = self._root
        deciding = root.result(analysis.action) if analysis.value > 0 else root
        analysis.value = self._checked(deciding, analysis.value)
        for each in analysis.candidates:
            if _is_claim(each.value, each.notes):
                each.value = self._checked(root.result(each.action), each.value)
        if analysis.tree is not None:
            self._check_tree(analysis.tree)

    def _check_tree(self, tree: Node) -> None:
        waiting = [(tree, self._root)]
        for node, state in waiting:
            waiting += [(child, child.state_from(state)) for child in node.children]
            if node.value and _is_claim(node.value, node.notes):
                node.value = self._checked(state, node.value)

    def _checked(self, state: State, value: float) -> float:
        if abs(value) < 1 or state.terminal:
            return value
        loser = self._root.player if value < 0 else 1 - self._root.player
        if (state, loser) not in self._known:
            depths = range(1, self._depth + 1)
            self._known[state, loser] = any(self._loses(state, loser, depth) for depth in depths)
        return value if self._known[state, loser] else value * UNPROVEN

    def _loses(self, state: State, loser: int, depth: int) -> bool:
        """Alpha-beta with the narrowest window. The winner may keep to its candidates."""
        walk, progress, frame = self._walk, self._walk.progress[0], self._walk.frames[0]
        hooks, rngs = (state.game.rules, heuristics_for(state.game).ordering), make_rngs([0])
        method = Method(prune=True, order=True, every_move=False, defender=loser)
        sign, walk.states[0] = -1 if state.player == loser else 1, state.record
        negamax.begin(*hooks, method, walk, depth, -1)
        frame["alpha"], frame["beta"] = np.sort(sign * np.array([PROVEN - 1, PROVEN]))

        def advance(allowance: int) -> bool:
            amounts = 1, min(int(progress["nodes"]) + allowance, _NODES), _NODES
            return negamax.advance(*hooks, Estimate(), method, walk, self._scratch, rngs, *amounts)

        has_finished = Budget(_NODES, None).spend(advance, lambda: progress["nodes"])
        return has_finished and sign * frame["best"] >= PROVEN
