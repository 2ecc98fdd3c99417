"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ..common.seeds import Stream, game_seeds
from ..envs.core.game import Game
from ..envs.task import Task
from ..policies.policy import Policy
from ..policies.specs import PolicyLike, prepared_policy
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.loop import play
from .algorithms.settings import Settings
from .events import STRENGTH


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
    rival_of, own_seats = np.arange(count) // settings.strength_games, np.arange(count) % 2
    seats = np.where(own_seats[:, None] == (0, 1), 0, 1 + rival_of[:, None])
    results = np.zeros(count)
    with closing(make_envs(task, count)) as envs:
        driver = driver_of(envs)
        policies = [prepared_policy(each, driver.game) for each in (policy, *rivals)]
        driver.reset(game_seeds(settings.seed, Stream.STRENGTH, count, *key))
        for step in play(driver, policies, count, seats=seats):
            for episode in step.episodes:
                results[episode.env] = np.sign(episode.score)
    points = (1 + results * (1 - 2 * own_seats)) / 2
    return points.reshape(len(rivals), -1).mean(axis=1).tolist()
