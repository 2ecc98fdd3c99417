"""One refereed game between two policies, and the openings that such games start from."""

import time
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.errors import UsageError
from ...common.workers.processes import Lost, Watch
from ...envs.core.batch import random_actions
from ...envs.core.game import Game
from ...envs.core.rng import make_rngs
from ...envs.core.state import State
from ...envs.task import Task
from ...policies.policy import Policy, Turn, ask
from ...policies.search.base import Effort, Search
from ...policies.search.heuristics import candidate_mask, heuristics_for
from ...rollouts.drivers import driver_of
from ...rollouts.environments import make_envs
from ...rollouts.loop import play

_OPENING_TRIES = 20


@dataclass
class Match:
    """One game of an arena. Pairs hold player 0's entry, then player 1's."""

    seats: tuple[int, int]  # places in the arena's list of policies
    seed: int
    opening_moves: int
    actions: list[int]  # the opening's too; before the game, only those
    result: int = 0  # player 0's: 1, 0 or -1
    end: str = "forfeit"
    reason: str = ""  # why the loser forfeited
    replay: str | None = None  # its file, if one was asked for
    efforts: tuple[Effort, Effort] = field(default_factory=lambda: (Effort(), Effort()))
    seconds: tuple[list[float], list[float]] = field(default_factory=lambda: ([], []))  # a move

    def forfeited(self, fault: Lost) -> "Match":
        self.result, self.reason = 2 * fault.owner - 1, fault.reason
        return self


class Referee:
    """Plays games one at a time, through the shared loop."""

    def __init__(self, task: Task, policies: Sequence[Policy], watch: Watch) -> None:
        self._driver = driver_of(make_envs(task, 1))
        self._policies, self._watch = policies, watch
        for policy in policies:
            policy.prepare(self._driver.game)

    def __call__(self, match: Match) -> Match:
        driver, opening = self._driver, iter(match.actions.copy())
        seats = [
            _Seat(self._policies[entrant], seat, match, opening, self._watch)
            for seat, entrant in enumerate(match.seats)
        ]
        driver.reset([match.seed])
        try:
            *_, last = play(driver, seats, episodes=1)
        except _Fault as fault:
            return match.forfeited(Lost(*fault.args))
        match.result, match.end = int(last.episodes[0].score), last.episodes[0].end
        return match


class _Fault(Exception):
    """Its arguments are the seat that loses, and why."""


class _Seat(Policy):
    """Plays its moves of the opening, and then holds a policy to the rules and counts its work."""

    def __init__(
        self, policy: Policy, seat: int, match: Match, opening: Iterator[int], watch: Watch
    ) -> None:
        self.reads, self._policy, self._opening = policy.reads, policy, opening
        self._seat, self._match, self._watch = seat, match, watch

    def reset(self, games: np.ndarray) -> None:
        self._guarded(self._policy.reset, games)

    def act(self, turn: Turn) -> np.ndarray:
        match, policy = self._match, self._policy
        if (scripted := next(self._opening, None)) is not None:
            return np.array([scripted])
        before = copy(policy.effort) if isinstance(policy, Search) else Effort()
        mask, started = turn.masks[0].copy(), time.perf_counter()
        actions = self._guarded(ask, policy, turn)[0]
        seconds = time.perf_counter() - started
        effort = policy.effort.since(before) if isinstance(policy, Search) else Effort(decisions=1)
        effort.seconds = seconds
        match.efforts[self._seat].add(effort)
        match.seconds[self._seat].append(seconds)
        if not (0 <= actions[0] < len(mask) and mask[actions[0]]):
            raise _Fault(self._seat, f"played the illegal action {actions[0]}")
        match.actions.append(int(actions[0]))
        return actions

    def _guarded(self, function: Any, *args: Any) -> Any:
        self._watch.start(self._seat)
        try:
            return function(*args)
        except (Exception, SystemExit) as error:
            reason = " ".join(f"raised {type(error).__name__}: {error}".split())
            raise _Fault(self._seat, reason[:300]) from error
        finally:
            self._watch.stop()


def random_openings(
    game: Game, moves: int | None, seeds: Sequence[int]
) -> Iterator[tuple[int, ...]]:
    """An opening for each seed, of random moves among the searches' candidates.

    Each differs from the earlier ones, as far as a few tries can find one that does.
    """
    moves = heuristics_for(game).opening_moves if moves is None else moves
    seen: set[State] = set()
    for seed, rngs in zip(seeds, make_rngs(seeds).reshape(-1, 1), strict=True):
        for _ in range(_OPENING_TRIES):
            state, actions = game.new_state(seed), list[int]()
            while len(actions) < moves:
                action = int(random_actions(candidate_mask(state)[None], rngs)[0])
                if (following := state.result(action)).terminal:
                    break
                state = following
                actions.append(action)
            if moves == 0 or state not in seen:
                break
        seen.add(state)
        yield tuple(actions)


def checked_opening(game: Game, actions: Sequence[int], seed: int) -> tuple[int, ...]:
    state = game.new_state(seed)
    for action in actions:
        state = state.result(action)
    if state.terminal:
        raise UsageError(f"the opening {list(actions)} ends the game")
    return tuple(map(int, actions))
