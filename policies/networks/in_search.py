"""A small network inside a search's kernel: it observes a leaf and scores it, with no Python."""

import math
from typing import Any

import numpy as np

from ...envs.core.rng import Rng
from ...envs.core.rules import Record, View
from ...envs.jit.compiled import compiled, jitable, kernel
from ...envs.jit.primitives import clear
from ..search.evaluations import Evaluation, Scratch
from .compiled import Mlp

ACTOR_CRITIC, ACTION_VALUES, LOG_SAFETIES = range(3)  # what the actor's outputs are
KINDS_OF_OUTPUT = {"": ACTOR_CRITIC, "return": ACTION_VALUES, "risk": LOG_SAFETIES}
_MOST_SAFETY = 80  # a float32 holds e to the minus this


@compiled
class Leaves(Evaluation):
    """What a search asks of a network."""

    mean: float  # a value of v stands for a return of mean + std * v
    std: float
    limit: float  # of an estimate, either way
    priors: np.ndarray

    def evaluate(self, rules: Any, state: Record, mask: np.ndarray, with_priors: bool) -> float:
        """The value for the player to move. `priors` gets the policy, or the action values.

        `mask` is working memory.
        """
        raise NotImplementedError

    def value(self, rules: Any, root: Record, state: Record, rng: Rng, scratch: Scratch) -> float:
        value = self.evaluate(rules, state, scratch.mask, False)
        return 0.0 if math.isnan(value) else min(max(value, -self.limit), self.limit)


@compiled
class LeafNetwork(Leaves):
    """An MLP, or a scorer whose critic follows its policy. One thread may use it."""

    observer: View
    actor: Mlp
    critic: Mlp
    by_rows: bool
    kind: int  # of output
    observation: np.ndarray
    rows: np.ndarray  # the same memory: a row an action, or a single one
    summary: np.ndarray
    output: np.ndarray  # the critic's

    def evaluate(self, rules: Any, state: Record, mask: np.ndarray, with_priors: bool) -> float:
        flat, reads_actor = self.rows.reshape(self.rows.size), len(self.actor.features) > 0
        clear(flat)
        self.observer.write(rules, state, int(state.player), self.observation)
        if with_priors or self.by_rows or reads_actor or self.kind != ACTOR_CRITIC:
            mask[:] = 0
            rules.write_mask(state, mask)
            self.write_outputs(mask)
            if self.kind != ACTOR_CRITIC:
                return as_action_values(self.priors, mask, self.kind, self.std)
            _softmax(self.priors, mask)
        if self.by_rows:
            self.write_expected_row(mask)
        if self.by_rows or reads_actor:
            self.critic.forward(self.summary, self.output)
        else:
            self.critic.forward(flat, self.output)
        return self.mean + self.std * float(self.output[0])

    def write_outputs(self, mask: np.ndarray) -> None:
        if self.by_rows:
            self.actor.score(self.rows, mask, self.priors.reshape(len(mask), 1))
        else:
            self.actor.forward(self.rows[0], self.priors)

    def write_expected_row(self, mask: np.ndarray) -> None:
        self.summary[:] = 0
        for action in range(len(mask)):
            if mask[action]:
                probability, row = self.priors[action], self.rows[action]
                for place in range(len(row)):
                    self.summary[place] += probability * np.float32(row[place])


@jitable
def as_action_values(outputs: np.ndarray, mask: np.ndarray, kind: int, std: float) -> float:
    """In place: returns, or else the risks of dying, negated. Gives the best legal one."""
    best = -np.inf
    for action in range(len(mask)):
        if not mask[action]:
            outputs[action] = 0
            continue
        output = float(outputs[action])
        is_safety = kind == LOG_SAFETIES and not math.isnan(output)
        outputs[action] = (
            -math.exp(-min(max(output, 0), _MOST_SAFETY)) if is_safety else std * output
        )
        best = max(best, float(outputs[action]))
    return best


@kernel
def rows_as_action_values(
    outputs: np.ndarray, masks: np.ndarray, kind: int, std: float, values: np.ndarray
) -> None:
    for row in range(len(values)):
        values[row] = as_action_values(outputs[row], masks[row], kind, std)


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
