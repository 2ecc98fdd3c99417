"""What the searches have in common: a budget, working memory, and a report of what they found."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from ...common.errors import UsageError
from ...common.options import Options, option
from ...envs.core.game import Game, game_of
from ...envs.core.rng import make_rngs
from ...envs.core.state import State
from ...envs.jit.callbacks import raise_deferred
from ...envs.jit.compiled import is_compiled
from ...envs.jit.threads import MAX_THREADS, map_on_threads, stop_if_abandoned, thread_count
from ..policy import STATE, Policy, Turn, running_games, training_of
from .evaluations import Evaluation
from .own_evaluations import Critic, StateFunction, find_evaluation
from .trees import Node, truncate

_SLICE_SECONDS = 0.002
_RNG_SPACING = 16  # or threads that draw from neighbours would fight over one cache line

Memory = TypeVar("Memory")


@dataclass
class SearchStats:
    """The work of one decision, or of many added up."""

    decisions: int = 0
    nodes: int = 0  # positions examined, those inside playouts apart
    cutoffs: int = 0
    simulations: int = 0
    depth: int = 0
    seconds: float = 0.0

    def add(self, other: "SearchStats") -> None:
        for name, amount in vars(other).items():
            setattr(self, name, getattr(self, name) + amount)

    def since(self, start: "SearchStats") -> "SearchStats":
        return SearchStats(**{name: now - getattr(start, name) for name, now in vars(self).items()})


@dataclass
class Candidate:
    action: int
    value: float
    notes: dict[str, float | str] = field(default_factory=dict)  # such as visits

    @property
    def is_bound(self) -> bool:
        """Whether the search only showed that the action is worth no more than `value`."""
        return "bound" in self.notes and self.value > -1


@dataclass
class Analysis:
    """One decision. Values are for the side to move.

    With two players they lie from -1 to 1, and only a proof gives either. With one, they are
    discounted rewards.
    """

    action: int
    value: float
    stats: SearchStats
    candidates: list[Candidate] = field(default_factory=list)  # best first
    line: list[int] = field(default_factory=list)  # the expected play, from `action` on
    # A search may leave `candidates` to this: play has no use for them, and they take a while.
    list_candidates: Callable[[], list[Candidate]] | None = None
    tree: Node | None = None  # if one was asked for, and the search can give it


class Budget:
    """The nodes and time that one decision has left, and how many nodes it is to record."""

    def __init__(self, nodes: int | None, seconds: float | None, tree_size: int = 0) -> None:
        self.nodes, self.tree_size = 2**62 if nodes is None else nodes, tree_size
        self.is_limited = nodes is not None or seconds is not None
        self._allowance = 1
        self._deadline = time.perf_counter() + (math.inf if seconds is None else seconds)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.perf_counter()

    def hold_back(self, seconds: float) -> None:
        """For what must follow the search."""
        self._deadline -= seconds

    def spend(self, advance: Callable[[int], bool], nodes_used: Callable[[], int]) -> bool:
        """Call `advance(nodes)` until it says that it has finished, or the budget is gone.

        Each call is sized to take a moment, so that the clock and Ctrl-C are heard in between.
        """
        while True:
            started = time.perf_counter()
            has_finished = advance(self._allowance)
            raise_deferred()
            if has_finished:
                return True
            now = time.perf_counter()
            if now >= self._deadline or nodes_used() >= self.nodes:
                return False
            stop_if_abandoned()
            growth = min(_SLICE_SECONDS, self._deadline - now) / max(now - started, 1e-9)
            self._allowance = max(1, int(self._allowance * min(growth, 16)))


class Search(Policy, Options):
    """A policy that examines one position at a time. A subclass writes `search`.

    `prepare` compiles whatever `search` will need, so that no move waits for it.
    """

    reads = STATE
    records_as_it_goes: ClassVar = True  # its tree, which slows it down

    nodes: int | None = option(None, "stop at this many nodes a move", 1, 2**62)
    seconds: float | None = option(None, "stop after this long a move; not repeatable", 0.0001, 1e6)

    def search(self, state: State, rngs: np.ndarray, budget: Budget) -> Analysis:
        """Decide in a running game. `rngs` holds one generator."""
        raise NotImplementedError

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        if nodes is None and seconds is None:
            return self
        return replace(self, nodes=nodes or self.nodes, seconds=seconds or self.seconds)

    @cached_property
    def stats(self) -> SearchStats:
        """The work of all decisions so far."""
        return SearchStats()

    def analyze(self, state: State, rngs: np.ndarray, tree_size: int = 0) -> Analysis:
        if tree_size and self.seconds and self.records_as_it_goes:
            # On the clock, recording would cost nodes. The same search is made again, off it.
            analysis = self._timed_search(state, rngs.copy())
            budget = Budget(max(1, analysis.stats.nodes), None, tree_size)
            analysis.tree = self.search(state, rngs, budget).tree
        else:
            analysis = self._timed_search(state, rngs, tree_size)
        if analysis.tree is not None:
            truncate(analysis.tree, tree_size)
        if analysis.list_candidates is not None:
            analysis.candidates, analysis.list_candidates = analysis.list_candidates(), None
        self.stats.add(analysis.stats)
        return analysis

    def explain(self, state: State, rngs: np.ndarray, tree_size: int = 0) -> Analysis:
        """`analyze`, with any further notes that are too slow to work out at every move."""
        return self.analyze(state, rngs, tree_size)

    def threads_for(self, game: Game) -> int:
        return 1

    def act(self, turn: Turn) -> np.ndarray:
        states, rngs = running_games(turn)
        rngs = rngs.repeat(_RNG_SPACING).reshape(-1, _RNG_SPACING)[:, :1]

        def decide(row: int) -> tuple[int, SearchStats]:
            analysis = self._timed_search(states[row], rngs[row])
            return analysis.action, analysis.stats

        decisions = map_on_threads(decide, len(states), self.threads_for(game_of(states)))
        for _, stats in decisions:
            self.stats.add(stats)
        return np.array([action for action, _ in decisions])

    def _timed_search(self, state: State, rngs: np.ndarray, tree_size: int = 0) -> Analysis:
        started = time.perf_counter()
        analysis = self.search(state, rngs, Budget(self.nodes, self.seconds, tree_size))
        analysis.stats.decisions, analysis.stats.seconds = 1, time.perf_counter() - started
        return analysis


class GenericSearch(Search):
    """Plays any two-player game without chance, or if it says so, any game at all."""

    plays_any_game: ClassVar = False

    def prepare(self, game: Game | None) -> None:
        if game is None:
            raise UsageError("a search needs the rules of one of gridplay's games")
        if not self.plays_any_game and (game.players != 2 or game.chance):
            raise UsageError("this search plays only two-player games without chance; try mcts")
        self.search(game.new_state(), make_rngs([0]), Budget(1, None))

    def memory(self, game: Game, make: Callable[[Game], Memory]) -> Memory:
        """Working arrays, made once a thread and kept between moves. They carry nothing over."""
        own: dict[Any, Any] = vars(self._memories)
        if (game, make) not in own:
            own[game, make] = make(game)
        return own[game, make]

    def evaluation_named(self, game: Game, name: str | None) -> Evaluation:
        """Found once. A user's function then travels to the workers with the policy."""
        if (game, name) not in self._evaluations:
            self._evaluations[game, name] = self.critic or find_evaluation(game, name)
        found = self._evaluations[game, name]
        if isinstance(found, StateFunction | Critic):
            return self.memory(game, found.bound)
        return found

    @property
    def critic(self) -> Critic | None:
        return vars(self).get("_critic")

    def with_critic(self, critic: Critic) -> Self:
        """For an `evaluation` that names a run. It then plays under that run's options too."""
        vars(self).update(training_of(critic.network), _critic=critic)
        return self

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        limited: Any = super().with_budget(nodes, seconds)
        return limited.with_critic(self.critic) if self.critic else limited

    @cached_property
    def _evaluations(self) -> dict[tuple[Game, str | None], Evaluation]:
        return {}

    @cached_property
    def _memories(self) -> threading.local:
        return threading.local()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_memories"}


class ThreadedSearch(GenericSearch):
    """Threads may share the games of a batch: `search` changes nothing but its `memory`."""

    num_threads: int | Literal["all"] = option(1, "threads that share a batch", 1, MAX_THREADS)

    def threads_for(self, game: Game) -> int:
        return thread_count(self.num_threads) if is_compiled(game.rules) else 1
