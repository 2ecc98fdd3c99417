"""The games that a run has under way, as arrays for its checkpoint.

Positions are kept as their text: it is checked when read, and outlasts a change of layout.
"""

import json

import numpy as np

from ..envs.chance import RNG_DTYPE
from ..envs.errors import UsageError
from .drivers import Driver, NativeDriver


def save_games(driver: Driver) -> dict[str, np.ndarray]:
    """Nothing for an outside env, whose games begin anew when a run is resumed."""
    if not isinstance(driver, NativeDriver):
        return {}
    batch = driver.batch
    driver.ready(batch.everyone)
    texts = json.dumps([state.to_text() for state in batch.states])
    return {
        "positions": np.frombuffer(texts.encode(), np.uint8),
        "generators": batch.rngs["counter"].view(np.int64),
        "seats": batch.seats,
        "steps": batch.tallies["steps"],
        "returns": driver.returns,
    }


def restore_games(driver: Driver, saved: dict[str, np.ndarray]) -> bool:
    """Returns whether there were any."""
    if not saved or not isinstance(driver, NativeDriver):
        return False
    batch = driver.batch
    batch.start(batch.everyone)
    try:
        texts = json.loads(saved["positions"].tobytes())
        records = [batch.read_position({"position": text}) for text in texts]
        batch.records[:] = np.concatenate(records).reshape(batch.records.shape)  # type: ignore[arg-type]
        batch.rngs[:] = saved["generators"].view(RNG_DTYPE)
        if batch.opponent is not None:
            batch.seats[:] = saved["seats"] & 1
        batch.tallies["steps"], driver.returns[:] = saved["steps"], saved["returns"]
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"the checkpoint's unfinished games are damaged: {error}") from None
    return True
