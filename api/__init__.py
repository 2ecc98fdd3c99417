"""Fast, exact grid games for reinforcement learning. Importing this registers the env ids."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from ._registration import register_game
from ._registration import register_ids as _register_ids
from .common.errors import UsageError
from .envs.registry import GAMES as _GAMES
from .envs.registry import make_game

if TYPE_CHECKING:
    from . import learners as learners
    from .common.aggregates import interquartile_mean, probability_of_improvement
    from .common.options import option
    from .envs.core.game import Game
    from .envs.core.rng import random_below
    from .envs.core.rules import Rules, View
    from .envs.core.state import State
    from .envs.jit.compiled import compiled
    from .evaluation.arena.tournament import arena
    from .evaluation.evaluate import evaluate
    from .policies.policy import Policy, Turn
    from .policies.runs.loading import load
    from .policies.runs.run import Run, open_run
    from .rollouts.rollout import rollout
    from .rollouts.standalone import make_policy
    from .trainers.learners.learner import Learner
    from .trainers.learners.registry import register_learner
    from .trainers.sweeps.tables import Sweep, open_sweep
    from .trainers.train import train

__version__ = "0.2.0"

__all__ = [
    "Game",
    "Learner",
    "Policy",
    "Rules",
    "Run",
    "State",
    "Sweep",
    "Turn",
    "UsageError",
    "View",
    "arena",
    "compiled",
    "evaluate",
    "interquartile_mean",
    "load",
    "make_game",
    "make_policy",
    "open_run",
    "open_sweep",
    "option",
    "probability_of_improvement",
    "random_below",
    "register_game",
    "register_learner",
    "rollout",
    "train",
]

# Imported on first use, so that `import gridplay` loads neither Numba nor torch.
_MODULES = {
    "Game": "envs.core.game",
    "Learner": "trainers.learners.learner",
    "Policy": "policies.policy",
    "Rules": "envs.core.rules",
    "Run": "policies.runs.run",
    "State": "envs.core.state",
    "Sweep": "trainers.sweeps.tables",
    "Turn": "policies.policy",
    "View": "envs.core.rules",
    "arena": "evaluation.arena.tournament",
    "compiled": "envs.jit.compiled",
    "evaluate": "evaluation.evaluate",
    "interquartile_mean": "common.aggregates",
    "load": "policies.runs.loading",
    "make_policy": "rollouts.standalone",
    "open_run": "policies.runs.run",
    "open_sweep": "trainers.sweeps.tables",
    "option": "common.options",
    "probability_of_improvement": "common.aggregates",
    "random_below": "envs.core.rng",
    "register_learner": "trainers.learners.registry",
    "rollout": "rollouts.rollout",
    "train": "trainers.train",
}


def __getattr__(name: str) -> Any:
    if name == "learners":
        return _import_module(".learners", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(_import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__", "learners"]


for _name in _GAMES:
    _register_ids(_name)
