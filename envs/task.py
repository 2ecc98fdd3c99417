"""What is played: one description, made where a user's arguments arrive and passed on whole."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, Union

import gymnasium as gym
import pettingzoo
from pettingzoo import AECEnv
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

from ..common.errors import UsageError, unknown
from ..common.imports import has_scheme, import_path, imported
from ..common.options import plain_values, whole_number
from ..common.seeds import Stream, game_seeds
from .core.batch import Batch, split_options
from .core.game import Game
from .core.rectangles import SIDES, RectangularGame
from .registry import GAMES, find_name, game_class
from .wrappers.chains import wrappers_of

LIMIT, SEATING = "max_episode_steps", ("opponent", "seat")
WRAPPER_KEYS = ("wrappers", "vector_wrappers")

EnvLike = Union[str, Game, Callable[..., Any], "Task"]
Wrappers = Sequence[str | Callable[[Any], Any]] | None


class _Probe(NamedTuple):
    """What making one env shows."""

    kind: type[Game] | None
    is_aec: bool
    fixed: Mapping[str, Any]  # the options that it sets by itself
    wrappers: int  # that it comes with
    observation_space: Any  # of a PettingZoo game, its first agent's


@dataclass(frozen=True)
class Task:
    """Making one runs nothing: code that is given by name is imported when it is first needed."""

    source: Any  # a `Game` or its class, an id, or a function that makes an env
    options: Mapping[str, Any] = field(default_factory=dict)
    wrappers: tuple[Any, ...] = ()
    vector_wrappers: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls,
        game: EnvLike,
        env: Mapping[str, Any] | None = None,
        wrappers: Wrappers = None,
        vector_wrappers: Wrappers = None,
    ) -> Self:
        if isinstance(game, cls):
            return game
        source: Any = game
        if isinstance(game, str):
            source = game_class(game) if find_name(game) else game.strip()
        elif not (isinstance(game, Game) or callable(game)):
            raise UsageError(
                f"a game is a name, an id or a function that makes an env, not {game!s:.80}"
            )
        listed = _listed("wrappers", wrappers), _listed("vector_wrappers", vector_wrappers)
        return cls(source, dict(env or {}), *listed)

    @property
    def native(self) -> type[Game] | None:
        """Our game, if it was named directly."""
        kind = type(self.source) if isinstance(self.source, Game) else self.source
        return kind if isinstance(kind, type) and issubclass(kind, Game) else None

    @property
    def kind(self) -> type[Game] | None:
        """Our game, whatever lies around it; `None` for an outside env."""
        return self.native or self._probe.kind

    @property
    def is_aec(self) -> bool:
        return not self.native and self._probe.is_aec

    @property
    def has_seats(self) -> bool:
        return self.is_aec or (self.kind is not None and self.kind.players > 1)

    @property
    def label(self) -> str:
        """The source, as a config or a command names it."""
        return self.native.name if self.native else import_path(self.source)

    @property
    def name(self) -> str:
        return self.kind.name if self.kind else self.label

    @property
    def is_wrapped(self) -> bool:
        return bool(self.wrappers or self.vector_wrappers)

    @property
    def own_wrappers(self) -> int:
        """How many the source itself puts around its env."""
        return 0 if self.native else self._probe.wrappers

    @property
    def own_observation_space(self) -> Any:
        """Of an id or a function, beneath the task's wrappers."""
        return self._probe.observation_space

    @property
    def bare(self) -> Self:
        return self.but(wrappers=(), vector_wrappers=())

    def seeds(self, seed: int, stream: Stream, count: int, *key: int) -> list[int]:
        """An outside env may seed NumPy's `RandomState`, which takes 32 bits."""
        seeds = game_seeds(seed, stream, count, *key)
        return seeds if self.kind else [stream << 29 | each % 2**29 for each in seeds]

    @property
    def game_options(self) -> dict[str, Any]:
        """All that a native game is made with."""
        own = self.source.as_dict() if isinstance(self.source, Game) else {}
        return merge_options(own, self.options)

    def but(self, **changes: Any) -> Self:
        """A copy that keeps what has been found out about the source, so a worker need not."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def with_options(self, **options: Any) -> Self:
        return self.but(options=merge_options(self.options, options))

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """Add the options, such as a preset's, that the source takes and does not set itself."""
        if self.native:
            own = self.source.declared() if isinstance(self.source, Game) else ()
            unset = {name: value for name, value in defaults.items() if name not in own}
            return self.but(options=merge_options(unset, self.options))
        fixed = {**self._probe.fixed, **self.options}
        offered = {k: v for k, v in merge_options(defaults, fixed).items() if k not in fixed}
        if is_nobody(fixed.get("opponent", "")):
            offered.pop("seat", None)
        ours = {name: value for name, value in offered.items() if name in self._ours}
        if len(ours) < len(offered):
            with suppress(UsageError):
                self.with_options(**offered).make_source().close()
                return self.with_options(**offered)
        return self.with_options(**ours)

    def checked(self) -> Self:
        """With the options as the values that the game reads them as."""
        if not (kind := self.native):
            return self.but(options=plain_values(self.options))
        options = self.game_options
        has_opponent = kind.players > 1 and "opponent" in options
        apart = {"opponent": options["opponent"]} if has_opponent else {}
        game, common = split_options(kind, {k: v for k, v in options.items() if k not in apart})
        values = game.as_dict() | common.as_dict() | plain_values(apart)
        sides = SIDES if isinstance(game, RectangularGame) else ["size"]
        names = [side for name in options for side in (sides if name == "size" else [name])]
        return self.but(source=kind, options={name: values[name] for name in names})

    def make_source(self) -> Any:
        """One env from an id or a function, under its step limit unless it is PettingZoo's."""
        env = self._call({k: v for k, v in self.options.items() if k not in self._ours})
        return env if self.is_aec or self._is_gym_id else self.limited(env)

    def limited(self, env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        limit = plain_values(self.options).get(LIMIT)
        return env if limit is None else gym.wrappers.TimeLimit(env, whole_number(LIMIT, limit, 1))

    @property
    def _ours(self) -> tuple[str, ...]:
        """The options that the source is not given."""
        return (LIMIT, *SEATING) if self.is_aec else () if self._is_gym_id else (LIMIT,)

    @property
    def _is_gym_id(self) -> bool:
        return getattr(self._factory, "func", None) is gym.make and isinstance(self.source, str)

    @cached_property
    def _factory(self) -> Callable[..., Any]:
        """An id's holds its spec, so that it works in a process where nothing is registered."""
        source = self.source
        if not isinstance(source, str) or has_scheme(source, "py"):
            return imported(source)
        if source in gym.registry or ":" in source:  # Gymnasium imports the module before a colon
            return partial(gym.make, gym.registry.get(source, source))
        with suppress(PettingZooRegistryError, ValueError):
            return partial(pettingzoo.make, "aec", pettingzoo.spec("aec", source))
        others = ["a Gymnasium id such as CartPole-v1", "a PettingZoo id", "py:module.name"]
        raise unknown("game", source, [*GAMES, *others])

    @cached_property
    def _probe(self) -> _Probe:
        options = {k: v for k, v in self.options.items() if k not in (LIMIT, *SEATING)}
        with closing(self._call(options)) as env:
            batch = batch_behind(env)
            fixed = dict(batch.given) if batch else {}
            if isinstance(env, gym.Env) and env.has_wrapper_attr("_max_episode_steps"):
                fixed[LIMIT] = None
            kind = type(batch.game) if batch else None
            is_aec, space = isinstance(env, AECEnv), getattr(env, "observation_space", None)
            space = env.observation_space(env.possible_agents[0]) if is_aec else space
            return _Probe(kind, is_aec, fixed, len(wrappers_of(env)), space)

    def _call(self, options: Mapping[str, Any]) -> Any:
        try:
            env = self._factory(**plain_values(options))
        except (gym.error.Error, PettingZooRegistryError, ImportError, TypeError) as error:
            raise UsageError(f"cannot make {self.label}: {error}") from error
        if not isinstance(env, gym.Env | AECEnv):
            raise UsageError(
                f"{self.label} must make one Gymnasium or PettingZoo AEC env, not {env!s:.80}"
            )
        return env


def game_under(kind: type[Game], options: Mapping[str, Any]) -> Game:
    """With those of an env's options that are the game's own."""
    return kind(**{name: value for name, value in options.items() if name in kind.declared()})


def batch_behind(env: Any) -> Batch | None:
    """The games under any wrappers, if they are ours."""
    batch = getattr(env.unwrapped, "_batch", None)
    return batch if isinstance(batch, Batch) else None


def is_nobody(opponent: object) -> bool:
    """Whether this value of the `opponent` option asks for self-play."""
    return opponent is None or (isinstance(opponent, str) and opponent.strip().lower() == "none")


def merge_options(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """One layer of env options over another. `size` is short for both `width` and `height`."""
    merged = dict(under)
    if "size" in over:
        merged = {name: value for name, value in merged.items() if name not in SIDES}
    elif merged.get("size") is not None and over.keys() & SIDES:
        merged |= dict.fromkeys(SIDES, merged.pop("size"))
    return merged | dict(over)


def _listed(name: str, wrappers: Any) -> tuple[Any, ...]:
    is_list = isinstance(wrappers, list | tuple | None)
    if not is_list or not all(callable(each) or isinstance(each, str) for each in wrappers or ()):
        raise UsageError(f"{name} must be a list of functions from env to env, or of py: names")
    return tuple(wrappers or ())
