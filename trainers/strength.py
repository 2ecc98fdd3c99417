"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from contextlib import closing
from statistics import fmean

from ..envs.game import Game
from ..policies.policy import Policy
from .config import Config
from .drivers import Envs, driver_of
from .environments import make_envs
from .loop import play
from .seeds import Stream, game_seeds
from .specs import prepared_policy

TAG = "strength/"


def rivals_of(game: Game) -> tuple[str, ...]:
    return ("random",) if game.chance else ("random", "greedy")


def measure_strength(config: Config, game: Game, policy: Policy) -> dict[str, float]:
    """The share of the points that `policy` takes from each rival, over both seats."""
    settings = config.settings
    if settings.strength_games == 0:
        return {}
    seeds = game_seeds(settings.seed, Stream.STRENGTH, -(-settings.strength_games // 2))
    options = {"max_episode_steps": settings.episode_steps, **config.env}
    figures = {}
    with closing(
        make_envs(config.game, len(seeds), options | {"mask_in_observation": False})
    ) as envs:
        for name in rivals_of(game):
            rival = prepared_policy(name, game)
            lead = _mean_score(envs, [policy, rival], seeds) - _mean_score(
                envs, [rival, policy], seeds
            )
            figures[TAG + name] = 0.5 + lead / 4
    return figures


def _mean_score(envs: Envs, seats: list[Policy], seeds: list[int]) -> float:
    driver = driver_of(envs)
    driver.reset(seeds)
    return fmean(each.score for step in play(driver, seats, len(seeds)) for each in step.episodes)
