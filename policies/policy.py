"""The policy contract, the one way to ask a policy, and the plainest policies."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..common.arrays import row_of
from ..common.errors import RulesError, UsageError
from ..common.options import Options
from ..envs.core.batch import Batch
from ..envs.core.game import Game
from ..envs.core.kernels import MOVER
from ..envs.core.rng import checked_rngs
from ..envs.core.rules import STUCK
from ..envs.core.state import State, States, records_of
from ..envs.task import Task
from ..envs.wrappers.saved import SavedWrapper
from .actions import ActionLayout
from .choice import best_actions, checked_masks
from .memory import Memory

OBSERVATION, STATE, NOTHING = "observation", "state", "mask"
NO_STATE = "this policy reads the state of one of gridplay's games, which this env lacks"
GAME_OVER = "the game is over: there is no move to choose"

Extras = Mapping[str, np.ndarray]  # what a policy worked out, with a row a game


@dataclass
class Turn:
    """What a policy is shown of the B games in which it is to move. The arrays are its own."""

    inputs: Any  # what the policy `reads`: observations [B, ...], `States`, or None
    masks: np.ndarray  # [B, actions], int8
    games: np.ndarray  # [B] each game's place in the batch, for a policy that remembers
    rngs: np.ndarray  # [B] a generator for each decision; using only these keeps play repeatable
    observation_space: spaces.Space[Any] | None = None  # of one game, if `inputs` are the env's own
    action_layout: ActionLayout = ActionLayout()  # noqa: RUF009 (it is frozen)
    players: np.ndarray | int = 0  # [B] the seat that is to move in each game

    @property
    def first_action(self) -> int:
        """What the env calls the `Discrete` action in the masks' first column."""
        return self.action_layout.low[0]

    def take(self, rows: np.ndarray) -> "Turn":
        """Of some of its games, which a bool array marks. Its inputs must not be `States`."""
        inputs = None if self.inputs is None else row_of(self.inputs, rows)
        own = inputs, self.masks[rows], self.games[rows], self.rngs[rows]
        players = np.broadcast_to(self.players, len(rows))[rows]
        return Turn(*own, self.observation_space, self.action_layout, players)

    @property
    def seeds(self) -> np.ndarray:
        """The generators as whole numbers, to seed NumPy's or Python's own."""
        return self.rngs["counter"]


def running_games(turn: Turn) -> tuple[States, np.ndarray]:
    """The positions and the generators, fit for compiled code: a user may have made the turn."""
    if not isinstance(states := turn.inputs, States):
        raise UsageError(f"this policy reads states, not {type(states).__name__}")
    if records_of(states)["end"].any():
        raise UsageError(GAME_OVER)
    return states, checked_rngs(turn.rngs, len(states))


class Policy:
    """Chooses actions for many games at once.

    `reads` is `"observation"` (the env's own, as wrappers leave it), `"state"`, `"mask"` (nothing
    more), or a kind of observation such as `"afterstates"`, whatever the env itself emits.
    """

    reads: str = OBSERVATION

    # A run's policy knows its game, and evaluation plays under the run's options by default.
    trained_on: str | None = None
    env_options: Mapping[str, Any] = MappingProxyType({})
    training_task: Task | None = None
    # Those that changed what it saw or did; `None` if its checkpoint is too old to say.
    agent_wrappers: tuple[SavedWrapper, ...] | None = ()
    needs_wrappers = False  # its network cannot stand in for all of them
    plays_by_network = False  # it does just what `NetworkPolicy` does, so a kernel may do it
    module: Any  # its network, as a plain `torch.nn.Module`; only a run's policy has one

    def prepare(self, game: Game | None) -> None:
        """Called before play, with `None` for an outside env. Refuse a game here."""

    def with_budget(self, nodes: int | None, seconds: float | None) -> "Policy":
        """This policy under an arena's limits for a move, where it can keep to them."""
        return self

    def with_memory(self, memory: Memory) -> "Policy":
        """This policy, keeping there whatever its network remembers."""
        return self

    def reset(self, games: np.ndarray) -> None:
        """New episodes begin in these places of the batch."""

    def act(self, turn: Turn) -> np.ndarray | tuple[np.ndarray, Extras]:
        """For each game, a column of its mask, `[B]`; or those, and extras for a rollout.

        In other spaces than `Discrete`, `[B, ...]`: choices counted from 0, or a `Box`'s numbers.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever lives outside this process. The policy may be prepared again later."""


class Scoring(Policy):
    """Gives each action a score, and plays the legal one that scores best."""

    objective = ""  # "return" or "risk", if the scores are action values

    def scores(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """`[B, actions]`; those of illegal actions mean nothing."""
        raise NotImplementedError

    def act(self, turn: Turn) -> np.ndarray | tuple[np.ndarray, Extras]:
        return best_actions(self.scores(turn.inputs, turn.masks), turn.masks)


class Wrapping(Policy):
    """Plays by another policy, whose spec is the option that `wraps` names."""

    wraps: ClassVar[str]

    @property
    def inner(self) -> Policy:
        return vars(self)["_inner"]

    def wrap(self, inner: Policy) -> None:
        vars(self).update(training_of(inner), _inner=inner)

    def close(self) -> None:
        self.inner.close()


def ask(
    policy: Policy,
    turn: Turn,
    states: Callable[[], States] | None = None,
    rows: np.ndarray | None = None,
) -> tuple[np.ndarray, Extras]:
    """A policy's answer. If it does not read the env's own observations, it is shown those `rows`
    of the `states`. It may overwrite the turn, so the caller must not use those arrays again."""
    count = len(turn.games)
    if states is not None and rows is not None and policy.reads != OBSERVATION:
        turn.inputs = turn.observation_space = None
        if policy.reads == STATE:
            turn.inputs = states().take(rows)
        elif policy.reads != NOTHING:
            turn.inputs = states().observe(policy.reads, rows)
    try:
        answer: Any = policy.act(turn)
    except Exception as error:
        if states is not None and _is_stuck(states, rows):
            raise RulesError(STUCK) from error
        raise
    has_extras = isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)
    actions, extras = answer if has_extras else (answer, {})
    return turn.action_layout.checked(actions, count), extras


def _is_stuck(states: Callable[[], States], rows: np.ndarray | None) -> bool:
    try:
        return not states().masks(rows).any(axis=1).all()
    except UsageError:  # an outside env has no states
        return False


def training_of(policy: Policy) -> dict[str, Any]:
    """What a policy that plays by this one takes over from it."""
    options = dict(policy.env_options)  # the class's read-only default cannot be deep-copied
    taken = {name: getattr(policy, name) for name in ("trained_on", "training_task")}
    return taken | {"env_options": options}


def require_bare(policy: Policy) -> Policy:
    if policy.needs_wrappers:
        cause = "this run's wrappers changed what it saw or did"
        raise UsageError(f"{cause}, so it cannot play the bare game")
    return policy


class FunctionPolicy(Policy):
    """A plain function of one game: `f(observation)`, `f(observation, info)` or `f(state)`.

    In our games it gets a `State` if its first parameter is named `state` or annotated `State`.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = [inspect.Parameter("observation", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters:
            raise UsageError("a policy function takes an observation or a state")
        first, *others = parameters
        annotation = getattr(first.annotation, "__name__", str(first.annotation))
        is_annotated = annotation.rpartition(".")[2] == "State"
        self._reads_outside = getattr(function, "reads", STATE if is_annotated else OBSERVATION)
        by_name = first.name == "state" and not hasattr(function, "reads")
        self.reads = self._reads_ours = STATE if by_name else self._reads_outside
        self._wants_info = any(
            other.name == "info"
            or (other.default is other.empty and other.kind <= other.POSITIONAL_OR_KEYWORD)
            for other in others[:1]
        )

    def prepare(self, game: Game | None) -> None:
        # Outside our games, `state` is just what many call the observation.
        self.reads = self._reads_ours if game else self._reads_outside

    def act(self, turn: Turn) -> np.ndarray:
        try:
            actions = [self._decide(turn, row) for row in range(len(turn.games))]
        except AttributeError as error:
            if self.reads == OBSERVATION and hasattr(State, error.name or ""):
                if self._reads_ours == STATE:
                    raise UsageError(NO_STATE) from error
                error.add_note("To be given a State, name the function's parameter `state`.")
            raise
        return turn.action_layout.from_env(actions, len(actions))

    def _decide(self, turn: Turn, row: int) -> Any:
        seen = row_of(turn.inputs, row)
        if not self._wants_info:
            return self.function(seen)
        return self.function(seen, {"action_mask": turn.masks[row], "seed": int(turn.seeds[row])})


class RandomPolicy(Policy, Options):
    """A uniformly random legal action."""

    reads = NOTHING

    def act(self, turn: Turn) -> np.ndarray:
        masks = checked_masks(turn.masks)
        return turn.action_layout.random(masks, checked_rngs(turn.rngs, len(masks)))


class PolicyOpponent:
    """The other seat of a batch. Batches that share a policy differ in their `first_game`."""

    def __init__(self, policy: Policy, first_game: int = 0, memory: Memory | None = None) -> None:
        self.policy, self.first_game, self.memory = require_bare(policy), first_game, memory

    def __call__(
        self, batch: Batch, games: np.ndarray, is_new: np.ndarray, rngs: np.ndarray
    ) -> np.ndarray:
        places = games + self.first_game
        policy = self.policy if self.memory is None else self.policy.with_memory(self.memory)
        if is_new.any():
            policy.reset(places[is_new])
        if policy.reads == OBSERVATION:
            inputs, masks = batch.observe(games, np.full(len(batch.everyone), MOVER))
        else:
            inputs, masks = None, batch.masks(games)
        players = batch.records["player"][games]
        turn = Turn(inputs, masks, places, rngs, batch.observation_space, players=players)
        return ask(policy, turn, lambda: batch.states, games)[0]
