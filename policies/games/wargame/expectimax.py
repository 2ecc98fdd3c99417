"""The `expectimax` policy."""

from functools import partial
from typing import Literal, NamedTuple, cast

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.wargame.game import Wargame
from ...search.base import Analysis, Budget, Candidate, SearchStats, ThreadedSearch
from ...search.evaluations import squash
from ...search.trees import Node
from . import exchange, planner, plans
from .exchange import MAX_DEPTH, Outlook
from .planner import COMPLETE, DROPPED, Workspace
from .plans import UnitPlan
from .recorder import PlanRecorder

_MODELS = {"uniform": exchange.UNIFORM, "greedy": exchange.GREEDY, "minimax": exchange.MINIMAX}
_PRUNING = {"bound": planner.BOUND, "worst": planner.WORST, "none": planner.NONE}
_HALF_VALUE = 10.0  # the T that is reported as a value of a half


class PlanValue(NamedTuple):
    plan: UnitPlan
    rho: int
    total: float  # T; of a dropped plan, a bound on it
    is_complete: bool
    node: Node | None = None  # if the tree is recorded


class Expectimax(ThreadedSearch):
    """The plan with the greatest T: its own payoff plus that of the enemy's expected replies."""

    depth: int = option(2, "plans in a row: own, reply, own, reply", 1, MAX_DEPTH)
    enemy: Literal["uniform", "greedy", "minimax"] = option("uniform", "how the enemy replies")
    prune: Literal["bound", "worst", "none"] = option("bound", "when a plan is dropped early")

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Wargame):
            raise UsageError("expectimax plays only the wargame")
        super().prepare(game)

    def weigh(self, state: State, budget: Budget) -> tuple[list[PlanValue], SearchStats]:
        """The acting unit's plans that the budget reached: the chosen one, then the rest by T."""
        game, size = cast(Wargame, state.game), budget.tree_size
        work, outlook = self.memory(game, Workspace.of), Outlook(self.depth, _MODELS[self.enemy])
        branches, progress = work.begin(state.record), work.exchange.progress[0]

        run = partial(planner.advance, work, branches, outlook, _PRUNING[self.prune])
        if recorder := PlanRecorder(game, work, branches, outlook, size) if size else None:
            run = partial(recorder.advance, run)

        def advance(allowance: int) -> bool:
            return run(min(int(progress["nodes"]) + allowance, budget.nodes))

        finished, tally = budget.spend(advance, lambda: progress["nodes"]), work.tally[0]
        reached = max(int(tally["current"]), 1)  # the first is played, if none is complete
        settled = branches[:reached]
        totals = np.where(settled["status"] == DROPPED, settled["bound"], settled["partial"])
        results = [
            PlanValue(UnitPlan(*plan), rho, total, is_complete)
            for plan, rho, total, is_complete in zip(
                work.exchange.plans[0, settled["index"]].tolist(),
                settled["rho"].tolist(),
                totals.tolist(),
                (settled["status"] == COMPLETE).tolist(),
                strict=True,
            )
        ]
        if recorder:
            results = [each._replace(node=recorder.plan_node(n)) for n, each in enumerate(results)]
        chosen = results.pop(tally["chosen"])
        results.sort(key=lambda each: (not each.is_complete, -each.total))
        depth = self.depth if finished else 0
        stats = SearchStats(0, int(progress["nodes"]), int(tally["cutoffs"]), depth=depth)
        return [chosen, *results], stats

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        weighed, stats = self.weigh(state, budget)
        line, value = _actions(state, weighed[0].plan), squash(weighed[0].total, _HALF_VALUE)
        tree = _tree(weighed) if budget.tree_size else None
        return Analysis(line[0], value, stats, line=line, tree=tree)

    def explain(self, state: State, rngs: np.ndarray, tree_size: int = 0) -> Analysis:
        """Adds each action's best plan: its T, T's two parts, and the words that reduce to it."""
        analysis, record = self.analyze(state, rngs, tree_size), state.record
        walks, best = plans.count_walks(record, record.actor), dict[int, Candidate]()
        weighed = self.weigh(state, Budget(self.nodes, self.seconds))[0]
        for plan, rho, total, is_complete, _ in weighed:
            action, *rest = _actions(state, plan)
            notes: dict[str, float | str] = {"T": total, "rho": rho, "replies": total - rho}
            if not record.attacking:
                notes["words"] = walks[plans.move(plan.down, plan.right)]
                notes["attacks"] = state.game.action_name(rest[0]) if plans.attacks(plan) else ""
            notes |= {} if is_complete else {"bound": "at most"}
            best.setdefault(action, Candidate(action, squash(total, _HALF_VALUE), notes))
        analysis.candidates = list(best.values())
        return analysis


def _tree(weighed: list[PlanValue]) -> Node:
    root = Node(None, 0, squash(weighed[0].total, _HALF_VALUE), {"T": weighed[0].total})
    for _, rho, total, is_complete, node in weighed:
        assert node is not None
        node.value, node.notes = squash(total, _HALF_VALUE), {"T": total, "rho": rho}
        node.notes |= {} if is_complete else {"bound": "at most", "cut": True, "skipped": []}
        root.add(node)
    root.children.sort(key=lambda node: node.order)
    return root


def _actions(state: State, plan: UnitPlan) -> list[int]:
    """The destination, unless the unit has moved, and the target if there is one."""
    record, width = state.record, cast(Wargame, state.game).width
    row, column = plans.destination(record.units[record.actor], plan)
    cell, target = row * width + column, (row + plan.aim_down) * width + column + plan.aim_right
    if record.attacking:
        return [target]
    return [cell, target] if plans.attacks(plan) else [cell]
