"""One refereed game between two policies, and the openings that such games start from."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common.errors import RulesError, UsageError
from ...common.limits import available_cores, machine_bytes
from ...common.workers.pool import ATTEMPTS
from ...common.workers.processes import Watch
from ...envs.core.batch import random_actions
from ...envs.core.game import Game
from ...envs.core.rng import make_rngs
from ...envs.core.rules import STUCK
from ...envs.core.state import State
from ...envs.task import Task
from ...policies.policy import Policy, Turn
from ...policies.search.base import SearchStats
from ...policies.search.heuristics import candidate_mask, heuristics_for
from ...rollouts.environments import make_envs
from ...rollouts.loop import play
from ...rollouts.steppers import stepper_of
from .entrants import Entrant
from .forfeits import Forfeit
from .players import Guest, Player

NEITHER_BEGAN = "neither could begin the game"
_OPENING_TRIES = 20
_MAX_GUESTS, _GUEST_BYTES = 50, 350e6  # that one worker keeps running; one may import torch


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
    stats: tuple[SearchStats, SearchStats] = field(
        default_factory=lambda: (SearchStats(), SearchStats())
    )
    seconds: tuple[list[float], list[float]] = field(default_factory=lambda: ([], []))  # a move
    traceback: str = ""  # of the forfeit
    position: str = ""  # in which it happened
    logs: tuple[str, str] = ("", "")  # what each printed; emptied once an arena has written it

    @property
    def forfeiters(self) -> tuple[int, ...]:
        """The players who forfeited. If neither could begin, both lose, and the result is 0."""
        return () if not self.reason else (int(self.result > 0),) if self.result else (0, 1)

    def identity(self, game: Game) -> tuple[int, ...]:
        """Where there is chance, the same moves under another seed are another game."""
        return self.seed if game.chance else 0, *self.actions

    def forfeited(self, player: int, reason: str, traceback: str = "") -> "Match":
        self.result, self.reason, self.traceback = 2 * player - 1, reason, traceback
        return self


class Referee:
    """Plays games one at a time, through the shared loop.

    With a `timeout`, each user's policy has a process of its own.
    """

    def __init__(
        self, task: Task, entrants: Sequence[Entrant], timeout: float | None, watch: Watch
    ) -> None:
        self._stepper = stepper_of(make_envs(task, 1))
        self._entrants, self._watch, game = entrants, watch, self._stepper.batches[0].game
        self._players = [
            Guest(each.policy, game, timeout)
            if each.is_guest and timeout
            else Player(each.policy, game, each.is_guest)
            for each in entrants
        ]
        self._recent: list[Guest] = []
        for entrant, player in zip(entrants, self._players, strict=True):
            if not entrant.is_guest:
                player.prepare()

    def __call__(self, given: Match) -> Match:
        self._make_room(given)
        for _ in range(ATTEMPTS):  # the system may have killed a guest's process
            match = deepcopy(given)
            forfeits = self._play(match)
            first, second = (self._players[entrant].output() for entrant in match.seats)
            if not any(forfeit.has_crashed for forfeit in forfeits.values()):
                break
        match.logs = first, second
        for player, forfeit in forfeits.items():
            match.forfeited(player, forfeit.reason, forfeit.trace)
        if len(forfeits) == 2:
            match.result, match.reason, match.traceback = 0, NEITHER_BEGAN, ""
        return match

    def _play(self, match: Match) -> dict[int, Forfeit]:
        """The forfeits, by player."""
        opening, seats, forfeits = iter(match.actions.copy()), list[_Seat](), dict[int, Forfeit]()
        self._stepper.reset([match.seed])
        for number, entrant in enumerate(match.seats):
            try:
                if (broken := self._entrants[entrant].forfeit) is not None:
                    raise Forfeit(broken.reason, broken.trace)
                seats.append(_Seat(self._players[entrant], number, match, opening, self._watch))
            except Forfeit as forfeit:
                forfeits[number] = forfeit
        if forfeits:
            return forfeits
        try:
            *_, last = play(self._stepper, seats, episodes=1)
        except Forfeit as forfeit:
            state = self._stepper.states()[0]
            match.position = state.to_text()
            return {state.player: forfeit}
        match.result, match.end = int(last.episodes[0].score), last.episodes[0].end
        return {}

    def _make_room(self, match: Match) -> None:
        """Stop the guests that have waited longest, if memory might not hold them all."""
        for guest in (self._players[entrant] for entrant in match.seats):
            if isinstance(guest, Guest):
                self._recent = [*(each for each in self._recent if each is not guest), guest]
        room = min(_MAX_GUESTS, machine_bytes() / available_cores() / _GUEST_BYTES)
        while len(self._recent) > max(2, room):
            self._recent.pop(0).close()


class _Seat(Policy):
    """Plays its moves of the opening, and then holds a player to the rules and counts its work."""

    def __init__(
        self, player: Player, number: int, match: Match, opening: Iterator[int], watch: Watch
    ) -> None:
        self._player, self._number, self._match = player, number, match
        self._opening, self._watch = opening, watch
        self.reads = self._watched(player.begin)

    def act(self, turn: Turn) -> np.ndarray:
        if (scripted := next(self._opening, None)) is not None:
            return np.array([scripted])
        if not (mask := turn.masks[0].copy()).any():
            raise RulesError(STUCK)
        match, (action, stats) = self._match, self._watched(self._player.decide, turn)
        match.stats[self._number].add(stats)
        match.seconds[self._number].append(stats.seconds)
        if not (0 <= action < len(mask) and mask[action]):
            raise Forfeit(f"played the illegal action {action}")
        match.actions.append(action)
        return np.array([action])

    def _watched(self, function: Any, *arguments: Any) -> Any:
        if not isinstance(self._player, Guest):  # which keeps its own time
            self._watch.start(self._number)
        try:
            return function(*arguments)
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
