"""The learner contract. The built-in algorithms and a user's own meet the trainer only here."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ...common.errors import UsageError
from ...policies.networks.agent import Agent
from ...policies.networks.footprint import require_memory_for_pass
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Policy
from ...rollouts.loop import Episode
from ...rollouts.rollout import Footprint, Rollout
from ...rollouts.steppers import Envs, NativeStepper, stepper_of
from . import settings
from .parts.samples import Transitions, chunk_size
from .state_dicts import restored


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

    # The `algo` whose presets it starts from. A subclass or a copy of a built-in learner has one.
    presets: ClassVar[str | None] = None

    # Of the search that its runs play by, from 0; `None` if its critic cannot guide one.
    simulations: int | None = None

    def __init__(self, agent: Agent, settings: Any, envs: Envs, observation: str | None) -> None:
        self.agent, self.settings, self.envs, self.device = agent, settings, envs, agent.device
        self.game = stepper_of(envs).game  # `None` for an outside env
        self.both_seats = stepper_of(envs).both_seats  # then a reward is the mover's
        self.is_bare = isinstance(stepper_of(envs), NativeStepper)  # one of our games, unwrapped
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
        """Falls linearly over the run, from 1 to `final_rate`."""
        return 1 - (1 - self.settings.final_rate) * self.fraction_done

    @property
    def has_one_player(self) -> bool:
        """Whether it plays one of gridplay's one-player games."""
        return self.game is not None and self.game.players == 1

    @property
    def episode_lengths(self) -> np.ndarray:
        """For each env, the steps so far of the episode that is under way."""
        return stepper_of(self.envs).lengths.copy()

    def transitions(self, rollout: Rollout) -> Transitions:
        """A rollout's valid steps, as tensors that the agent can read."""
        longest = getattr(self.settings, "sequence_steps", len(rollout.valid))
        return Transitions(self.agent, rollout, self.envs.single_observation_space, longest)

    def tensor(self, array: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def positions(self, observations: Any, masks: np.ndarray) -> dict[str, np.ndarray]:
        """For a `ReplayBuffer`: the `"observations"` as the agent reads them, and the `"masks"`."""
        space = self.envs.single_observation_space
        inputs = self.agent.architecture.inputs(space, observations)
        is_ours = self.observation and isinstance(space, spaces.MultiBinary)
        if is_ours or self.agent.architecture.is_binary:  # so that a buffer keeps it in bits
            if (strays := inputs[inputs != inputs.astype(bool)]).size:
                raise UsageError(f"the env's space allows 0 and 1, but it observed {strays[0]}")
            inputs = inputs.astype(bool)
        return {"observations": inputs, "masks": masks.view(bool)}

    def example_position(self) -> dict[str, np.ndarray]:
        """One row like those of `positions`."""
        return self.positions(*stepper_of(self.envs).observe(np.zeros(1, np.int64)))

    def require_memory_to_learn(self, steps: int | None, minibatch: float = math.inf) -> None:
        """Refuse, in `setup`, a rollout of so many steps or a gradient that would not fit.

        `None` stands for whole episodes.
        """
        agent, remedy = self.agent, "lower num_envs or segment_steps"
        if steps is None:  # alone, a good agent lasts until the cap; others are measured in play
            is_alone, remedy = (
                self.game and self.game.players == 1,
                "lower num_envs or episode_steps",
            )
            steps = (is_alone and stepper_of(self.envs).batches[0].options.max_episode_steps) or 1
        Footprint(self.envs).require(steps, remedy)
        rows = min(chunk_size(agent), steps * self.envs.num_envs, minibatch)
        require_memory_for_pass(agent, agent.architecture.shape, int(rows), learning=True)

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
