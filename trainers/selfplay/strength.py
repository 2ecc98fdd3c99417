"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from ...common.seeds import Stream
from ...envs.core.game import Game
from ...envs.task import Task
from ...policies.policy import Policy, RandomPolicy
from ...policies.runs.events import STRENGTH
from ...policies.search.heuristics import Heuristics, heuristics_for
from ...policies.specs import PolicyLike
from ...rollouts.environments import make_envs
from ...rollouts.loop import play
from ...rollouts.seating import seated
from ...rollouts.steppers import stepper_of
from ..learners.settings import Settings


def rivals_of(game: type[Game] | None) -> tuple[str, ...]:
    return ("random",) if game is None or game.chance else ("random", "greedy")


def measure_strength(task: Task, settings: Settings, policy: Policy) -> dict[str, float]:
    names = rivals_of(task.kind)
    fractions = fractions_taken(task, settings, policy, names)
    return {STRENGTH + name: each for name, each in zip(names, fractions, strict=True)}


def fractions_taken(
    task: Task, settings: Settings, policy: PolicyLike, rivals: Sequence[PolicyLike], *key: int
) -> list[float]:
    """Of the points, from each rival, in either seat by turns. `key` picks other games."""
    count = settings.strength_games * len(rivals)
    points = _points(task, policy, rivals, task.seeds(settings.seed, Stream.STRENGTH, count, *key))
    return points.reshape(len(rivals), -1).mean(axis=1).tolist()


def head_to_head(task: Task, settings: Settings, policy: Policy, rival: Policy) -> float:
    """The fraction of the points, from random openings that are each played from both seats."""
    seeds = task.seeds(settings.seed, Stream.VALIDATION, settings.eval_games)
    twice = [seed for seed in seeds for _ in range(2)]
    return float(_points(task, policy, [rival], twice, has_openings=True).mean())


def _points(
    task: Task,
    policy: PolicyLike,
    rivals: Sequence[PolicyLike],
    seeds: list[int],
    has_openings: bool = False,
) -> np.ndarray:
    """The policy's in each game. The rivals share the games equally, in their order."""
    count = len(seeds)
    rival_of, own_seats = np.arange(count) * len(rivals) // count, np.arange(count) % 2
    seats = np.where(own_seats[:, None] == (0, 1), 0, 1 + rival_of[:, None])
    results = np.zeros(count)
    with closing(make_envs(task, count)) as envs:
        stepper = stepper_of(envs)
        policies = [seated(each, envs, stepper.game)[0] for each in (policy, *rivals)]
        stepper.reset(seeds)
        if has_openings:
            moves = (heuristics_for(stepper.game) if stepper.game else Heuristics).opening_moves
            deque(islice(play(stepper, [RandomPolicy()]), moves), 0)
        for step in play(stepper, policies, count, seats=seats):
            for episode in step.episodes:
                results[episode.env] = np.sign(episode.score)
    return (1 + results * (1 - 2 * own_seats)) / 2
