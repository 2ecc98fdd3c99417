"""The learners by name. Nothing here imports torch, so `--help` stays quick."""

import re
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from ..common.errors import UsageError, unknown
from .algorithms import settings

if TYPE_CHECKING:
    from .learner import Learner

# What `train` and `sweep` take besides a learner's settings.
_TAKEN = (
    "algo config digests env eval_env eval_episodes format game grid help import json module "
    "on_update out preset ray resume seeds trust vector_wrap vector_wrappers workers wrap wrappers"
)


class LearnerEntry(NamedTuple):
    settings: type[settings.Settings]
    source: "str | type[Learner]"

    def load(self) -> "type[Learner]":
        if isinstance(self.source, str):
            return resolve_name(f"{__package__}.algorithms.{self.source}")
        return self.source


DEFAULT_ALGO = "reinforce"
LEARNERS = {
    "reinforce": LearnerEntry(settings.ReinforceSettings, "reinforce:Reinforce"),
    "a2c": LearnerEntry(settings.A2cSettings, "ppo:A2c"),
    "ppo": LearnerEntry(settings.PpoSettings, "ppo:Ppo"),
    "alphazero": LearnerEntry(settings.AlphaZeroSettings, "alphazero:AlphaZero"),
    "td": LearnerEntry(settings.TdSettings, "td:Td"),
    "dqn": LearnerEntry(settings.DqnSettings, "dqn:Dqn"),
    "cem": LearnerEntry(settings.CemSettings, "cem:Cem"),
}


def find_learner(algo: str) -> LearnerEntry:
    if algo not in LEARNERS:
        raise unknown("algo", algo, [*LEARNERS, "one that --import registers"])
    return LEARNERS[algo]


def built_in_parent(algo: str) -> str | None:
    """The built-in learner that this one is, or else the nearest that it is a subclass of."""
    if isinstance(source := find_learner(algo).source, str):
        return algo
    built_in = {e.load(): name for name, e in LEARNERS.items() if isinstance(e.source, str)}
    return next((built_in[kind] for kind in source.__mro__ if kind in built_in), None)


def register_learner(name: str, cls: "type[Learner]") -> None:
    """Let `train(algo=name)` and `--algo name` train by a `Learner` subclass."""
    from .learner import Learner

    if not isinstance(cls, type) or not issubclass(cls, Learner):
        raise UsageError(f"register_learner takes a subclass of Learner, not {cls!r:.80}")
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise UsageError(f"a learner's name is a word in lower case, not {name!r:.80}")
    if name in LEARNERS and isinstance(LEARNERS[name].source, str):
        raise UsageError(f"{name!r} is the name of a built-in learner")
    if not issubclass(cls.Settings, settings.Settings):
        raise UsageError(f"{cls.__name__}.Settings must be a subclass of Learner.Settings")
    for key in cls.Settings.declared():
        if key in _TAKEN.split() or key != key.lower():
            raise UsageError(f"a setting cannot be named {key}: it is taken, or has capitals")
    LEARNERS[name] = LearnerEntry(cls.Settings, cls)
