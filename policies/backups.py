"""One exact step of expectimax over a network of action values, for learning and for lookahead."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..common.limits import available_cores
from ..envs.core.outcomes import Outcomes, outcomes_of
from ..envs.core.rules import RUNNING
from ..envs.core.state import States, records_of
from ..envs.jit.threads import map_on_threads
from .policy import Scoring

_VALUES_AT_ONCE = 2**19  # of observations, so that they stay in the cache


class Backup(NamedTuple):
    """The `values` are the expectations of the `terms` over the `outcomes`."""

    values: np.ndarray  # [games]
    outcomes: Outcomes
    terms: np.ndarray  # [games, outcomes]


def back_up(
    scorer: Scoring, states: States, actions: np.ndarray, objective: str, gamma: float
) -> Backup:
    """The exact one-step target of each action, over every outcome of chance:

    return:  Q(s, a) = E[r + gamma * max_a' Q(s', a')]
    risk:    Q(s, a) = -log E[U],  U = gamma * exp(-max(0, max_a' Q(s', a'))), or 1 after a death

    So under `risk`, -Q is the log of the discounted risk of dying. Any termination is a death.
    """
    outcomes = outcomes_of(states, actions)
    is_possible, terms = outcomes.probabilities > 0, np.zeros_like(outcomes.probabilities)
    lives = records_of(outcomes.states)["end"] <= RUNNING
    best = np.zeros(len(lives))
    best[lives] = best_scores(scorer, outcomes.states, lives.nonzero()[0])
    if objective == "risk":
        terms[is_possible] = np.where(lives, gamma * np.exp(-best.clip(0, 500)), 1)
        return Backup(-np.log((outcomes.probabilities * terms).sum(axis=1)), outcomes, terms)
    terms[is_possible] = outcomes.rewards[is_possible] + gamma * best
    return Backup((outcomes.probabilities * terms).sum(axis=1), outcomes, terms)


def best_scores(scorer: Scoring, states: States, games: np.ndarray) -> np.ndarray:
    """Of a legal action in each of these games."""
    size = max(1, _VALUES_AT_ONCE // math.prod(states.game.layout(scorer.reads)[1]))

    def best_in(chunk: int) -> np.ndarray:
        own = games[chunk * size : (chunk + 1) * size]
        masks = np.empty((len(own), states.game.num_actions), np.int8)
        scores = scorer.scores(states.observe(scorer.reads, own, masks=masks), masks)
        return np.where(masks, scores, -np.inf).max(axis=1)

    network: Any = scorer
    is_compiled = scorer.plays_by_network and network.compiled_actor(states.game, scorer.reads)
    threads = available_cores() if is_compiled else 1
    return np.concatenate([[], *map_on_threads(best_in, -(-len(games) // size), threads)])
