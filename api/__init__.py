"""Fast, exact grid games for reinforcement learning. Importing this registers the env ids."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from ._registration import register_game
from ._registration import register_ids as _register_ids
from .envs.errors import UsageError
from .envs.registry import GAMES as _GAMES
from .envs.registry import make_game

if TYPE_CHECKING:
    from .envs.chance import random_below
    from .envs.compiled import compiled
    from .envs.game import Game, Rules, View
    from .envs.options import option
    from .envs.state import State
    from .policies.policy import Policy, Turn
    from .trainers.arena.tournament import arena
    from .trainers.evaluation import evaluate
    from .trainers.rollouts import rollout
    from .trainers.standalone import make_policy
    from .trainers.training.runs import load
    from .trainers.training.train import train

__version__ = "0.1.0"

__all__ = [
    "Game",
    "Policy",
    "Rules",
    "State",
    "Turn",
    "UsageError",
    "View",
    "arena",
    "compiled",
    "evaluate",
    "load",
    "make_game",
    "make_policy",
    "option",
    "random_below",
    "register_game",
    "rollout",
    "train",
]

# Imported on first use, so that `import gridplay` loads neither Numba nor torch.
_MODULES = {
    "Game": "envs.game",
    "Policy": "policies.policy",
    "Rules": "envs.game",
    "State": "envs.state",
    "Turn": "policies.policy",
    "View": "envs.game",
    "arena": "trainers.arena.tournament",
    "compiled": "envs.compiled",
    "evaluate": "trainers.evaluation",
    "load": "trainers.training.runs",
    "make_policy": "trainers.standalone",
    "option": "envs.options",
    "random_below": "envs.chance",
    "rollout": "trainers.rollouts",
    "train": "trainers.training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(_import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


for _name in _GAMES:
    _register_ids(_name)
