"""A policy in the other seat of an environment."""

import numpy as np

from ..envs.core.batch import Batch
from .policy import OBSERVATION, Policy, Turn, inputs_for


class PolicyOpponent:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def __call__(
        self, batch: Batch, games: np.ndarray, is_new: np.ndarray, rngs: np.ndarray
    ) -> np.ndarray:
        if is_new.any():
            self.policy.reset(games[is_new])
        if self.policy.reads == OBSERVATION:
            inputs, masks = batch.observe(games, as_mover=True)
        else:
            inputs = inputs_for(self.policy, lambda: batch.states, games)
            masks = batch.states.masks(games)
        return self.policy.act(Turn(inputs, masks, games, rngs))
