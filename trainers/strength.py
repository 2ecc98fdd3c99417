"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from contextlib import closing

import numpy as np

from ..common.seeds import Stream, game_seeds
from ..envs.core.game import Game
from ..envs.task import Task
from ..policies.policy import Policy
from ..policies.specs import prepared_policy
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.loop import play
from .algorithms.settings import Settings
from .events import STRENGTH


def rivals_of(game: type[Game] | None) -> tuple[str, ...]:
    return ("random",) if game is None or game.chance else ("random", "greedy")


def measure_strength(task: Task, settings: Settings, policy: Policy) -> dict[str, float]:
    """The fraction of the points that `policy` takes from each rival, in either seat by turns."""
    names = rivals_of(task.kind)
    count = settings.strength_games * len(names)
    rivals, own_seats = np.arange(count) // settings.strength_games, np.arange(count) % 2
    seats = np.where(own_seats[:, None] == (0, 1), 0, 1 + rivals[:, None])
    results = np.zeros(count)
    with closing(make_envs(task, count)) as envs:
        driver = driver_of(envs)
        policies = [policy, *(prepared_policy(name, driver.game) for name in names)]
        driver.reset(game_seeds(settings.seed, Stream.STRENGTH, count))
        for step in play(driver, policies, count, seats=seats):
            for episode in step.episodes:
                results[episode.env] = np.sign(episode.score)
    points = (1 + results * (1 - 2 * own_seats)) / 2
    return {STRENGTH + name: float(points[rivals == n].mean()) for n, name in enumerate(names)}
