"""How a referee reaches a policy: directly, or in a process of its own if it is a user's code."""

import time
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...common.seeds import global_generators, stop_restoring_generators
from ...envs.core.game import Game
from ...envs.core.state import States, records_of
from ...policies.policy import STATE, Policy, Turn, ask
from ...policies.search.base import Search, SearchStats
from .entrants import Deferred
from .forfeits import Forfeit, guarded
from .isolation import Isolated

_PREPARE_SECONDS = 120.0  # it may have to compile


class Decision(NamedTuple):
    action: int
    stats: SearchStats


class Player:
    """A policy in this process."""

    def __init__(self, policy: Policy, game: Game, is_users: bool = True) -> None:
        self._policy, self._game, self._is_ready = policy, game, False
        self._seeded: Any = global_generators if is_users else nullcontext

    def prepare(self) -> None:
        if isinstance(self._policy, Deferred):
            self._policy = self._policy.made
        with self._seeded(0):
            guarded(self._policy.prepare, self._game)
        self._is_ready = True

    def begin(self) -> str:
        """A game begins. Returns what the policy `reads`."""
        if not self._is_ready:
            self.prepare()
        guarded(self._policy.reset, np.arange(1))
        return self._policy.reads

    def decide(self, turn: Turn) -> Decision:
        policy = self._policy
        before = copy(policy.stats) if isinstance(policy, Search) else SearchStats()
        with self._seeded(int(turn.seeds[0])):
            started = time.perf_counter()
            actions = guarded(ask, policy, turn)[0]
            seconds = time.perf_counter() - started
        stats = policy.stats.since(before) if isinstance(policy, Search) else SearchStats(1)
        return Decision(int(actions[0]), replace(stats, seconds=seconds))

    def output(self) -> str:
        """What it has printed since it was last asked, if that is kept."""
        return ""


def warm_up_states(game: Game) -> None:
    """Compile what a user's policy is likely to call, before any clock runs."""
    state = game.new_state()
    state.result(state.legal_actions()[0]).observe()


class Guest(Player):
    """A policy in a process of its own, which is started anew whenever it has been lost."""

    def __init__(self, policy: Policy, game: Game, timeout: float) -> None:
        self._host, self._timeout = _Host(policy, game), timeout
        self._process: Isolated | None = None

    def begin(self) -> str:
        if self._process is None or not self._process.is_alive:
            self._process = Isolated(self._host)
            try:
                self._process.call("was not ready", _PREPARE_SECONDS, "prepare")
            except Forfeit:
                self.close()
                raise
        return self._process.call("was not ready", self._timeout, "begin")

    def decide(self, turn: Turn) -> Decision:
        assert self._process is not None
        if isinstance(turn.inputs, States):  # the game need not travel with every move
            turn.inputs = records_of(turn.inputs)
        return self._process.call("gave no move", self._timeout, "decide", turn)

    def output(self) -> str:
        return self._process.output() if self._process else ""

    def close(self) -> None:
        if self._process is not None:
            self._process.close()


class _Host(Player):
    """A guest's other end."""

    def prepare(self) -> None:
        stop_restoring_generators()
        warm_up_states(self._game)
        super().prepare()

    def decide(self, turn: Turn) -> Decision:
        if self._policy.reads == STATE:
            turn.inputs = States(self._game, turn.inputs)
        return super().decide(turn)
