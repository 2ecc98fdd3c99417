"""What a checkpoint says about its run, beside the network. Nothing here imports torch."""

from dataclasses import dataclass, fields
from typing import Any, Self

from ...common.errors import UsageError
from ...common.options import whole_number
from ...envs.wrappers.saved import SavedWrapper

_MAX_COUNT = 2**62


@dataclass
class Progress:
    """How far a run has come."""

    updates: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0
    last_steps: int = 0  # of the latest update; formats before 4 do not say

    def add_update(self, steps: int, episodes: int, seconds: float) -> None:
        self.updates += 1
        self.steps += steps
        self.episodes += episodes
        self.seconds += seconds
        self.last_steps = steps

    def first_reached(self, steps: int) -> bool:
        """Whether the latest update was the first to reach so many steps."""
        usual = 2 * self.steps / (self.updates + 1)  # whole episodes grow, from nearly nothing
        return 0 <= self.steps - steps < (self.last_steps or usual)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        stored = {"last_steps": 0} | stored
        for name in ("updates", "steps", "episodes", "last_steps"):
            whole_number(name, stored[name], 0, _MAX_COUNT)
        if not 0 <= stored["seconds"] < _MAX_COUNT:
            raise UsageError(f"seconds must be a number from 0 up, not {stored['seconds']!r:.40}")
        return cls(**stored)


@dataclass(frozen=True)
class RunMetadata:
    """What playing needs to know about training, and would have to run users' code to find out."""

    game: str  # our game under any wrappers; else the env, as the config names it
    env: dict | None  # that game's options, where they are not the config's
    reads: str | None  # as for a `Policy`; `None` if it cannot play without its wrappers
    simulations: int | None  # of the search that it plays by; `None` if it cannot guide one
    wrappers: tuple | None = None  # the agent's `SavedWrapper`s; formats before 4 do not say

    def __post_init__(self) -> None:
        kinds: list[Any] = [(getattr(self, each.name), each.type) for each in fields(self)]
        for wrapper in self.wrappers or ():
            kinds += zip(wrapper, SavedWrapper.__annotations__.values(), strict=True)
        if not all(isinstance(value, kind) for value, kind in kinds):
            raise UsageError("its origin is damaged")
