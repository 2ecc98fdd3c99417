"""Every position that an action may lead to, in a game whose rules list the outcomes of chance."""

from typing import NamedTuple

import numpy as np

from ...common.errors import UsageError
from ..jit.compiled import kernel
from ..jit.primitives import copy_record
from .rules import RUNNING, Rules
from .state import States, records_of


class Outcomes(NamedTuple):
    probabilities: np.ndarray  # [games, outcomes]
    rewards: np.ndarray  # [games, outcomes]
    states: States  # of the possible outcomes, in the order of `probabilities.nonzero()`


def outcomes_of(states: States, actions: np.ndarray) -> Outcomes:
    """The int64 `actions` must be legal."""
    game, shape = states.game, (len(states), states.game.num_outcomes)
    after, probabilities, rewards = records_of(states).copy(), np.zeros(shape), np.zeros(shape)
    _to_afterstates(game.rules, after, actions, probabilities, rewards)
    if probabilities.min(initial=0) < 0 or not (abs(probabilities.sum(axis=1) - 1) < 1e-6).all():
        raise UsageError(f"{game.name}'s write_outcomes must give probabilities that add up to 1")
    following = np.empty(np.count_nonzero(probabilities), game.dtype)
    _apply_outcomes(game.rules, after, probabilities, following, rewards)
    return Outcomes(probabilities, rewards, States(game, following))


@kernel
def _to_afterstates(
    rules: Rules,
    states: np.ndarray,
    actions: np.ndarray,
    probabilities: np.ndarray,
    rewards: np.ndarray,
) -> None:
    for row in range(len(states)):
        reward = rules.to_afterstate(states[row], actions[row])
        for outcome in range(rewards.shape[1]):
            rewards[row, outcome] = reward
        if states[row].end == RUNNING:
            rules.write_outcomes(states[row], probabilities[row])
        else:
            probabilities[row, 0] = 1


@kernel
def _apply_outcomes(
    rules: Rules,
    states: np.ndarray,
    probabilities: np.ndarray,
    following: np.ndarray,
    rewards: np.ndarray,
) -> None:
    count = 0
    for row in range(len(states)):
        for outcome in range(probabilities.shape[1]):
            if probabilities[row, outcome] > 0:
                copy_record(following[count], states[row])
                if states[row].end == RUNNING:
                    rewards[row, outcome] += rules.apply_outcome(following[count], outcome)
                count += 1
