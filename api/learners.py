"""The built-in learners, and the parts that they are made of.

Each learner is one file that imports only public names: copy it, change it, and pass its class to
`gridplay.register_learner`. For a small change, subclass it instead.
"""

from typing import TYPE_CHECKING, Any

from .common.limits import require_memory
from .envs.core.state import States
from .policies.backups import back_up
from .policies.networks.distributions import (
    Bernoulli,
    Categorical,
    Distribution,
    Gaussian,
    MultiCategorical,
    entropy,
)
from .policies.networks.policy import NetworkPolicy
from .rollouts.loop import Episode
from .rollouts.rollout import Rollout, one_episode_each
from .rollouts.steering import steered_rollout
from .trainers.learners import registry as _registry
from .trainers.learners.parts.exploration import EpsilonGreedy, SearchPolicy
from .trainers.learners.parts.optimizers import (
    Metrics,
    adam,
    gradient_step,
    minibatches,
    minimize,
    set_rates,
)
from .trainers.learners.parts.replay_buffer import ReplayBuffer
from .trainers.learners.parts.returns import (
    discounted_returns,
    episode_numbers,
    gae,
    n_step_returns,
)
from .trainers.learners.parts.samples import Minibatch, Samples, Transitions
from .trainers.learners.parts.symmetries import Symmetries
from .trainers.learners.settings import (
    A2CSettings,
    AlphaZeroSettings,
    CEMSettings,
    DQNSettings,
    PPOSettings,
    REINFORCESettings,
    TDSettings,
)

if TYPE_CHECKING:
    from .trainers.learners.a2c import A2C
    from .trainers.learners.alphazero import AlphaZero
    from .trainers.learners.cem import CEM
    from .trainers.learners.dqn import DQN
    from .trainers.learners.ppo import PPO
    from .trainers.learners.reinforce import REINFORCE
    from .trainers.learners.td import TD

__all__ = [  # noqa: RUF022 (by topic, as the API reference shows them)
    "REINFORCE", "A2C", "PPO", "DQN", "TD", "AlphaZero", "CEM",
    "REINFORCESettings", "A2CSettings", "PPOSettings", "DQNSettings", "TDSettings",
    "AlphaZeroSettings", "CEMSettings",
    "NetworkPolicy", "EpsilonGreedy", "SearchPolicy", "Rollout", "Episode", "States",
    "one_episode_each", "steered_rollout",
    "discounted_returns", "gae", "n_step_returns", "episode_numbers", "back_up", "entropy",
    "Distribution", "Categorical", "MultiCategorical", "Bernoulli", "Gaussian",
    "Samples", "Transitions", "Minibatch", "ReplayBuffer", "Symmetries", "require_memory",
    "adam", "set_rates", "gradient_step", "minibatches", "minimize", "Metrics",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """A learner is imported on first use, since its file imports this one."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _registry.find_learner(name.lower()).load()


def __dir__() -> list[str]:
    return __all__
