"""The learners by name. Nothing here imports torch, so `--help` stays quick."""

import re
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from ...common.errors import UsageError, unknown
from . import settings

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

    @property
    def is_ours(self) -> bool:
        return isinstance(self.source, str)

    def load(self) -> "type[Learner]":
        if isinstance(self.source, str):
            return resolve_name(f"{__package__}.{self.source}")
        return self.source


LEARNERS = {
    "reinforce": LearnerEntry(settings.REINFORCESettings, "reinforce:REINFORCE"),
    "a2c": LearnerEntry(settings.A2CSettings, "a2c:A2C"),
    "ppo": LearnerEntry(settings.PPOSettings, "ppo:PPO"),
    "alphazero": LearnerEntry(settings.AlphaZeroSettings, "alphazero:AlphaZero"),
    "td": LearnerEntry(settings.TDSettings, "td:TD"),
    "dqn": LearnerEntry(settings.DQNSettings, "dqn:DQN"),
    "cem": LearnerEntry(settings.CEMSettings, "cem:CEM"),
}


def find_learner(algo: str) -> LearnerEntry:
    if algo not in LEARNERS:
        raise unknown("algo", algo, [*LEARNERS, "one that --import registers"])
    return LEARNERS[algo]


def presets_of(algo: str) -> str | None:
    """The built-in learner whose presets this one starts from."""
    return algo if isinstance(source := find_learner(algo).source, str) else source.presets


def register_learner(name: str, cls: "type[Learner]") -> None:
    """Let `train(algo=name)` and `--algo name` train by a learner of your own.

    Args:
        name: The name to give it.
        cls: A subclass of `Learner`.
    """
    from .learner import Learner

    if not isinstance(cls, type) or not issubclass(cls, Learner):
        raise UsageError(f"register_learner takes a subclass of Learner, not {cls!r:.80}")
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise UsageError(f"a learner's name is a word in lower case, not {name!r:.80}")
    if name in LEARNERS and LEARNERS[name].is_ours:
        raise UsageError(f"{name!r} is the name of a built-in learner")
    if not issubclass(cls.Settings, settings.Settings):
        raise UsageError(f"{cls.__name__}.Settings must be a subclass of Learner.Settings")
    for key in cls.Settings.declared():
        if key in _TAKEN.split() or key != key.lower():
            raise UsageError(f"a setting cannot be named {key}: it is taken, or has capitals")
    if cls.presets is not None and not (cls.presets in LEARNERS and LEARNERS[cls.presets].is_ours):
        raise unknown("presets", cls.presets, [k for k, entry in LEARNERS.items() if entry.is_ours])
    LEARNERS[name] = LearnerEntry(cls.Settings, cls)
