"""Uniformly random legal play."""

import numpy as np

from ..envs.batch import random_actions
from ..envs.options import Options
from .policy import NOTHING, Policy, Turn


class RandomPolicy(Policy, Options):
    """A uniformly random legal action."""

    reads = NOTHING

    def act(self, turn: Turn) -> np.ndarray:
        return random_actions(turn.masks, turn.rngs)
