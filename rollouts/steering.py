"""Rollouts in which the caller, and not the game, decides what chance does."""

from collections.abc import Callable, Sequence

import numpy as np

from ..common.errors import UsageError
from ..envs.core.outcomes import Outcomes
from ..envs.core.state import States, records_of
from ..policies.policy import Policy
from .rollout import Rollout, gather
from .steppers import Envs, NativeStepper, stepper_of


def steered_rollout(
    envs: Envs,
    policy: Policy,
    steer: Callable[[States, np.ndarray], tuple[Outcomes, np.ndarray]],
    steps: int,
    seed: Sequence[int] | None = None,
) -> Rollout:
    """As `rollout`, in a bare batch of a game that lists its outcomes.

    At each step `steer(states, actions)` gives those actions' outcomes, as `back_up` finds them,
    and the number of the one that is to happen in each game.
    """
    if not isinstance(stepper := stepper_of(envs), NativeStepper):
        raise UsageError(
            "only a batch of one of gridplay's games, with no wrappers, can be steered"
        )

    def step(games: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        (odds, rewards, following), numbers = steer(stepper.batch.states.take(games), actions)
        chosen = np.arange(len(games)), numbers
        if not odds[chosen].all():
            raise UsageError("steer chose an outcome that cannot happen")
        places = (odds > 0).cumsum().reshape(odds.shape)[chosen] - 1
        return rewards[chosen], *stepper.batch.step_to(games, records_of(following)[places])

    if seed is not None or not stepper.started:
        stepper.reset(seed)
    return gather(stepper, [policy], steps, None, step)
