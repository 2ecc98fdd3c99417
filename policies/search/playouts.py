"""Evaluations that need nothing but the rules."""

from typing import Any

from ...envs.core.game import RUNNING, Record, utility
from ...envs.core.rng import Rng, random_below
from ...envs.jit.compiled import compiled, inline, jitable
from ...envs.jit.primitives import copy_record
from .heuristics import Evaluation, Scratch, list_marked

MAX_PLAYOUT_MOVES = 10_000  # a user's game may never end; it then counts as a draw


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


@jitable
def count_wins(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """How many actions win at once for the player to move; `mask` marks them. Uses `states[1]`."""
    wins = 0
    scratch.mask[:] = 0
    rules.write_mask(state, scratch.mask)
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
