"""What the learners that play a few steps between updates have in common."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ...policies.networks.agent import Agent
from ...rollouts.drivers import Envs
from ...rollouts.rollout import Rollout, rollout
from .learner import Learner
from .settings import SegmentSettings

# From some of a segment's steps to their mean loss, and the figures to log.
Loss = Callable[[Tensor], tuple[Tensor, dict[str, Tensor]]]


class SegmentLearner(Learner[Rollout]):
    """Its games go on from one update to the next."""

    settings: SegmentSettings
    keeps_games = True

    def __init__(self, agent: Agent, settings: SegmentSettings) -> None:
        super().__init__(agent, settings, settings.value_learning_rate, settings.max_gradient_norm)

    def collect(self, envs: Envs, seeds: list[int] | None) -> Rollout:
        return rollout(envs, self.policy, steps=self.settings.segment_steps, seed=seeds)

    def anneal(self, share_done: float) -> dict[str, float]:
        rate = self.settings.value_learning_rate * self.rate_share(share_done)
        self.optimisers["critic"].rate = rate
        return super().anneal(share_done)

    def fit(self, played: Rollout, loss: Loss, epochs: int, minibatch: int) -> dict[str, Tensor]:
        """Descend on shuffled minibatches of the valid steps; returns the figures' means."""
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        count, chunk = played.steps, self.chunk_size(played.flat_observations)
        minibatches = max(1, round(count / minibatch))
        for _ in range(epochs):
            for rows in torch.randperm(count).tensor_split(minibatches):
                for part in rows.split(chunk):
                    mean_loss, figures = loss(part)
                    (mean_loss * (len(part) / len(rows))).backward()
                    for name, value in figures.items():
                        totals[name] += value.detach() * (len(part) / (count * epochs))
                totals["train/gradient_norm"] += self.step("actor") / (minibatches * epochs)
                self.step("critic")
        return totals

    @torch.no_grad()
    def assess(self, observations: np.ndarray, masks: np.ndarray) -> tuple[Tensor, Tensor]:
        """The log of the policy, and the critic's outputs."""
        self.agent.eval()  # as it played, should a user's network have dropout or batch statistics
        parts = [self.agent(*chunk) for _, *chunk in self.chunks(observations, masks)]
        self.agent.train()
        if not parts:
            return self.tensor(np.zeros(masks.shape)), self.tensor(np.zeros(0))
        log_policies, values = zip(*parts, strict=True)
        return torch.cat(log_policies), torch.cat(values)
