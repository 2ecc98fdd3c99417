"""A policy in the other seat of one of our games."""

import numpy as np

from ..envs.core.batch import Batch
from .policy import OBSERVATION, Policy, Turn, ask, require_bare


class PolicyOpponent:
    """Batches that share a policy each have a `first_game`, so that it can tell theirs apart."""

    def __init__(self, policy: Policy, first_game: int = 0) -> None:
        self.policy, self._first_game = require_bare(policy), first_game

    def __call__(
        self, batch: Batch, games: np.ndarray, is_new: np.ndarray, rngs: np.ndarray
    ) -> np.ndarray:
        places = games + self._first_game
        if is_new.any():
            self.policy.reset(places[is_new])
        if self.policy.reads == OBSERVATION:
            inputs, masks = batch.observe(games, as_mover=True)
        else:
            inputs, masks = None, batch.states.masks(games)
        turn = Turn(inputs, masks, places, rngs, batch.observation_space)
        return ask(self.policy, turn, lambda: batch.states, games)[0]
