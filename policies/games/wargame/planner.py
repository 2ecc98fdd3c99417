"""The planner's loop: T(g) = rho(g) + a term for each enemy unit, for every plan g."""

from typing import NamedTuple

import numpy as np

from ....envs.core.game import Game
from ....envs.core.rules import Record
from ....envs.games.wargame.board import MAX_SIDE, MAX_UNITS, ROWS, army, cover, write_distances
from ....envs.jit.compiled import inline, jitable, kernel
from ....envs.jit.primitives import copy_record, record_dtype, stack_array
from . import plans
from .exchange import Exchange, Outlook, ceiling, is_engaged, may_meet, open_ply, value_of, walk
from .plans import ANYONE, MAX_PLANS, plan_at

NONE, BOUND, WORST = range(3)
WAITING, OPEN, DROPPED, COMPLETE = range(4)
TOLERANCE = 1e-9  # values of T this close are a tie

_BRANCH = record_dtype(
    {
        **dict.fromkeys(("index", "rho", "to_enemy", "cover", "status", "terms_due"), np.int64),
        "partial": np.float64,  # rho and the terms so far; T once complete
        "bound": np.float64,  # `partial` and the other terms' ceilings
    }
)
_TERM = record_dtype(
    {
        "ceiling": np.float64,
        "untouched_value": np.float64,  # the term under any plan that does not bear on it
        **dict.fromkeys(("is_due", "is_untouched"), np.int32),
    }
)
_TALLY = record_dtype(
    dict.fromkeys(("current", "chosen", "cutoffs"), np.int64)
    | dict.fromkeys(("best", "worst"), np.float64)
)


class Workspace(NamedTuple):
    """The planner's working memory."""

    exchange: Exchange
    branches: np.ndarray  # one a plan; `index` is its place in the exchange's plans of ply 0
    terms: np.ndarray  # of the current branch, by the enemy's slot
    tally: np.ndarray  # one record
    distances: np.ndarray

    @classmethod
    def of(cls, game: Game) -> "Workspace":
        branches, terms = np.zeros(MAX_PLANS, _BRANCH), np.zeros(2 * MAX_UNITS, _TERM)
        distances = np.zeros((MAX_SIDE, MAX_SIDE), np.int8)
        return cls(Exchange.of(game), branches, terms, np.zeros(1, _TALLY), distances)

    def begin(self, root: Record) -> np.ndarray:
        """List the acting unit's plans. Returns their branches, in the order that breaks ties."""
        self.exchange.states[0], self.exchange.progress[0] = root, (0, 0, 0)
        self.terms["untouched_value"], self.tally[0] = np.nan, (0, 0, 0, -np.inf, np.inf)
        found = self.branches[: _list_branches(self)]
        return found.take(np.lexsort((-found["cover"], found["to_enemy"], -found["rho"])))


@kernel
def _list_branches(work: Workspace) -> int:
    root, listed = work.exchange.states[0], work.exchange.plans[0]
    enemies = stack_array(ROWS, np.int32)
    for row in range(ROWS):
        enemies[row] = root.held[1 - root.player, row]
    write_distances(root, enemies, work.distances)
    count = plans.list_plans(root, root.actor, not root.attacking, ANYONE, listed)
    for index in range(count):
        branch, plan = work.branches[index], plan_at(listed, index)
        row, column = plans.destination(root.units[root.actor], plan)
        branch.index, branch.status, branch.terms_due = index, WAITING, 0
        branch.rho = plans.payoff(root, root.actor, plan)
        branch.to_enemy, branch.cover = work.distances[row, column], cover(root, row, column)
    return count


@kernel
def advance(
    work: Workspace, branches: np.ndarray, outlook: Outlook, prune: int, limit: int
) -> bool:
    """Work until the nodes reach the limit; returns whether every branch is settled."""
    exchange, tally, progress = work.exchange, work.tally[0], work.exchange.progress[0]
    while tally.current < len(branches):
        branch = branches[tally.current]
        if branch.status == WAITING:
            if progress.nodes >= limit:
                return False
            _open_branch(work, branch, outlook)
        elif progress.ply > 0:
            if not walk(exchange, outlook, limit):
                return False
            _add_term(branch, work.terms[progress.enemy], value_of(exchange.frames[1]))
        elif branch.terms_due == 0:
            _complete(branch, tally)
        elif _is_dropped(branch, tally, prune):
            branch.status = DROPPED
            tally.current, tally.cutoffs = tally.current + 1, tally.cutoffs + 1
        else:
            progress.enemy = _next_enemy(work.terms)
            open_ply(exchange, 1)
    return True


@inline
def _is_dropped(branch: Record, tally: Record, prune: int) -> bool:
    if prune == BOUND:
        return branch.bound <= tally.best + TOLERANCE
    # Unsound: the terms to come can be positive.
    return prune == WORST and branch.partial < tally.worst - TOLERANCE and tally.worst < np.inf


@jitable
def _open_branch(work: Workspace, branch: Record, outlook: Outlook) -> None:
    """Carry out the branch's plan, and see which terms are due and how large each could be."""
    root, after = work.exchange.states[0], work.exchange.states[1]
    plan = plan_at(work.exchange.plans[0], branch.index)
    target = plans.target_of(root, root.actor, plan)
    copy_record(after, root)
    plans.carry_out(after, root.actor, plan)
    work.exchange.progress[0].nodes += 1
    branch.status, branch.partial, branch.bound = OPEN, branch.rho, branch.rho
    # A destroyed unit frees its cell, which may change anyone's plans.
    all_live = target < 0 or min(after.units[target].health, after.units[root.actor].health) > 0
    for term in work.terms:
        term.is_due = False
    for enemy in army(after, 1 - after.player):
        term = work.terms[enemy]
        term.is_due = is_engaged(after, enemy, outlook.depth)
        if term.is_due:
            is_near = may_meet(after, enemy, after.actor, outlook.depth)
            term.is_untouched = all_live and enemy != target and not is_near
            is_known = term.is_untouched and not np.isnan(term.untouched_value)
            term.ceiling = term.untouched_value if is_known else ceiling(after, enemy, outlook)
            branch.bound += term.ceiling
            branch.terms_due += 1


@inline
def _next_enemy(terms: np.ndarray) -> int:
    """Those on whom the plan bears come first: their terms tell the plans apart."""
    found = -1
    for enemy in range(len(terms)):
        if terms[enemy].is_due:
            if not terms[enemy].is_untouched:
                return enemy
            found = enemy
    return found


@inline
def _add_term(branch: Record, term: Record, value: float) -> None:
    branch.partial += value
    branch.bound += value - term.ceiling
    branch.terms_due -= 1
    term.is_due = False
    if term.is_untouched:
        term.untouched_value = value


@inline
def _complete(branch: Record, tally: Record) -> None:
    branch.status = COMPLETE
    if branch.partial > tally.best + TOLERANCE:
        tally.best, tally.chosen = branch.partial, tally.current
    tally.worst = min(tally.worst, branch.partial)
    tally.current += 1
