"""The compiled loops over a batch of positions. `games` lists the rows to work on.

The arguments from `games` on have a row for each game. The `pool` splits those rows.
"""

from typing import Any

import numpy as np

from ..jit.compiled import inline, jitable, kernel
from ..jit.primitives import clear, load_field, prefetch, record_dtype
from ..jit.threads import ThreadPool, over_rows
from .rng import Rng, random_choice
from .rules import FORFEIT, RUNNING, Record, Rules, View, utility

MOVER = -1  # as an observer: whoever is to move
# The rows of the `info` array that is written with the observations. `Game.info_fields` follow.
SCORE, OBSERVER, END, INFO_FIELDS = range(4)
_READ_AHEAD = 6  # games; large records lie too far apart for the processor to guess the next

# The counters that are kept beside a game's position. Its flags have an array of their own,
# `[FLAGS, games]`, since every step copies them.
COUNTERS = record_dtype(
    dict.fromkeys(("episodes", "steps", "step_limit", "illegal_moves"), np.int64)
)
TERMINATED, TRUNCATED, OVER = FLAGS = range(3)


def new_counters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The counters and the flags of that many games."""
    return np.zeros(size, COUNTERS), np.zeros((len(FLAGS), size), bool)


@kernel
def start_games(
    rules: Rules,
    states: np.ndarray,
    counters: np.ndarray,
    flags: np.ndarray,
    rngs: np.ndarray,
    games: np.ndarray,
) -> None:
    for game in games:
        start_game(rules, states[game], counters[game], flags[:, game], rngs[game])


@inline
def start_game(rules: Rules, state: Record, counters: Record, flags: np.ndarray, rng: Rng) -> None:
    state.player = state.end = state.score = 0
    rules.start(state, rng)
    counters.episodes += 1
    counters.steps = counters.illegal_moves = 0
    flags[TERMINATED] = flags[TRUNCATED] = flags[OVER] = False


@kernel
def play_actions(
    pool: ThreadPool,
    rules: Rules,
    num_actions: int,
    states: np.ndarray,
    counters: np.ndarray,
    flags: np.ndarray,
    rngs: np.ndarray,
    is_step: bool,
    games: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
) -> int:
    """Play every action or none. Returns how many are illegal, and marks their rewards NaN.

    A step is counted, and restarts a finished game instead; an opponent's reply is no step.
    """
    moves = (rules, states, flags, is_step, games, actions, rewards)
    illegal = over_rows(pool, len(games), _check_rows, (moves, num_actions))
    return illegal if illegal else over_rows(pool, len(games), _play_rows, (moves, counters, rngs))


@jitable
def _check_rows(moves: tuple[Any, ...], num_actions: int, first: int, end: int) -> int:
    rules, states, flags, is_step, games, actions, rewards = moves
    illegal = 0
    for row in range(first, end):
        _read_ahead(states, games, row)
        game, action = games[row], actions[row]
        allowed = 0 <= action < num_actions and (
            (is_step and flags[OVER, game])
            or (states[game].end == RUNNING and rules.allows(states[game], action))
        )
        rewards[row] = 0.0 if allowed else np.nan
        illegal += int(not allowed)
    return illegal


@jitable
def _play_rows(
    moves: tuple[Any, ...], counters: np.ndarray, rngs: np.ndarray, first: int, end: int
) -> int:
    rules, states, flags, is_step, games, actions, rewards = moves
    for row in range(first, end):
        _read_ahead(states, games, row)
        game = games[row]
        state, own_counters = states[game], counters[game]
        if is_step and flags[OVER, game]:
            start_game(rules, state, own_counters, flags[:, game], rngs[game])
        else:
            rewards[row] = rules.play(state, actions[row], rngs[game])
            count_move(state, own_counters, flags[:, game], is_step)
    return 0


@inline
def _read_ahead(states: np.ndarray, games: np.ndarray, row: int) -> None:
    if row + _READ_AHEAD < len(games):
        prefetch(states[games[row + _READ_AHEAD]])


@kernel
def forfeit_games(
    states: np.ndarray,
    counters: np.ndarray,
    flags: np.ndarray,
    games: np.ndarray,
    players: int,
    is_step: bool,
) -> None:
    """End these games against the player to move."""
    for game in games:
        state = states[game]
        state.end = FORFEIT
        if players > 1:
            state.score = 2 * state.player - 1
        count_move(state, counters[game], flags[:, game], is_step)


@kernel
def count_steps(
    states: np.ndarray, counters: np.ndarray, flags: np.ndarray, games: np.ndarray
) -> None:
    for game in games:
        count_move(states[game], counters[game], flags[:, game], True)


@inline
def count_move(state: Record, counters: Record, flags: np.ndarray, is_step: bool) -> None:
    """Both flags hold for a death on the limit's own step, as under Gymnasium's TimeLimit."""
    counters.steps += int(is_step)
    flags[TERMINATED] = state.end > RUNNING
    flags[TRUNCATED] = state.end < RUNNING or 0 < counters.step_limit == counters.steps
    flags[OVER] = flags[TERMINATED] or flags[TRUNCATED]


@kernel
def write_masks(
    pool: ThreadPool, rules: Rules, states: np.ndarray, games: np.ndarray, masks: np.ndarray
) -> None:
    over_rows(pool, len(games), _mask_rows, (rules, states, games, masks))


@jitable
def _mask_rows(
    rules: Rules, states: np.ndarray, games: np.ndarray, masks: np.ndarray, first: int, end: int
) -> int:
    clear(masks[first:end])
    for row in range(first, end):
        write_legal(rules, states[games[row]], masks[row])
    return 0


@inline
def write_legal(rules: Rules, state: Record, mask: np.ndarray) -> None:
    # A game that was only truncated keeps its moves: learners bootstrap from there.
    if state.end <= RUNNING:
        rules.write_mask(state, mask)


@kernel
def write_observations(
    pool: ThreadPool,
    rules: Rules,
    view: View,
    states: np.ndarray,
    observers: np.ndarray,
    games: np.ndarray,
    out: np.ndarray,
    masks: np.ndarray,
    info: np.ndarray,
    info_offsets: np.ndarray,
) -> None:
    """Also writes `masks` and `info`, `[field, game]`, unless they have no rows."""
    outputs = (out, masks, info, info_offsets)
    over_rows(pool, len(games), _observe_rows, (rules, view, states, observers, games, outputs))


@jitable
def _observe_rows(
    rules: Rules,
    view: View,
    states: np.ndarray,
    observers: np.ndarray,
    games: np.ndarray,
    outputs: tuple[np.ndarray, ...],
    first: int,
    end: int,
) -> int:
    out, masks, info, info_offsets = outputs
    clear(masks[first:end])
    for row in range(first, end):
        _read_ahead(states, games, row)
        state, observer = states[games[row]], observers[games[row]]
        player = state.player if observer == MOVER else observer
        if len(info):
            info[SCORE, row], info[OBSERVER, row] = utility(state, player), player
            info[END, row] = state.end
            for place in range(len(info_offsets)):
                info[INFO_FIELDS + place, row] = load_field(state, info_offsets[place])
        clear(out[row])  # here, and not all at once, so that `write` finds it in the cache
        view.write(rules, state, player, out[row])
        if len(masks):
            write_legal(rules, state, masks[row])
    return 0


@kernel
def choose_randomly(masks: np.ndarray, rngs: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = random_choice(rngs[row], masks[row])
