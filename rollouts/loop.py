"""The one loop in which policies play. Training, evaluation, matches and recording all use it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import map_arrays
from ..common.errors import UsageError
from ..envs.core.rng import split_rngs
from ..policies.policy import OBSERVATION, Extras, Policy, Turn, ask
from .steppers import Stepper


class Episode(NamedTuple):
    """A finished episode. When both seats are played, score and return are player 0's."""

    env: int
    score: float
    total_reward: float
    steps: int
    end: str


@dataclass(slots=True)
class Step:
    """One move in each of B games. Until the next step, the stepper shows where they led."""

    games: np.ndarray  # [B] ascending
    observations: Any  # [B, ...] the env's own, if they were asked for
    masks: np.ndarray  # [B, actions]
    players: np.ndarray
    actions: np.ndarray
    extras: Extras  # what a lone policy gave beside its actions
    rewards: np.ndarray  # the mover's
    terminated: np.ndarray
    truncated: np.ndarray
    episodes: list[Episode]  # those that this step finished


def play(
    stepper: Stepper,
    policies: Sequence[Policy],
    episodes: int | None = None,
    observe: bool = False,
    seats: np.ndarray | None = None,
    step: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]] | None = None,
) -> Iterator[Step]:
    """Play for ever, or for `episodes` whole episodes. This also runs every match.

    One policy makes every move, and of two each has a seat, unless `seats[env, player]` says which
    plays where. Each env's number of episodes is fixed beforehand: taking the first to finish
    would favour short ones. `step` stands in for the stepper's, for a learner that steers chance.
    """
    if len(policies) > 1 and not stepper.both_seats:
        raise UsageError("two policies need a two-player env made with opponent=None")
    seats = np.broadcast_to((0, 1), (stepper.size, 2)) if seats is None else seats
    observe = observe or any(policy.reads == OBSERVATION for policy in policies)
    spaces = stepper.envs.single_observation_space, stepper.actions
    policies = _take_seats(stepper, policies)
    quota = quotas(stepper.size, episodes)
    wanted = quota.nonzero()[0]
    while len(wanted):
        games = stepper.ready(wanted)
        observations, masks = stepper.observe(games) if observe else (None, stepper.masks(games))
        players = stepper.players(games)
        rows = slice(None) if len(games) == stepper.size else games  # a slice is quicker
        new = games[stepper.lengths[rows] == 0]
        for policy in policies if len(new) else ():
            policy.reset(new.copy())
        turn = Turn(observations, masks, games, split_rngs(stepper.rngs, games), *spaces, players)
        extras: Extras = {}
        if len(policies) > 1:
            actions = _ask_each(stepper, policies, turn, seats[games, players])
        else:
            actions, extras = _ask(stepper, policies[0], _own_copy(turn, policies[0]))

        rewards, terminated, truncated = (step or stepper.step)(games, actions)
        stepper.returns[rows] += rewards * (1 - 2 * players) if stepper.both_seats else rewards
        stepper.lengths[rows] += 1
        done = games[terminated | truncated]
        finished = finish(stepper, done) if len(done) else []
        if finished and episodes is not None:
            quota[done] -= 1
            wanted = quota.nonzero()[0]
        outcome = rewards, terminated, truncated, finished
        yield Step(games, observations, masks, players, actions, extras, *outcome)


def quotas(size: int, episodes: int | None) -> np.ndarray:
    """How many episodes each env is to play."""
    if episodes is None:
        return np.full(size, np.inf)
    return (episodes // size + (np.arange(size) < episodes % size)).astype(float)


def _take_seats(stepper: Stepper, policies: Sequence[Policy]) -> list[Policy]:
    """Each policy, with its seat's memory. To one that joins now, every episode is a new one."""
    stepper.catch_up()
    under_way, before = stepper.lengths.nonzero()[0], dict(enumerate(stepper.seated))
    seated = [policy.with_memory(stepper.memories[seat]) for seat, policy in enumerate(policies)]
    for seat, policy in enumerate(policies):
        if len(under_way) and _original(policy) is not _original(before.get(seat)):
            seated[seat].reset(under_way.copy())
    stepper.seated = policies
    return seated


def _original(policy: object) -> object:
    """A policy that stands in for a run's wrappers is a new copy at every rollout."""
    return getattr(policy, "_original", policy)


def _own_copy(turn: Turn, policy: Policy) -> Turn:
    inputs = map_arrays(np.copy, turn.inputs) if policy.reads == OBSERVATION else None
    own = inputs, turn.masks.copy(), turn.games.copy(), turn.rngs
    return Turn(*own, turn.observation_space, turn.action_layout, np.copy(turn.players))


def _ask_each(
    stepper: Stepper, policies: Sequence[Policy], turn: Turn, movers: np.ndarray
) -> np.ndarray:
    actions = stepper.actions.first_legal(turn.masks)
    for mover in set(movers.tolist()):
        policy, rows = policies[mover], movers == mover
        shown = turn if policy.reads == OBSERVATION else replace(turn, inputs=None)
        actions[rows] = _ask(stepper, policy, shown.take(rows))[0]
    return actions


def _ask(stepper: Stepper, policy: Policy, turn: Turn) -> tuple[np.ndarray, Extras]:
    if len(turn.games) == 0:
        return stepper.actions.first_legal(turn.masks), {}
    return ask(policy, turn, stepper.states, turn.games)


def finish(stepper: Stepper, games: np.ndarray) -> list[Episode]:
    scores, ends = stepper.results(games)
    columns = (games, scores, stepper.returns[games], stepper.lengths[games])
    stepper.returns[games] = stepper.lengths[games] = 0
    return list(map(Episode, *(column.tolist() for column in columns), ends))
