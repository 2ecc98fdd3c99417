"""How a self-play agent fares against fixed opponents. Its own score says nothing: it is even."""

from contextlib import closing

import numpy as np

from ..common.seeds import Stream, game_seeds
from ..envs.core.game import Game
from ..envs.core.state import States
from ..policies.policy import OBSERVATION, STATE, Policy, Turn, inputs_for
from ..policies.specs import prepared_policy
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.loop import play
from .config import Config

TAG = "strength/"


def rivals_of(game: Game) -> tuple[str, ...]:
    return ("random",) if game.chance else ("random", "greedy")


class _Seating(Policy):
    """Seats other policies in each game, so that a network plays all its games in one batch."""

    reads = STATE

    def __init__(self, policies: list[Policy], seats: np.ndarray, observation: str) -> None:
        self._policies, self._seats, self._observation = policies, seats, observation

    def act(self, turn: Turn) -> np.ndarray:
        states: States = turn.inputs
        movers = self._seats[turn.games, states.records["player"]]
        actions = np.zeros(len(movers), np.int64)
        for mover in np.unique(movers):
            policy, rows = self._policies[mover], (movers == mover).nonzero()[0]
            if policy.reads == OBSERVATION:
                inputs = states.observe(self._observation, rows)
            else:
                inputs = inputs_for(policy, lambda: states, rows)
            own = Turn(inputs, turn.masks[rows], turn.games[rows], turn.rngs[rows])
            actions[rows] = policy.act(own)
        return actions


def measure_strength(config: Config, game: Game, policy: Policy) -> dict[str, float]:
    """The share of the points that `policy` takes from each rival, in either seat by turns."""
    settings, names = config.settings, rivals_of(game)
    count = settings.strength_games * len(names)
    if count == 0:
        return {}
    rivals, own_seats = np.arange(count) // settings.strength_games, np.arange(count) % 2
    seats = np.where(own_seats[:, None] == (0, 1), 0, 1 + rivals[:, None])
    policies = [policy, *(prepared_policy(name, game) for name in names)]
    options = {"max_episode_steps": settings.episode_steps, **config.env}
    points = np.zeros(count)
    with closing(make_envs(config.game, count, options)) as envs:
        driver = driver_of(envs)
        driver.reset(game_seeds(settings.seed, Stream.STRENGTH, count))
        for step in play(driver, [_Seating(policies, seats, config.observation)], count):
            for episode in step.episodes:
                points[episode.env] = (1 + episode.score * (1 - 2 * own_seats[episode.env])) / 2
    return {TAG + name: float(points[rivals == rival].mean()) for rival, name in enumerate(names)}
