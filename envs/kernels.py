"""The compiled loops over a batch of positions. `games` lists the rows to work on.

The arguments from `games` on have a row for each game, so that threads can take a range each.
"""

import numpy as np

from .chance import Rng, random_choice
from .compiled import inline, kernel
from .game import FORFEIT, RUNNING, Record, Rules, View
from .primitives import prefetch, record_dtype

MOVER = -1  # as an observer: whoever is to move
CHECK, PLAY = 1, 2  # the passes of `play_actions`, as bits
_READ_AHEAD = 6  # games; large records lie too far apart for the processor to guess the next


# What is kept about a game beside its position.
TALLY = record_dtype(
    dict.fromkeys(("episodes", "steps", "step_limit", "illegal_moves"), np.int64)
    | dict.fromkeys(("terminated", "truncated", "over"), np.bool_)
)


@kernel
def start_games(
    rules: Rules, states: np.ndarray, tallies: np.ndarray, rngs: np.ndarray, games: np.ndarray
) -> None:
    for game in games:
        _start(rules, states[game], tallies[game], rngs[game])


@inline
def _start(rules: Rules, state: Record, tally: Record, rng: Rng) -> None:
    state.player = state.end = state.score = 0
    rules.start(state, rng)
    tally.episodes += 1
    tally.steps = tally.illegal_moves = 0
    tally.terminated = tally.truncated = tally.over = False


@kernel
def play_actions(
    rules: Rules,
    num_actions: int,
    states: np.ndarray,
    tallies: np.ndarray,
    rngs: np.ndarray,
    is_step: bool,
    passes: int,
    games: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
) -> int:
    """Play every action or none. Returns how many are illegal, and marks their rewards NaN.

    A step is counted, and restarts a finished game instead; an opponent's reply is no step.
    Threads must all have checked before any plays, so they make the two `passes` one at a time.
    """
    illegal = 0
    for row in range(len(games) if passes & CHECK else 0):
        _read_ahead(states, games, row)
        game, action = games[row], actions[row]
        allowed = 0 <= action < num_actions and (
            (is_step and tallies[game].over) or rules.allows(states[game], action)
        )
        rewards[row] = 0.0 if allowed else np.nan
        illegal += int(not allowed)
    if illegal or not passes & PLAY:
        return illegal
    for row, game in enumerate(games):
        _read_ahead(states, games, row)
        state, tally = states[game], tallies[game]
        if is_step and tally.over:
            _start(rules, state, tally, rngs[game])
        else:
            rewards[row] = rules.play(state, actions[row], rngs[game])
            _count_move(state, tally, is_step)
    return 0


@inline
def _read_ahead(states: np.ndarray, games: np.ndarray, row: int) -> None:
    if row + _READ_AHEAD < len(games):
        prefetch(states[games[row + _READ_AHEAD]])


@kernel
def forfeit_games(
    states: np.ndarray, tallies: np.ndarray, games: np.ndarray, players: int, is_step: bool
) -> None:
    """End these games against the player to move."""
    for game in games:
        state = states[game]
        state.end = FORFEIT
        if players > 1:
            state.score = 2 * state.player - 1
        _count_move(state, tallies[game], is_step)


@inline
def _count_move(state: Record, tally: Record, is_step: bool) -> None:
    """Both flags hold for a death on the limit's own step, as under Gymnasium's TimeLimit."""
    tally.steps += int(is_step)
    tally.terminated = state.end > RUNNING
    tally.truncated = state.end < RUNNING or 0 < tally.step_limit == tally.steps
    tally.over = tally.terminated or tally.truncated


@kernel
def write_masks(rules: Rules, states: np.ndarray, games: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(games)):
        _write_mask(rules, states[games[row]], masks[row])


@inline
def _write_mask(rules: Rules, state: Record, mask: np.ndarray) -> None:
    # A game that was only cut short keeps its moves: learners bootstrap from there.
    if state.end <= RUNNING:
        rules.write_mask(state, mask)


@kernel
def write_observations(
    rules: Rules,
    view: View,
    states: np.ndarray,
    observers: np.ndarray,
    games: np.ndarray,
    out: np.ndarray,
    flat_out: np.ndarray,
    masks: np.ndarray,
) -> None:
    """Also writes `masks`, unless it has no rows."""
    for row in range(len(games)):
        _read_ahead(states, games, row)
        flat_out[row][:] = 0  # here, and not all at once, so that `write` finds it in the cache
        state, observer = states[games[row]], observers[games[row]]
        view.write(rules, state, state.player if observer == MOVER else observer, out[row])
        if len(masks):
            _write_mask(rules, state, masks[row])


@kernel
def choose_randomly(masks: np.ndarray, rngs: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = random_choice(rngs[row], masks[row])
