"""The `expectimax` policy."""

from typing import Literal, NamedTuple, cast

import numpy as np

from ....common.errors import UsageError
from ....common.options import option
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.wargame.game import Wargame
from ...search.base import Analysis, Budget, Candidate, Effort, ThreadedSearch
from ...search.evaluations import squash
from . import exchange, planner, plans
from .exchange import MAX_DEPTH, Outlook
from .planner import COMPLETE, DROPPED, Desk
from .plans import Plan

_MODELS = {"uniform": exchange.UNIFORM, "greedy": exchange.GREEDY, "minimax": exchange.MINIMAX}
_PRUNING = {"bound": planner.BOUND, "worst": planner.WORST, "none": planner.NONE}
_HALF_VALUE = 10.0  # the T that is reported as a value of a half


class PlanValue(NamedTuple):
    plan: Plan
    rho: int
    total: float  # T; of a dropped plan, a bound on it
    is_complete: bool


class Expectimax(ThreadedSearch):
    """The plan with the greatest T: its own payoff plus that of the enemy's expected replies."""

    depth: int = option(2, "plans in a row: own, reply, own, reply", 1, MAX_DEPTH)
    enemy: Literal["uniform", "greedy", "minimax"] = option("uniform", "how the enemy replies")
    prune: Literal["bound", "worst", "none"] = option("bound", "when a plan is dropped early")

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Wargame):
            raise UsageError("expectimax plays only the wargame")
        super().prepare(game)

    def weigh(self, state: State, budget: Budget) -> tuple[list[PlanValue], Effort]:
        """The acting unit's plans that the budget reached: the chosen one, then the rest by T."""
        desk, outlook = self.memory(state.game, Desk.of), Outlook(self.depth, _MODELS[self.enemy])
        branches, progress = desk.begin(state.record), desk.exchange.progress[0]

        def advance(allowance: int) -> bool:
            limit = min(int(progress["nodes"]) + allowance, budget.nodes)
            return planner.advance(desk, branches, outlook, _PRUNING[self.prune], limit)

        finished, stats = budget.spend(advance, lambda: progress["nodes"]), desk.stats[0]
        reached = max(int(stats["current"]), 1)  # the first is played, if none is complete
        settled = branches[:reached]
        totals = np.where(settled["status"] == DROPPED, settled["bound"], settled["partial"])
        results = [
            PlanValue(Plan(*plan), rho, total, is_complete)
            for plan, rho, total, is_complete in zip(
                desk.exchange.plans[0, settled["index"]].tolist(),
                settled["rho"].tolist(),
                totals.tolist(),
                (settled["status"] == COMPLETE).tolist(),
                strict=True,
            )
        ]
        chosen = results.pop(stats["chosen"])
        results.sort(key=lambda each: (not each.is_complete, -each.total))
        depth = self.depth if finished else 0
        effort = Effort(0, int(progress["nodes"]), int(stats["cutoffs"]), depth=depth)
        return [chosen, *results], effort

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        (chosen, *_), effort = self.weigh(state, budget)
        line = _actions(state, chosen.plan)
        return Analysis(line[0], squash(chosen.total, _HALF_VALUE), effort, line=line)

    def explain(self, state: State, rngs: np.ndarray) -> Analysis:
        """Adds each action's best plan: its T, T's two parts, and the words that reduce to it."""
        analysis, record = self.analyze(state, rngs), state.record
        walks, best = plans.count_walks(record, record.actor), dict[int, Candidate]()
        for plan, rho, total, is_complete in self.weigh(state, Budget(self.nodes, self.seconds))[0]:
            action, *rest = _actions(state, plan)
            notes: dict[str, float | str] = {"T": total, "rho": rho, "replies": total - rho}
            if not record.attacking:
                notes["words"] = walks[plans.move(plan.down, plan.right)]
                notes["attacks"] = state.game.action_name(rest[0]) if plans.attacks(plan) else ""
            notes |= {} if is_complete else {"bound": "at most"}
            best.setdefault(action, Candidate(action, squash(total, _HALF_VALUE), notes))
        analysis.candidates = list(best.values())
        return analysis


def _actions(state: State, plan: Plan) -> list[int]:
    """The destination, unless the unit has moved, and the target if there is one."""
    record, width = state.record, cast(Wargame, state.game).width
    row, column = plans.destination(record.units[record.actor], plan)
    cell, target = row * width + column, (row + plan.aim_down) * width + column + plan.aim_right
    if record.attacking:
        return [target]
    return [cell, target] if plans.attacks(plan) else [cell]
