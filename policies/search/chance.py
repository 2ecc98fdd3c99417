"""What differs between kinds of game, to a tree search: who deals, and what is played for.

Where chance has a say in a move, the move's node is a *chance node*, with a child for each outcome
that was seen. A search draws from its own generator, so it never learns what the env will deal.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ...common.errors import RulesError
from ...envs.core.game import Game
from ...envs.core.rng import Rng
from ...envs.core.rules import RUNNING, Record, utility
from ...envs.jit.compiled import Hooks, compiled, inline, jitable
from ...envs.jit.primitives import fingerprint

CERTAIN = -1  # in place of an outcome, where chance had no say
SAMPLED = 0.0  # in place of a probability, where the rules do not list it
_GOLDEN = 0.6180339887498949  # its multiples fill 0..1 evenly, however many are taken


class Payoff(NamedTuple):
    """Two players play for the result. One plays for the rewards, or else only to stay alive."""

    discount: float = 1.0
    result: float = 1.0  # the weight of each
    rewards: float = 0.0
    death: float = 0.0

    @classmethod
    def of(cls, game: Game, discount: float, avoids_risk: bool = False) -> Self:
        if game.players == 2:
            return cls(float(discount))
        return cls(float(discount), 0.0, float(not avoids_risk), -float(avoids_risk))


@inline
def final_value(payoff: Payoff, state: Record) -> float:
    """Of a finished game, for its `player`."""
    return payoff.result * utility(state, state.player) + payoff.death * (state.end > RUNNING)


class Chance(Hooks):
    def play(
        self, rules: Any, state: Record, action: int, rng: Rng, visits: int, phase: float
    ) -> tuple[float, int, float]:
        """Play in place. Returns the reward, a number for the outcome, and its probability.

        The search has played this move here `visits` times before. `phase` is its own random
        fraction, so all the moves of a position meet the same luck.
        """
        raise NotImplementedError


@compiled
class NoChance(Chance):
    @inline
    def play(
        self, rules: Any, state: Record, action: int, rng: Rng, visits: int, phase: float
    ) -> tuple[float, int, float]:
        return float(rules.play(state, action, rng)), CERTAIN, SAMPLED


@compiled
class SampledChance(Chance):
    """An outcome is known by the position that it leaves."""

    def play(
        self, rules: Any, state: Record, action: int, rng: Rng, visits: int, phase: float
    ) -> tuple[float, int, float]:
        before = rng.counter
        reward = float(rules.play(state, action, rng))
        return reward, CERTAIN if rng.counter == before else fingerprint(state) & 2**62 - 1, SAMPLED


@compiled
class ListedChance(Chance):
    """Every outcome comes once, the likelier ones first; after that, each as often as it should."""

    probabilities: np.ndarray  # working memory

    def play(
        self, rules: Any, state: Record, action: int, rng: Rng, visits: int, phase: float
    ) -> tuple[float, int, float]:
        reward, probabilities = float(rules.to_afterstate(state, action)), self.probabilities
        if state.end != RUNNING:
            return reward, CERTAIN, SAMPLED
        probabilities[:] = 0
        rules.write_outcomes(state, probabilities)
        outcome = _outcome_at(probabilities, visits, phase)
        reward += float(rules.apply_outcome(state, outcome))
        probability = float(probabilities[outcome])
        return reward, CERTAIN if probability == 1 else outcome, probability


def chance_in(game: Game) -> Chance:
    """For one thread."""
    if not game.chance:
        return NoChance()
    return ListedChance(np.zeros(game.num_outcomes)) if game.num_outcomes else SampledChance()


@jitable
def _outcome_at(probabilities: np.ndarray, visits: int, phase: float) -> int:
    size, possible, total = len(probabilities), 0, 0.0
    for probability in probabilities:
        possible, total = possible + int(probability > 0), total + max(probability, 0.0)
    if not abs(total - 1) < 1e-6:
        raise RulesError("the game's write_outcomes must give probabilities that add up to 1")
    skip, point, last = visits, (phase + visits * _GOLDEN) % 1, 0
    for step in range(2 * size):  # twice around: past the likely outcomes, and then the others
        outcome = (int(phase * size) + step) % size
        probability = probabilities[outcome]
        if probability > 0 and (probability * possible > 0.999) == (step < size):
            skip, point, last = skip - 1, point - probability, outcome
            if (skip < 0) if visits < possible else (point < 0):
                break
    return last
