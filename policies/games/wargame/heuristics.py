"""What the generic searches know about the wargame, and `expert`, which plays by it.

A unit of depth is one side's whole turn. The unit that is deciding tries every choice; after it
each unit plays the choice with the highest `move_score`, but for one enemy that tries its best few.
So the number of lines does not grow with the army.
"""

from typing import Any

import numpy as np

from ....common.options import option
from ....envs.core.rng import Rng
from ....envs.core.rules import RUNNING, Record, utility
from ....envs.games.wargame.board import army, cover, distance, has, next_living, slot_at
from ....envs.games.wargame.combat import has_target
from ....envs.games.wargame.game import Wargame
from ....envs.games.wargame.prospects import attack_gain, best_attack, danger, nearest, threat
from ....envs.games.wargame.rules import WargameRules, lead
from ....envs.jit.compiled import compiled, inline, jitable
from ....envs.jit.primitives import copy_record, lowest_bit
from ...search.evaluations import Evaluation, Scratch, for_player, squash
from ...search.heuristics import Heuristics, MoveOrdering
from ...search.minimax import AlphaBeta

# The weights of `move_score`, in health: rounded from a cross-entropy search in self-play.
_CAUTION, _HOLDING_FIRE = 1.5, -1.9
_DANGER, _DANGER_TO_GUNS, _MORTAL_DANGER = 0.15, 0.35, 2.1
_IN_TOWN, _COVER = 1.5, 0.3
_STEP_TO_TOWN, _STEP_TO_ENEMY, _STEP_TO_FRIEND = 0.3, 0.45, 0.5
_ALONE = 6  # cells from any friend; further is no worse

# The weights of `Balance`, in points: rounded from a logistic fit to the results of scripted games.
_UNIT, _HEALTH, _SHELTER, _AWAY = 0.2, 1.1, 0.2, 0.1
_OWN_THREAT, _OTHER_THREAT = 1.0, 0.5
_REMOTE = 7  # steps from a town; further is no worse
_HORIZON = 4  # turns; with fewer to come, what an army may yet do counts for less
_HALF_VALUE = _VICTORY = 10.0
_FORESIGHT = 2  # turns of either side

_REPLIES = 3  # that the enemy nearest to the deciding unit tries


def wargame_heuristics(game: Wargame) -> Heuristics:
    evaluations = {
        "balance": Balance(),
        "foresight": Foresight(_FORESIGHT),
        "tactical": ScriptedPlayout(),
    }
    return Heuristics(
        ScriptedMoves(), evaluations, opening_moves=sum(map(len, game.setting.armies))
    )


@jitable
def move_score(state: Record, row: int, column: int) -> float:
    """What one of the acting unit's choices looks worth, without a search."""
    unit, own, other = state.units[state.actor], state.player, 1 - state.player
    if state.attacking:
        target = slot_at(state, other, row, column)
        if target < 0:
            return _HOLDING_FIRE
        return attack_gain(state, unit.row, unit.column, state.units[target], _CAUTION)
    peril = danger(state, row, column)
    return (
        best_attack(state, row, column, _CAUTION, _HOLDING_FIRE)
        - peril * (_DANGER_TO_GUNS if unit.min_range > 1 else _DANGER)
        - _MORTAL_DANGER * (peril == unit.health)
        + _IN_TOWN * has(state.towns, row, column)
        + _COVER * cover(state, row, column)
        - _STEP_TO_TOWN * state.to_town[row, column]
        - _STEP_TO_ENEMY * nearest(state, other, row, column)
        - _STEP_TO_FRIEND * min(nearest(state, own, row, column), _ALONE)
    )


@jitable
def _best_scored(rules: WargameRules, state: Record, taken: np.ndarray) -> int:
    """The best action that is not marked in `taken`; -1 if there is none."""
    best, most = -1, -np.inf
    for row in range(rules.height):
        columns = int(state.choices[row])
        while columns:
            column = lowest_bit(columns)
            columns &= columns - 1
            action = row * rules.width + column
            # Orange breaks ties in the opposite order, since it sees the map turned round.
            worth = -np.inf if taken[action] else move_score(state, row, column)
            if worth > most or (state.player == 1 and worth == most > -np.inf):
                best, most = action, worth
    return best


@compiled
class ScriptedMoves(MoveOrdering):
    def write_candidates(self, rules: Any, root: Record, state: Record, mask: np.ndarray) -> None:
        if state.turn == root.turn and state.actor == root.actor:
            rules.write_mask(state, mask)
            return
        is_key_reply = state.player != root.player and _is_nearest(state, root.units[root.actor])
        for _ in range(_REPLIES if is_key_reply else 1):
            action = _best_scored(rules, state, mask)
            if action >= 0:
                mask[action] = 1

    def priority(self, rules: Any, state: Record, action: int) -> float:
        return move_score(state, action // rules.width, action % rules.width)

    def may_end_soon(self, rules: Any, state: Record) -> bool:
        return state.attacking != 0 or state.turn == rules.turns  # a turn opens with no attack

    def completes_depth(self, rules: Any, root: Record, state: Record, action: int) -> bool:
        if next_living(state, state.player, state.actor + 1) >= 0:
            return False
        row, column = divmod(action, rules.width)
        return state.attacking != 0 or not has_target(state, state.actor, row, column)


@inline
def _is_nearest(state: Record, other: Record) -> bool:
    """Whether none of the acting unit's side is nearer to `other`, the first among equals."""
    gap = distance(state.units[state.actor], other.row, other.column)
    for slot in army(state, state.player):
        unit = state.units[slot]
        if unit.health > 0 and distance(unit, other.row, other.column) < gap + (slot < state.actor):
            return False
    return True


@compiled
class Balance(Evaluation):
    """The lead in points, the blows that are about to fall, and each army's strength and place."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        return squash(_balance(rules, state), _HALF_VALUE)


@jitable
def _balance(rules: WargameRules, state: Record) -> float:
    own, other = state.player, 1 - state.player
    weight = min(rules.turns - state.turn + 1, _HORIZON) / _HORIZON
    threats = _OWN_THREAT * threat(state, own) - _OTHER_THREAT * threat(state, other)
    return lead(state, own) + threats + weight * (_strength(state, own) - _strength(state, other))


@jitable
def _strength(state: Record, side: int) -> float:
    total = 0.0
    for slot in army(state, side):
        unit = state.units[slot]
        if unit.health > 0:
            total += _UNIT + _HEALTH * unit.health + _SHELTER * cover(state, unit.row, unit.column)
            total -= _AWAY * min(state.to_town[unit.row, unit.column], _REMOTE)
    return total


@compiled
class Foresight(Evaluation):
    """The mean of the balance now and after each of the next few turns, played by the script."""

    turns: int

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game, total = scratch.states[0], _balance(rules, state)
        copy_record(game, state)
        for _ in range(self.turns):
            _play_scripted_turn(rules, game, rng, scratch.mask)
            if game.end == RUNNING:
                total += for_player(_balance(rules, game), game.player, state.player)
            else:
                total += lead(game, state.player) + _VICTORY * utility(game, state.player)
        return squash(total / (self.turns + 1), _HALF_VALUE)


@jitable
def _play_scripted_turn(rules: WargameRules, state: Record, rng: Rng, scratch: np.ndarray) -> None:
    """Play out the side's turn, if the game is running."""
    mover = state.player
    scratch[:] = 0
    while state.end == RUNNING and state.player == mover:
        rules.play(state, _best_scored(rules, state, scratch), rng)


@compiled
class ScriptedPlayout(Evaluation):
    """The result of one game in which every unit plays its best-scored choice."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game = scratch.states[0]
        copy_record(game, state)
        while game.end == RUNNING:
            _play_scripted_turn(rules, game, rng, scratch.mask)
        return float(utility(game, state.player))


class Expert(AlphaBeta):
    """The strongest here: alpha-beta through the enemy's reply, then two scripted turns a leaf."""

    evaluation: str | None = option("foresight", "what scores a leaf")
