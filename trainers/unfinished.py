"""The games that a run has under way, as tensors for its checkpoint.

Positions are kept as their text: it is checked when read, and outlasts a change of layout.
"""

import json

import numpy as np
import torch
from torch import Tensor

from ..common.errors import UsageError
from ..envs.core.rng import RNG_DTYPE
from ..policies.networks.checkpoint import checked, under
from ..rollouts.drivers import Driver, NativeDriver

_GAMES = "games."


def save_games(driver: Driver) -> dict[str, Tensor]:
    """Nothing for an outside env, whose games begin anew when a run is resumed."""
    if not isinstance(driver, NativeDriver):
        return {}
    batch = driver.batch
    driver.ready(batch.everyone)
    texts = json.dumps([state.to_text() for state in batch.states])
    arrays: dict[str, np.ndarray] = {
        "positions": np.frombuffer(texts.encode(), np.uint8),
        "generators": batch.rngs["counter"].view(np.int64),
        "seats": batch.seats,
        "steps": batch.counters["steps"],
        "returns": driver.returns,
    }
    return {_GAMES + name: torch.tensor(array.copy()) for name, array in arrays.items()}


def restore_games(driver: Driver, tensors: dict[str, Tensor]) -> bool:
    """Returns whether the checkpoint had any."""
    if not under(_GAMES, tensors) or not isinstance(driver, NativeDriver):
        return False
    batch = driver.batch
    text = checked(tensors, f"{_GAMES}positions", (None,), torch.uint8).numpy().tobytes()
    generators = checked(tensors, f"{_GAMES}generators", batch.rngs.shape, torch.int64).numpy()
    seats = checked(tensors, f"{_GAMES}seats", (driver.size,), torch.int64).numpy()
    steps = checked(tensors, f"{_GAMES}steps", (driver.size,), torch.int64).numpy()
    returns = checked(tensors, f"{_GAMES}returns", (driver.size,), torch.float64).numpy()
    try:
        states = [batch.game.from_text(position) for position in json.loads(text)]
        if len(states) != driver.size or any(state.terminal for state in states):
            raise UsageError(f"there must be {driver.size} running games")
        if not ((steps >= 0) & (steps < (batch.options.max_episode_steps or 2**62))).all():
            raise UsageError("a count of steps is out of range")
        if batch.opponent is not None and seats.tolist() != [state.player for state in states]:
            raise UsageError("the learner is not to move")
    except (RecursionError, TypeError, ValueError) as error:
        raise UsageError(f"the checkpoint's unfinished games are damaged: {error}") from None
    batch.start(batch.everyone)
    batch.records[:] = np.concatenate([state.batch.records for state in states])
    batch.rngs[:] = generators.view(RNG_DTYPE)
    if batch.opponent is not None:
        batch.seats[:] = seats
    batch.counters["steps"], driver.returns[:] = steps, returns
    return True
