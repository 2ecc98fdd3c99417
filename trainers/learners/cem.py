"""The noisy cross-entropy method (Szita and Lorincz, 2006): no gradient, only trials.

Each env plays one greedy episode under weights of its own, drawn from a Gaussian. The Gaussian
then moves to the mean and variance of the best few, with noise added so that it does not collapse.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from gridplay import Learner, Policy, Turn, UsageError
from gridplay.learners import CEMSettings, Episode, Samples, one_episode_each

MAX_DRAWN_WEIGHTS = 50_000_000  # in a whole population


@dataclass
class Trials:
    weights: Tensor  # [envs, weights]
    episodes: list[Episode]  # one for each env
    steps: int


class Population(Policy):
    """Game i plays greedily, by the agent's actor with row i as its weights."""

    def __init__(self, agent: Any, weights: Tensor) -> None:
        shapes = {name: each.shape for name, each in agent.actor.named_parameters()}
        parts = weights.split([shape.numel() for shape in shapes.values()], dim=1)
        self.weights = {k: v.unflatten(1, shapes[k]) for k, v in zip(shapes, parts, strict=True)}
        self.agent, self.actors = (
            agent,
            torch.vmap(partial(torch.func.functional_call, agent.actor)),
        )

    def act(self, turn: Turn) -> np.ndarray:
        seen = Samples(
            self.agent, turn.inputs, turn.masks, turn.observation_space, games=turn.games
        )
        weights = {k: v.index_select(0, seen.columns["games"]) for k, v in self.weights.items()}
        inputs = seen.observations if self.agent.by_rows else seen.observations.flatten(1)
        logits = self.actors(weights, inputs).flatten(1)
        return logits.masked_fill(~seen.masks, -torch.inf).argmax(1).cpu().numpy()


class CEM(Learner):
    """The noisy cross-entropy method; each env tries weights of its own for an episode."""

    Settings = CEMSettings
    presets = "cem"

    def setup(self) -> None:
        built = self.agent.architecture
        if built.kind not in ("mlp", "scorer"):
            raise UsageError("cem searches few weights: network must be mlp or scorer")
        if built.categories or built.action_orders:
            raise UsageError(
                f"cem searches few weights, and the observation {self.observation} needs tables "
                "of embeddings: choose another observation, or train it by td"
            )
        if self.both_seats:
            raise UsageError("cem needs a fixed opponent: against itself, every trial scores alike")
        count = len(parameters_to_vector(self.agent.actor.parameters()))
        if count * self.settings.num_envs > MAX_DRAWN_WEIGHTS:
            raise UsageError(f"num_envs times {count:,} weights is over {MAX_DRAWN_WEIGHTS:,}")
        self.variance = np.ones(count, np.float32)  # the Gaussian's mean is the agent's weights

    @torch.no_grad()
    def collect(self, seeds: list[int] | None) -> Trials:
        mean = parameters_to_vector(self.agent.actor.parameters())
        draws = torch.randn(self.envs.num_envs, len(mean)).to(self.device)
        weights = mean + draws * self.tensor(self.variance).sqrt()
        episodes = one_episode_each(self.envs, Population(self.agent, weights), seeds)
        return Trials(weights, episodes, sum(episode.steps for episode in episodes))

    def update(self, trials: Trials) -> dict[str, float]:
        best = self.elite(trials.episodes)
        weights = trials.weights[[episode.env for episode in best]]
        vector_to_parameters(weights.mean(0), self.agent.actor.parameters())
        noise = self.settings.noise * self.decay
        self.variance = weights.var(0, correction=0).cpu().numpy() + noise
        return {
            "train/elite_return": float(np.mean([episode.total_reward for episode in best])),
            "train/spread": float(np.sqrt(self.variance).mean()),
            "train/noise": noise,
        }

    def elite(self, episodes: list[Episode]) -> list[Episode]:
        """The trials that the next Gaussian is fitted to."""
        ranked = sorted(episodes, key=lambda episode: -episode.total_reward)
        return ranked[: max(1, round(self.settings.elite_share * len(ranked)))]
