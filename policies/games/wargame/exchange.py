"""One term of the planner's T: what one enemy unit's replies are expected to cost.

That unit and the planner's own exchange plans while all others stand still. The enemy may attack
anyone; the planner's unit answers that enemy alone, so no loss is counted in two terms. In short:

    def value(state, ply):
        if ply == depth or the enemy or the unit to play is destroyed: return 0
        values = [rho(h) + value(state after h, ply + 1) for h in plans of the unit to play]
        return max(values) if it is the planner's, else the enemy model's choice among values

The call stack is an array of frames, so that the walk can pause after any node.
"""

from typing import NamedTuple

import numpy as np

from ....envs.core.game import Game
from ....envs.core.rules import Record
from ....envs.games.wargame.board import army, distance
from ....envs.games.wargame.combat import blow, losses, may_reach
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import copy_record, record_dtype
from .plans import ANYONE, MAX_PLANS, carry_out, list_plans, payoff, plan_at

MAX_DEPTH = 4
UNIFORM, GREEDY, MINIMAX = range(3)

_FRAME = record_dtype(
    {
        "total": np.float64,  # of the values that count so far
        **dict.fromkeys(("counted", "plans", "tried"), np.int64),
        "rho": np.int64,  # of the plan being tried, for the planner
        "least_rho": np.int64,  # a greedy enemy plays only the plans that have it
    }
)
_PROGRESS = record_dtype(dict.fromkeys(("ply", "enemy", "nodes"), np.int64))


class Outlook(NamedTuple):
    depth: int  # plans in a row, the planner's first one included
    model: int


class Exchange(NamedTuple):
    """An exchange under way. Ply 0 is the planner's position, and ply 1 follows its plan."""

    states: np.ndarray
    frames: np.ndarray
    plans: np.ndarray  # [ply, MAX_PLANS, 4]
    progress: np.ndarray  # one record; its `ply` is 0 between exchanges

    @classmethod
    def of(cls, game: Game) -> "Exchange":
        states, frames = np.zeros(MAX_DEPTH + 1, game.dtype), np.zeros(MAX_DEPTH, _FRAME)
        plans = np.zeros((MAX_DEPTH, MAX_PLANS, 4), np.int64)
        return cls(states, frames, plans, np.zeros(1, _PROGRESS))


@jitable
def open_ply(exchange: Exchange, ply: int) -> None:
    """The start of the call: list the plans of the unit to play."""
    frame, state, enemy = exchange.frames[ply], exchange.states[ply], exchange.progress[0].enemy
    slot, only = (enemy, ANYONE) if ply % 2 else (state.actor, enemy)
    exchange.progress[0].ply = ply
    frame.total = frame.counted = frame.plans = frame.tried = frame.least_rho = 0
    if state.units[slot].health > 0 and state.units[enemy].health > 0:
        frame.plans = list_plans(state, slot, True, only, exchange.plans[ply])


@jitable
def walk(exchange: Exchange, outlook: Outlook, node_limit: int) -> bool:
    """Go on until the nodes reach the limit. Once finished, the term is `value_of(frames[1])`."""
    progress = exchange.progress[0]
    while progress.ply > 0:
        ply = progress.ply
        frame, state, is_reply = exchange.frames[ply], exchange.states[ply], ply % 2 == 1
        if frame.tried == frame.plans:
            progress.ply -= 1
            if ply > 1:
                _count(exchange.frames[ply - 1], value_of(frame), not is_reply, outlook.model)
            continue
        if progress.nodes >= node_limit:
            return False
        plan = plan_at(exchange.plans[ply], frame.tried)
        slot = progress.enemy if is_reply else state.actor
        frame.rho = payoff(state, slot, plan) * (-1 if is_reply else 1)
        frame.tried += 1
        progress.nodes += 1
        if is_reply and outlook.model == GREEDY:
            if frame.rho > frame.least_rho:
                continue
            if frame.rho < frame.least_rho:
                frame.least_rho, frame.total, frame.counted = frame.rho, 0.0, 0
        if ply + 1 == outlook.depth:
            _count(frame, 0.0, is_reply, outlook.model)
        else:
            copy_record(exchange.states[ply + 1], state)
            carry_out(exchange.states[ply + 1], slot, plan)
            open_ply(exchange, ply + 1)
    return True


@inline
def value_of(frame: Record) -> float:
    return frame.total / max(frame.counted, 1)


@inline
def _count(frame: Record, later: float, is_reply: bool, model: int) -> None:
    """The return from the call: the plan being tried now has a value."""
    value = frame.rho + later
    if frame.counted == 0 or (is_reply and model != MINIMAX):
        frame.total += value
        frame.counted += 1
    else:
        frame.total = min(frame.total, value) if is_reply else max(frame.total, value)


@inline
def may_meet(state: Record, enemy: int, slot: int, depth: int) -> bool:
    """Whether one of the planner's units could have any part in the exchange with `enemy`."""
    foe, unit = state.units[enemy], state.units[slot]
    span = depth // 2 * foe.movement + foe.max_range
    if slot == state.actor and depth > 2:
        span += unit.movement + max(unit.max_range - foe.max_range, 0)
    return unit.health > 0 and distance(foe, unit.row, unit.column) <= span


@jitable
def is_engaged(state: Record, enemy: int, depth: int) -> bool:
    """If not, the term is 0 and no reply need be listed."""
    found = False
    for slot in army(state, state.player):
        found |= may_meet(state, enemy, slot, depth)
    return found and depth > 1 and state.units[enemy].health > 0


@jitable
def ceiling(state: Record, enemy: int, outlook: Outlook) -> float:
    """A bound on an engaged enemy's term, found without listing a reply.

    An enemy that chooses can always stand still, so only a random one's term can be positive.
    """
    foe, unit = state.units[enemy], state.units[state.actor]
    if outlook.model == UNIFORM and outlook.depth > 3:
        return float(foe.health)
    reply = _blunder_ceiling(state, foe) if outlook.model == UNIFORM else 0.0
    answer = blow(unit.attack, unit.health, foe.defence) if outlook.depth > 2 else 0
    return min(reply + answer, float(foe.health))


@inline
def _blunder_ceiling(state: Record, foe: Record) -> float:
    """With k targets that would get the better of it, at most k in k + 1 replies attack one."""
    most = targets = 0
    for slot in army(state, state.player):
        unit = state.units[slot]
        gap = max(foe.min_range, unit.min_range)  # from which it is struck back, if from any
        if unit.health > 0 and gap <= foe.max_range and may_reach(foe, unit.row, unit.column):
            dealt, taken = losses(state, foe, unit, gap, 0)
            most, targets = max(most, taken - dealt), targets + int(taken > dealt)
    return most * targets / (targets + 1)
