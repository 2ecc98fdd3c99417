"""Game seeds from a user's seed: each purpose has its own stream, so none replays another's."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum

import numpy as np

from .options import whole_number

_restores_generators = True


class Stream(IntEnum):
    TRAINING = 0
    EVALUATION = 1
    ARENA = 2
    RECORDING = 3
    NETWORK = 4
    STRENGTH = 5
    VALIDATION = 6


def game_seeds(seed: int, stream: Stream, count: int, *key: int) -> list[int]:
    """`count` seeds; asking for more gives the same ones first. `key` picks a substream."""
    sequence = np.random.SeedSequence(whole_number("seed", seed, 0), spawn_key=(stream, *key))
    return (sequence.generate_state(count, np.uint64) >> np.uint64(1)).tolist()


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for a user's policy, and put them back afterwards."""
    with ExitStack() as stack:
        if _restores_generators:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(random.getrandbits(32))  # noqa: NPY002
        yield


def stop_restoring_generators() -> None:
    """For a process that is one policy's own: putting them back takes far longer than seeding."""
    global _restores_generators
    _restores_generators = False
