"""The one loop in which policies play. Training, evaluation, matches and recording all use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..envs.core.batch import as_actions
from ..envs.core.rng import split_rngs
from ..policies.policy import OBSERVATION, Policy, Turn, inputs_for
from .drivers import Driver


class Episode(NamedTuple):
    """A finished episode. When both seats are played, score and return are player 0's."""

    env: int
    score: float
    total_reward: float
    steps: int
    end: str


@dataclass(slots=True)
class Step:
    """One move in each of B games. Until the next step, the driver shows where they led."""

    games: np.ndarray  # [B] ascending
    observations: Any  # [B, ...] the env's own, if they were asked for
    masks: np.ndarray  # [B, actions]
    players: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray  # the mover's
    terminated: np.ndarray
    truncated: np.ndarray
    episodes: list[Episode]  # those that this step finished


def play(
    driver: Driver, seats: Sequence[Policy], episodes: int | None = None, observe: bool = False
) -> Iterator[Step]:
    """Play with one policy, or one for each seat, for ever or for `episodes` whole episodes.

    Each env's share of the episodes is fixed beforehand: taking the first to finish would favour
    short ones.
    """
    if len(seats) > 1 and not driver.both_seats:
        raise UsageError("two policies need a two-player env made with opponent=None")
    observe = observe or any(policy.reads == OBSERVATION for policy in seats)
    _take_seats(driver, seats)
    quota = np.full(driver.size, np.inf)
    if episodes is not None:
        quota[:] = episodes // driver.size + (np.arange(driver.size) < episodes % driver.size)
    wanted = quota.nonzero()[0]
    while len(wanted):
        games = driver.ready(wanted)
        observations, masks = driver.observe(games) if observe else (None, driver.masks(games))
        players = driver.players(games)
        new = games[driver.lengths[games] == 0]
        for policy in seats if len(new) else ():
            policy.reset(new)
        turn = Turn(observations, masks, games, split_rngs(driver.rngs, games))
        actions = _decide(driver, seats, turn, players)

        rewards, terminated, truncated = driver.step(games, actions)
        driver.returns[games] += rewards * (1 - 2 * players) if driver.both_seats else rewards
        driver.lengths[games] += 1
        finished, done = [], games[terminated | truncated]
        if len(done):
            finished = _finish(driver, done)
            quota[done] -= 1
            wanted = quota.nonzero()[0]
        yield Step(
            games, observations, masks, players, actions, rewards, terminated, truncated, finished
        )


def _take_seats(driver: Driver, seats: Sequence[Policy]) -> None:
    """To a policy that joins in the middle, the episodes under way are new ones."""
    driver.catch_up()
    under_way = driver.lengths.nonzero()[0]
    for policy in seats:
        if len(under_way) and not any(policy is other for other in driver.seated):
            policy.reset(under_way)
    driver.seated = seats


def _decide(driver: Driver, seats: Sequence[Policy], turn: Turn, players: np.ndarray) -> np.ndarray:
    if len(seats) == 1:
        return _ask(driver, seats[0], turn)
    actions = np.zeros(len(turn.games), np.int64)
    for seat, policy in enumerate(seats):
        rows = players == seat
        inputs = row_of(turn.inputs, rows) if policy.reads == OBSERVATION else None
        own = Turn(inputs, turn.masks[rows], turn.games[rows], turn.rngs[rows])
        actions[rows] = _ask(driver, policy, own)
    return actions


def _ask(driver: Driver, policy: Policy, turn: Turn) -> np.ndarray:
    if len(turn.games) == 0:
        return np.zeros(0, np.int64)
    if policy.reads != OBSERVATION:
        turn.inputs = inputs_for(policy, driver.states, turn.games)
    return as_actions(policy.act(turn), len(turn.games))


def _finish(driver: Driver, games: np.ndarray) -> list[Episode]:
    scores, ends = driver.results(games)
    columns = (games, scores, driver.returns[games], driver.lengths[games])
    driver.returns[games] = driver.lengths[games] = 0
    return list(map(Episode, *(column.tolist() for column in columns), ends))
