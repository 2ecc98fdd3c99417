"""Game seeds from a user's seed: each purpose has its own stream, so none replays another's."""

from enum import IntEnum

import numpy as np

from .options import whole_number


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
