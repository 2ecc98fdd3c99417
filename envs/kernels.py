"""The compiled loops over a batch of positions. `games` lists the rows to work on."""

import numpy as np

from .chance import random_choice
from .compiled import kernel
from .game import RUNNING, Rules, View

MOVER = -1  # as an observer: whoever is to move
OUTSIDE_ACTION_SPACE = -1


@kernel
def start_games(rules: Rules, states: np.ndarray, rngs: np.ndarray, games: np.ndarray) -> None:
    for game in games:
        state = states[game]
        state.player = state.end = state.score = 0
        rules.start(state, rngs[game])


@kernel
def play_actions(
    rules: Rules,
    num_actions: int,
    states: np.ndarray,
    rngs: np.ndarray,
    games: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
) -> int:
    """Play every action or none. Returns how many are illegal, and marks their rewards NaN."""
    illegal = 0
    for row in range(len(games)):
        if not 0 <= actions[row] < num_actions:
            return OUTSIDE_ACTION_SPACE
        allowed = rules.allows(states[games[row]], actions[row])
        rewards[row] = 0.0 if allowed else np.nan
        illegal += int(not allowed)
    if illegal == 0:
        for row in range(len(games)):
            rewards[row] = rules.play(states[games[row]], actions[row], rngs[games[row]])
    return illegal


@kernel
def count_step(
    ends: np.ndarray,
    steps: np.ndarray,
    limit: int,
    over: np.ndarray,
    games: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
) -> None:
    """Both flags hold for a death on the limit's own step, as under Gymnasium's TimeLimit."""
    for row, game in enumerate(games):
        steps[game] += 1
        terminated[row] = ends[game] > RUNNING
        truncated[row] = ends[game] < RUNNING or steps[game] == limit
        over[game] = terminated[row] or truncated[row]


@kernel
def write_masks(rules: Rules, states: np.ndarray, games: np.ndarray, masks: np.ndarray) -> None:
    for row in range(len(games)):
        # A game that was only cut short keeps its moves: learners bootstrap from there.
        if states[games[row]].end <= RUNNING:
            rules.write_mask(states[games[row]], masks[row])


@kernel
def write_observations(
    rules: Rules,
    view: View,
    states: np.ndarray,
    games: np.ndarray,
    observers: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(games)):
        state, observer = states[games[row]], observers[games[row]]
        view.write(rules, state, state.player if observer == MOVER else observer, out[row])


@kernel
def choose_randomly(masks: np.ndarray, rngs: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = random_choice(rngs[row], masks[row])
