"""The learner contract. The built-in algorithms and a user's own meet the trainer only here."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor

from ..policies.networks.agent import Agent
from ..policies.networks.policy import NetworkPolicy
from ..policies.policy import Policy
from ..rollouts.drivers import Envs, driver_of
from ..rollouts.loop import Episode
from ..rollouts.rollout import Rollout
from ..rollouts.transitions import Transitions
from .algorithms import settings
from .states import restored


class Experience(Protocol):
    """What `collect` gives: a rollout, or anything else with these."""

    steps: int
    episodes: list[Episode]


class Learner:
    """A training algorithm: it says what to `collect`, and how to `update` the agent.

    Its nested `Settings` class declares its flags. Whatever it keeps in attributes goes into the
    checkpoint: modules, optimisers, tensors, arrays, numbers, and lists and dicts of these. Draw
    random numbers from torch or from `turn.seeds`, and a resumed run ends as an unbroken one.
    """

    Settings: ClassVar[type[settings.Settings]] = settings.Settings
    settings: Any

    # Of the search that its runs play by, from 0; `None` if its critic cannot guide one.
    simulations: int | None = None

    def __init__(self, agent: Agent, settings: Any, envs: Envs, observation: str | None) -> None:
        self.agent, self.settings, self.envs, self.device = agent, settings, envs, agent.device
        self.game = driver_of(envs).game  # `None` for an outside env
        self.both_seats = driver_of(envs).both_seats  # then a reward is the mover's
        self.observation = observation  # its kind, if the envs show one of the game's own
        self.policy: Policy = NetworkPolicy(agent, greedy=False)
        self.fraction_done = 0.0
        self._given = set(vars(self))
        self.setup()

    def setup(self) -> None:
        """Make optimisers and other state. Refuse a task here, with a `UsageError`."""

    def collect(self, seeds: list[int] | None) -> Experience:
        """Play in `self.envs`: new games under `seeds`, or with `None`, on from before."""
        raise NotImplementedError

    def update(self, experience: Any, /) -> Mapping[str, Any]:
        """Learn from what was played; returns the metrics to log, by their tags."""
        raise NotImplementedError

    @property
    def decay(self) -> float:
        """Falls linearly from 1 to a tenth over the run."""
        return 1 - (1 - self.settings.final_rate) * self.fraction_done

    def transitions(self, rollout: Rollout) -> Transitions:
        """A rollout's valid steps, as tensors that the agent can read."""
        return Transitions(rollout, self.envs.single_observation_space, self.agent)

    def tensor(self, array: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def state_dict(self) -> dict[str, Any]:
        """All but policies, functions, and plain data whose name starts with an underscore."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in self._given
            and (
                hasattr(value, "state_dict")
                or not (name.startswith("_") or callable(value) or isinstance(value, Policy))
            )
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, saved in state.items():
            setattr(self, name, restored(vars(self).get(name), saved, name, self.device))
