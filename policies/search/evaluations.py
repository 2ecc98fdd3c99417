"""How a search scores a leaf: the contract, and the evaluations that need only the rules."""

from typing import Any, NamedTuple

import numpy as np

from ...common.errors import RulesError
from ...envs.core.game import Game
from ...envs.core.rng import Rng, count_marked, random_below
from ...envs.core.rules import RUNNING, STUCK, Record, utility
from ...envs.core.state import State
from ...envs.jit.compiled import Hooks, compiled, inline, jitable
from ...envs.jit.primitives import copy_record

UNPROVEN = 0.999  # the furthest from 0 that a mere estimate is reported
MAX_PLAYOUT_MOVES = 10_000  # a user's game may never end; it then counts as a draw
_NEGLIGIBLE_WEIGHT = 0.05  # of a discounted reward, at which a playout stops


class Scratch(NamedTuple):
    """Working memory that an evaluation may overwrite."""

    states: np.ndarray  # four records
    mask: np.ndarray  # int8, an entry an action
    actions: np.ndarray  # int64, likewise

    @classmethod
    def of(cls, game: Game) -> "Scratch":
        actions = np.zeros(game.num_actions, np.int64)
        return cls(np.zeros(4, game.dtype), actions.astype(np.int8), actions)


class Evaluation(Hooks):
    """A guess at who is winning."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        """For the player to move in a running game. The search began at `root`.

        With two players it lies from -1 to 1. With one, it is the discounted reward to come.
        """
        raise NotImplementedError

    def bonus(self, rules: Any, state: Record, rng: Rng, scratch: Scratch) -> float:
        """What minimax adds, once, to the mean of its draws of `value`."""
        return 0.0

    def terms(self, state: State, action: int) -> dict[str, float]:
        """The parts of a move's value, for `analyze` to show."""
        return {}


@inline
def for_player(value: float, owner: int, player: int) -> float:
    """A value changes sign with the player, never with the ply: a player may move twice."""
    return value if owner == player else -value


@inline
def squash(amount: float, scale: float) -> float:
    """Any amount as a value strictly inside -1..1; `scale` gives a half."""
    return amount / (abs(amount) + scale)


def as_reported(value: float, players: int) -> float:
    """A mean of estimates. One player's is in units of reward, and has no bounds."""
    return unproven(value) if players == 2 else float(value) + 0.0


def unproven(value: float) -> float:
    """An estimate as it is reported: short of a proof's 1 or -1, and with no negative zero."""
    return float(np.clip(value, -UNPROVEN, UNPROVEN)) + 0.0


@compiled
class Estimate(Evaluation):
    """The rules' own `estimate`."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        return rules.estimate(state)


@compiled
class RandomPlayout(Evaluation):
    """The result of one game of uniformly random moves."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game = scratch.states[0]
        copy_record(game, state)
        for _ in range(MAX_PLAYOUT_MOVES):
            rules.play(game, rules.random_action(game, rng, scratch.mask), rng)
            if game.end != RUNNING:
                break
        return float(utility(game, state.player))


@compiled
class TacticalPlayout(Evaluation):
    """The result of one game of random moves that take a win, and avoid giving one away."""

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game = scratch.states[0]
        copy_record(game, state)
        for _ in range(MAX_PLAYOUT_MOVES):
            if count_wins(rules, game, rng, scratch):
                return 1.0 if game.player == state.player else -1.0
            rules.play(game, _safe_action(rules, game, rng, scratch), rng)
            if game.end != RUNNING:
                break
        return float(utility(game, state.player))


@compiled
class RewardPlayout(Evaluation):
    """One player's discounted rewards under random moves.

    If it `is_careful`, a move that ends the game for no reward is made only where all of them do.
    """

    discount: float
    is_careful: bool

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        game, total, weight = scratch.states[0], 0.0, 1.0
        copy_record(game, state)
        for _ in range(MAX_PLAYOUT_MOVES):
            if self.is_careful:
                reward = _play_carefully(rules, game, rng, scratch)
            else:
                reward = rules.play(game, rules.random_action(game, rng, scratch.mask), rng)
            total, weight = total + weight * reward, weight * self.discount
            if game.end != RUNNING or weight < _NEGLIGIBLE_WEIGHT:
                break
        return total


@jitable
def _play_carefully(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> float:
    before, untried, reward = scratch.states[2], scratch.actions, 0.0
    copy_record(before, state)
    scratch.mask[:] = 0
    rules.write_mask(state, scratch.mask)
    if count_marked(scratch.mask) == 0:
        raise RulesError(STUCK)
    for left in range(list_marked(scratch.mask, untried), 0, -1):
        place = random_below(rng, left)
        reward, untried[place] = (
            float(rules.play(state, int(untried[place]), rng)),
            untried[left - 1],
        )
        if state.end == RUNNING or reward > 0 or left == 1:
            break
        copy_record(state, before)
    return reward


@jitable
def count_wins(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """How many actions win at once for the player to move; `mask` marks them. Uses `states[1]`."""
    wins = 0
    scratch.mask[:] = 0
    rules.write_mask(state, scratch.mask)
    if count_marked(scratch.mask) == 0:
        raise RulesError(STUCK)
    for action in range(len(scratch.mask)):
        if scratch.mask[action]:
            scratch.mask[action] = wins_at_once(rules, state, action, rng, scratch)
            wins += scratch.mask[action]
    return wins


@inline
def wins_at_once(rules: Any, state: Record, action: int, rng: Rng, scratch: Scratch) -> bool:
    trial = scratch.states[1]
    copy_record(trial, state)
    rules.play(trial, action, rng)
    return trial.end != RUNNING and utility(trial, state.player) > 0


@jitable
def _safe_action(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """A random action after which the opponent has not won and cannot win at once; else any."""
    after, untried = scratch.states[2], scratch.actions
    scratch.mask[:] = 0
    rules.write_mask(state, scratch.mask)
    for left in range(list_marked(scratch.mask, untried), 1, -1):
        place = random_below(rng, left)
        action, untried[place] = untried[place], untried[left - 1]
        copy_record(after, state)
        rules.play(after, action, rng)
        if after.end != RUNNING:
            if utility(after, state.player) >= 0:
                return action
        elif after.player == state.player or not count_wins(rules, after, rng, scratch):
            return action
    return untried[0]


@inline
def list_marked(mask: np.ndarray, actions: np.ndarray) -> int:
    """Write the marked actions to the front of `actions`, and count them."""
    count = 0
    for action in range(len(mask)):
        actions[count] = action
        count += int(mask[action])
    return count
