"""A small network inside a search's kernel: it observes a leaf and scores it, with no Python."""

import math
from typing import Any

import numpy as np

from ...envs.core.rng import Rng
from ...envs.core.rules import Record, View
from ...envs.jit.compiled import compiled, jitable
from ..search.evaluations import UNPROVEN, Evaluation, Scratch
from .compiled import Mlp


@compiled
class LeafNetwork(Evaluation):
    """An MLP, or a scorer whose critic follows its policy. One thread may use it."""

    observer: View
    actor: Mlp
    critic: Mlp
    by_rows: bool
    observation: np.ndarray
    rows: np.ndarray  # the same memory: a row an action, or a single one
    priors: np.ndarray
    summary: np.ndarray
    output: np.ndarray  # the critic's

    def evaluate(self, rules: Any, state: Record, mask: np.ndarray, with_priors: bool) -> float:
        """The value for the player to move; `priors` gets the policy. `mask` is working memory."""
        flat = self.rows.reshape(self.rows.size)
        for place in range(len(flat)):
            flat[place] = 0
        self.observer.write(rules, state, int(state.player), self.observation)
        if with_priors or self.by_rows:
            mask[:] = 0
            rules.write_mask(state, mask)
            self.write_priors(mask)
        if not self.by_rows:
            self.critic.forward(flat, self.output)
            return float(self.output[0])
        self.summary[:] = 0
        for action in range(len(mask)):
            if mask[action]:
                probability, row = self.priors[action], self.rows[action]
                for place in range(len(row)):
                    self.summary[place] += probability * np.float32(row[place])
        self.critic.forward(self.summary, self.output)
        return float(self.output[0])

    def write_priors(self, mask: np.ndarray) -> None:
        if self.by_rows:
            for action in range(len(mask)):
                if mask[action]:
                    self.actor.forward(self.rows[action], self.priors[action : action + 1])
        else:
            self.actor.forward(self.rows[0], self.priors)
        _softmax(self.priors, mask)

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        value = self.evaluate(rules, state, scratch.mask, False)
        return 0.0 if math.isnan(value) else min(max(value, -UNPROVEN), UNPROVEN)


@jitable
def _softmax(logits: np.ndarray, mask: np.ndarray) -> None:
    highest, total = np.float32(-np.inf), np.float32(0)
    for action in range(len(mask)):
        if mask[action]:
            highest = max(highest, logits[action])
    for action in range(len(mask)):
        logits[action] = np.exp(logits[action] - highest) if mask[action] else np.float32(0)
        total += logits[action]
    for action in range(len(mask)):
        logits[action] /= total
