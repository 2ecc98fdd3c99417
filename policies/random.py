"""Uniformly random legal play."""

import numpy as np

from ..common.options import Options
from ..envs.core.batch import random_actions
from .policy import NOTHING, Policy, Turn


class RandomPolicy(Policy, Options):
    """A uniformly random legal action."""

    reads = NOTHING

    def act(self, turn: Turn) -> np.ndarray:
        return random_actions(turn.masks, turn.rngs)
