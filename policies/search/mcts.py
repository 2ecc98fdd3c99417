"""The `mcts` policy."""

from functools import partial
from typing import ClassVar, Literal

import numpy as np

from ...common.options import option
from ...envs.core.game import Game, game_of
from ...envs.core.rng import random_fraction
from ...envs.core.state import State
from . import uct
from .base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from .chance import Payoff, chance_in
from .evaluations import Evaluation, RewardPlayout, Scratch, as_reported
from .heuristics import heuristics_for
from .recorders import UctRecorder
from .uct import CHANCE, Selection, Tree

DEFAULT_SIMULATIONS, USUAL_DISCOUNT = 1000, 0.97
MAX_SIMULATIONS = 2**31 - 1


class Mcts(ThreadedSearch):
    """Monte Carlo tree search with upper confidence bounds (UCT), for any game."""

    plays_any_game: ClassVar = True

    simulations: int | None = option(
        None, f"{DEFAULT_SIMULATIONS}, or as many as a budget allows", 1, MAX_SIMULATIONS
    )
    rollout: str = option(
        "random", "what scores a leaf: random, tactical or the game's evaluations"
    )
    evaluation: str | None = option(None, "scores a leaf in place of the rollout, as in minimax")
    exploration: float = option(1.0, "weight of the confidence term, for values in -1..1", 0, 1000)
    selection: Literal["uct", "random"] = option("uct", "how a child is chosen on the way down")
    moves: Literal["auto", "all", "candidates"] = option(
        "auto", "what the tree holds; auto is all moves under random rollouts, else candidates"
    )
    discount: float | None = option(
        None, f"of what comes a move later; 1 with two players, and {USUAL_DISCOUNT} with one", 0, 1
    )

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        game = game_of(state)
        heuristics, payoff = heuristics_for(game), self._payoff(game)
        evaluation = self._evaluation(game, payoff)
        plain = self.moves == "auto" and type(evaluation) is type(heuristics.evaluation("random"))
        selection = Selection(
            self.exploration, self.selection == "random", plain or self.moves == "all"
        )
        tree, scratch = self.memory(game, Tree.of), self.memory(game, Scratch.of)
        tree.set_root(state.record, random_fraction(rngs[0]) if game.chance else 0.0)
        progress = tree.progress[0]
        default = MAX_SIMULATIONS if budget.is_limited else DEFAULT_SIMULATIONS
        goal = min(self.simulations or default, budget.nodes)

        hooks = game.rules, self.memory(game, chance_in), heuristics.ordering, evaluation
        simulate = partial(uct.simulate, *hooks, payoff, selection, tree, scratch, rngs)
        if recorder := UctRecorder(game, tree, budget.tree_size) if budget.tree_size else None:
            simulate = partial(recorder.advance, simulate)

        def advance(allowance: int) -> bool:
            simulate(min(allowance, goal - int(progress["simulations"])))
            return progress["simulations"] == goal

        budget.spend(advance, lambda: progress["simulations"])
        count, depth = int(progress["simulations"]), int(progress["depth"])
        analysis = self._read(game, tree, SearchStats(nodes=count, simulations=count, depth=depth))
        analysis.tree = recorder.finish() if recorder else None
        return analysis

    def _payoff(self, game: Game) -> Payoff:
        """A critic's values mean what they meant in its training."""
        usual = 1.0 if game.players == 2 else USUAL_DISCOUNT
        payoff = self.critic.network.payoff(game) if self.critic else Payoff.of(game, usual)
        return payoff if self.discount is None else payoff._replace(discount=float(self.discount))

    def _evaluation(self, game: Game, payoff: Payoff) -> Evaluation:
        name = self.evaluation or self.rollout
        if game.players == 1 and (playout := name.strip().lower()) in ("random", "tactical"):
            return RewardPlayout(payoff.discount, playout == "tactical")
        return self.evaluation_named(game, name)

    def _read(self, game: Game, tree: Tree, stats: SearchStats) -> Analysis:
        """The line that it expects ends where chance has its say."""
        ranked = self._ranked(tree.children(tree.nodes[0]))
        value = as_reported(ranked[0]["average"], game.players)
        later, line = partial(_candidates, ranked, game.players), []
        while len(ranked):
            line.append(int(ranked[0]["action"]))
            if ranked[0]["candidates"] == CHANCE:
                break
            ranked = self._ranked(tree.children(ranked[0]))
        return Analysis(line[0], value, stats, line=line, list_candidates=later)

    def _ranked(self, children: np.ndarray) -> np.ndarray:
        """The most visited first; under random selection visits say nothing, so the best mean."""
        keys = (-children["average"], -children["visits"])
        return children.take(np.lexsort(keys if self.selection == "uct" else keys[::-1]))


def _candidates(nodes: np.ndarray, players: int) -> list[Candidate]:
    rows = zip(*(nodes[name].tolist() for name in ("action", "average", "visits")), strict=True)
    return [
        Candidate(action, as_reported(mean, players), {"visits": visits})
        for action, mean, visits in rows
    ]
