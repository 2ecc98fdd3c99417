"""REINFORCE (Williams, 1992): the Monte Carlo policy gradient over whole episodes.

    gradient = mean over episodes of  sum_t (G_t - b_t) * grad log pi(a_t | s_t)

Returns are never bootstrapped: an episode that `episode_steps` truncates earns what it earned.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...policies.networks.agent import entropies, log_policy
from ...rollouts.drivers import driver_of
from ...rollouts.rollout import Rollout, rollout
from ...rollouts.transitions import Transitions
from ..learner import Learner
from .descent import Adam, Metrics, require_memory_to_learn
from .returns import discounted_returns, episode_numbers
from .settings import ReinforceSettings

RECENT_EPISODES = 100
_VALUE_STEPS = 8  # minibatches in the one pass that fits the value baseline


class Reinforce(Learner):
    Settings = ReinforceSettings

    def setup(self) -> None:
        self.adam = Adam(self.agent)
        self.recent = np.zeros((0, 2))  # of each episode: the sum of its returns, and its steps
        # Alone, a good agent lasts until the cap. Other episodes are measured as they are played.
        batches = driver_of(self.envs).batches
        cap = batches[0].options.max_episode_steps if self.game and self.game.players == 1 else 1
        require_memory_to_learn(self, cap or 1, "lower num_envs or episode_steps")

    def collect(self, seeds: list[int] | None) -> Rollout:
        return rollout(self.envs, self.policy, episodes=self.envs.num_envs, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        metrics, rate = self.accumulate_gradient(played), self.settings.learning_rate * self.decay
        norm = self.adam.step("actor", rate)
        return metrics | {"train/gradient_norm": norm, "train/learning_rate": rate}

    def accumulate_gradient(self, played: Rollout) -> Metrics:
        """Leave the estimate, negated, in the actor's `.grad`s, and update the baseline."""
        steps, done = self.transitions(played), played.terminated | played.truncated
        returns = discounted_returns(played.rewards, done, played.players, self.settings.gamma)
        if self.settings.baseline == "value":
            horizons = steps.flat(self._horizons(played))
            baselines, metrics = self._predict_then_fit(steps, steps.flat(returns), horizons)
        else:
            baselines, metrics = self.tensor(self._mean_returns(played, returns, done)), {}
        advantages = steps.flat(returns) - baselines

        def losses(rows: Any, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            """Summed over these steps: what is descended, the policy's loss, and its entropy."""
            log_probabilities = log_policy(self.agent.logits(observations, masks), masks)
            log_chosen = log_probabilities.gather(1, steps.actions[rows, None]).squeeze(1)
            loss = -(advantages[rows] * log_chosen).sum()
            with torch.set_grad_enabled(self.settings.entropy_bonus > 0):
                entropy = entropies(log_probabilities).sum()
            return loss - self.settings.entropy_bonus * entropy, loss.detach(), entropy.detach()

        total_loss = total_entropy = torch.zeros((), device=self.device)
        for chunk in steps.chunks():
            descended, loss, entropy = losses(*chunk)
            (descended / len(played.episodes)).backward()
            total_loss, total_entropy = total_loss + loss, total_entropy + entropy
        if self.settings.gradient_variance:
            episodes = episode_numbers(done, played.valid)
            metrics["train/gradient_variance"] = self._variance(steps, episodes, losses)
        return metrics | {
            "loss/policy": total_loss / len(played.episodes),
            "train/entropy": total_entropy / len(steps),
        }

    def _variance(self, steps: Transitions, episodes: np.ndarray, losses: Any) -> Tensor:
        """Of the mean of the n episodes' gradients g_i: sum_i |g_i - mean|^2 / (n (n - 1))."""
        weights = [each for each in self.agent.actor.parameters() if each.requires_grad]
        order = self.tensor(episodes.argsort(kind="stable"), torch.int64)
        mean = squares = torch.zeros((), device=self.device)
        for count, own in enumerate(order.split(np.bincount(episodes).tolist()), 1):
            gradient = torch.zeros((), device=self.device)
            for rows in own.split(steps.chunk_size):
                loss = losses(rows, *steps.inputs(rows))[0]
                parts = torch.autograd.grad(loss, weights, materialize_grads=True)
                gradient = gradient + torch.cat([part.flatten() for part in parts])
            step = gradient - mean  # Welford's method
            mean = mean + step / count
            squares = squares + step @ (gradient - mean)
        return squares / (count * (count - 1))

    def _mean_returns(self, played: Rollout, returns: np.ndarray, done: np.ndarray) -> Any:
        """b_t. All baselines but `episode` are fixed before these episodes, so add no bias."""
        if self.settings.baseline == "none":
            return 0.0
        episodes = episode_numbers(done, played.valid)
        sums, counts = np.bincount(episodes, returns[played.valid]), np.bincount(episodes)
        if self.settings.baseline == "episode":
            return (sums / counts)[episodes]
        recent = self.recent.reshape(-1, 2)
        self.recent = np.concatenate([recent, np.stack([sums, counts], 1)])[-RECENT_EPISODES:]
        return recent[:, 0].sum() / max(recent[:, 1].sum(), 1)

    def _horizons(self, played: Rollout) -> np.ndarray:
        """What part of a steady stream of rewards can still come, at each step, before the cap."""
        settings, times = self.settings, len(played.valid)
        if not settings.time_aware or settings.episode_steps is None:
            return np.ones(played.valid.shape)
        left = max(settings.episode_steps, times) - np.indices(played.valid.shape, float)[0]
        worths = left if settings.gamma == 1 else 1 - settings.gamma**left
        return worths / worths[0]

    def _predict_then_fit(
        self, steps: Transitions, returns: Tensor, horizons: Tensor
    ) -> tuple[Tensor, Metrics]:
        agent = self.agent
        with torch.no_grad():
            summaries = torch.cat([agent.summary(*chunk) for _, *chunk in steps.chunks()])
            values = horizons * agent.values(summaries)
        if agent.architecture.own_critic:  # it may share the actor's weights, so it shares its step
            weight = 1 / (len(steps) * returns.square().mean().sqrt().clamp(min=1))
            for rows, *chunk in steps.chunks():
                (
                    weight * (horizons[rows] * agent(*chunk)[1] - returns[rows]).square().sum()
                ).backward()
        else:
            # Steps are in time order, so a stride gives each minibatch some of every episode.
            for first in range(min(_VALUE_STEPS, len(returns))):
                rows = slice(first, None, _VALUE_STEPS)
                errors = horizons[rows] * agent.values(summaries[rows]) - returns[rows]
                errors.square().mean().backward()
                self.adam.step("critic", self.settings.value_learning_rate)
        return values, {"loss/value": (values - returns).square().mean()}
