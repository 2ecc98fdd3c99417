"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from contextlib import closing

import numpy as np

from ..envs.game import Game
from ..policies.policy import Policy
from .config import Config
from .drivers import driver_of
from .environments import make_envs
from .loop import play
from .seeds import Stream, game_seeds

TAG = "strength/"


def rivals_of(game: Game) -> tuple[str, ...]:
    return ("random",) if game.chance else ("random", "greedy")


def measure_strength(config: Config, game: Game, policy: Policy) -> dict[str, float]:
    """The share of the points that `policy` takes from each rival, from a random seat."""
    count, figures = config.settings.strength_games, {}
    for rival in rivals_of(game) if count else ():
        options = {"max_episode_steps": config.settings.episode_steps, **config.env}
        options |= {"opponent": rival, "seat": "random", "mask_in_observation": False}
        with closing(make_envs(config.game, count, options)) as envs:
            driver = driver_of(envs)
            driver.reset(game_seeds(config.settings.seed, Stream.STRENGTH, count))
            played = [each for step in play(driver, [policy], count) for each in step.episodes]
        figures[TAG + rival] = float(np.mean([episode.score for episode in played]) + 1) / 2
    return figures
