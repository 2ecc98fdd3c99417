"""The noisy cross-entropy method (Szita and Lorincz, 2006): no gradient, only trials.

Each env plays one greedy episode under weights of its own, drawn from a Gaussian. The Gaussian
then moves to the mean and variance of the best few, with noise added so that it does not collapse.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ...common.errors import UsageError
from ...policies.choice import best_actions
from ...policies.networks.agent import Agent
from ...policies.policy import Policy, Turn
from ...rollouts.drivers import driver_of
from ...rollouts.loop import Episode, play
from ..learner import Learner
from .settings import CemSettings

MAX_DRAWN_WEIGHTS = 50_000_000  # in a whole population


@dataclass
class Trials:
    weights: Tensor  # [envs, weights]
    episodes: list[Episode]
    steps: int


class _Population(Policy):
    """Game i plays by the MLP whose weights are row i."""

    def __init__(self, agent: Agent, weights: Tensor) -> None:
        self.by_rows, self.architecture, first = agent.by_rows, agent.architecture, agent.actor[0]
        shapes = [parameter.shape for parameter in agent.actor.parameters()]
        parts = weights.split([shape.numel() for shape in shapes], dim=1)
        parts = tuple(part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True))
        self.layers = list(zip(parts[::2], parts[1::2], strict=True))
        weight, bias = self.layers[0]
        self.layers[0] = weight / first.scale, bias - (weight / first.scale) @ first.shift

    def act(self, turn: Turn) -> np.ndarray:
        device = self.layers[0][0].device
        games = torch.as_tensor(turn.games, device=device)
        seen = self.architecture.inputs(turn.observation_space, turn.inputs)
        values = torch.as_tensor(seen, dtype=torch.float32, device=device)
        values = values if self.by_rows else values.reshape(len(games), 1, -1)
        for depth, layer in enumerate(self.layers):
            weight, bias = (each.index_select(0, games) for each in layer)
            inputs = nn.functional.relu(values) if depth else values
            values = torch.baddbmm(bias.unsqueeze(1), inputs, weight.mT)
        return best_actions(values.flatten(1).cpu().numpy(), turn.masks)


class Cem(Learner):
    Settings = CemSettings

    def setup(self) -> None:
        if self.agent.architecture.kind not in ("mlp", "scorer"):
            raise UsageError("cem searches few weights: network must be mlp or scorer")
        if self.agent.architecture.categories:
            raise UsageError(
                f"cem searches few weights, and the observation {self.observation} needs tables "
                "of embeddings: choose another observation, or train it by td"
            )
        if self.both_seats:
            raise UsageError("cem needs a fixed opponent: against itself, every trial scores alike")
        count = len(parameters_to_vector(self.agent.actor.parameters()))
        if count * self.settings.num_envs > MAX_DRAWN_WEIGHTS:
            raise UsageError(f"num_envs times {count:,} weights is over {MAX_DRAWN_WEIGHTS:,}")
        self.variance = np.ones(count, np.float32)

    @torch.no_grad()
    def collect(self, seeds: list[int] | None) -> Trials:
        driver, mean = driver_of(self.envs), parameters_to_vector(self.agent.actor.parameters())
        draws = torch.randn(driver.size, len(mean)).to(self.device)
        trials = Trials(mean + draws * self.tensor(self.variance).sqrt(), [], 0)
        driver.reset(seeds)
        for step in play(driver, [_Population(self.agent, trials.weights)], driver.size):
            trials.episodes += step.episodes
            trials.steps += len(step.games)
        return trials

    def update(self, trials: Trials) -> dict[str, float]:
        ranked = sorted(trials.episodes, key=lambda episode: (-episode.total_reward, episode.env))
        best = ranked[: max(1, round(self.settings.elite_share * len(ranked)))]
        elite = trials.weights[[episode.env for episode in best]]
        vector_to_parameters(elite.mean(0), self.agent.actor.parameters())
        noise = self.settings.noise * self.decay
        self.variance = elite.var(0, correction=0).cpu().numpy() + noise
        return {
            "train/elite_return": float(np.mean([episode.total_reward for episode in best])),
            "train/spread": float(np.sqrt(self.variance).mean()),
            "train/noise": noise,
        }
