"""REINFORCE (Williams, 1992): the Monte Carlo policy gradient over whole episodes.

    gradient = mean over episodes of  sum_t (G_t - b_t) * grad log pi(a_t | s_t)

Returns are never bootstrapped: an episode that `episode_steps` cuts short earns what it earned.
"""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ...policies.networks.agent import Agent, entropies, log_policy
from ...rollouts.drivers import Envs
from ...rollouts.rollout import Rollout, rollout
from .learner import Learner, Shapes
from .returns import discounted_returns, episode_numbers
from .settings import ReinforceSettings

RECENT_EPISODES = 100
_VALUE_STEPS = 8  # minibatches in the one pass that fits the value baseline


class Reinforce(Learner[Rollout]):
    settings: ReinforceSettings
    memory_shapes: ClassVar[Shapes] = {"recent": (None, 2)}

    def __init__(self, agent: Agent, settings: ReinforceSettings) -> None:
        super().__init__(agent, settings, settings.value_learning_rate)

    def collect(self, envs: Envs, seeds: list[int] | None) -> Rollout:
        return rollout(envs, self.policy, episodes=envs.num_envs, seed=seeds)

    def update(self, rollout: Rollout) -> dict[str, float]:
        figures = self.accumulate_gradient(rollout)
        figures["train/gradient_norm"] = self.step("actor")
        return {name: float(value) for name, value in figures.items()}

    def accumulate_gradient(self, rollout: Rollout) -> dict[str, Tensor]:
        """Leave the estimate, negated, in the actor's `.grad`s, and update the baseline."""
        done = rollout.terminated | rollout.truncated
        returns = discounted_returns(rollout.rewards, done, rollout.players, self.settings.gamma)
        baselines, figures = self._baselines(rollout, returns[rollout.valid], done)
        advantages = self.tensor(returns[rollout.valid]) - baselines
        actions = self.tensor(rollout.actions[rollout.valid], torch.int64)

        total_loss = total_entropy = torch.zeros((), device=self.device)
        for rows, observations, masks in self.chunks(rollout.flat_observations, rollout.flat_masks):
            log_chances = log_policy(self.agent.logits(observations, masks), masks)
            log_chosen = log_chances.gather(1, actions[rows, None]).squeeze(1)
            loss = -(advantages[rows] * log_chosen).sum()
            with torch.set_grad_enabled(self.settings.entropy_bonus > 0):
                entropy = entropies(log_chances).sum()
            ((loss - self.settings.entropy_bonus * entropy) / len(rollout.episodes)).backward()
            total_loss, total_entropy = total_loss + loss.detach(), total_entropy + entropy.detach()
        return figures | {
            "loss/policy": total_loss / len(rollout.episodes),
            "train/entropy": total_entropy / len(actions),
        }

    def _baselines(
        self, rollout: Rollout, returns: np.ndarray, done: np.ndarray
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """b_t for each step. All but `episode` are fixed before these episodes, so add no bias."""
        kind = self.settings.baseline
        if kind == "none":
            return self.tensor(np.zeros(())), {}
        if kind == "value":
            return self._predict_then_fit(rollout, self.tensor(returns))
        episodes = episode_numbers(done, rollout.valid)
        totals = np.stack([np.bincount(episodes, returns), np.bincount(episodes)], axis=1)
        if kind == "episode":
            return self.tensor((totals[:, 0] / totals[:, 1])[episodes]), {}
        recent = self.memory.get("recent", np.zeros((0, 2)))
        self.memory["recent"] = np.concatenate([recent, totals])[-RECENT_EPISODES:]
        return self.tensor(np.array(recent[:, 0].sum() / max(recent[:, 1].sum(), 1))), {}

    def _predict_then_fit(
        self, rollout: Rollout, returns: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        agent, chunks = self.agent, self.chunks(rollout.flat_observations, rollout.flat_masks)
        with torch.no_grad():
            inputs = torch.cat([agent.summary(*chunk) for _, *chunk in chunks])
            values = agent.values(inputs)
        # Steps are in time order, so a stride gives each minibatch some of every episode.
        for first in range(min(_VALUE_STEPS, len(returns))):
            rows = slice(first, None, _VALUE_STEPS)
            (agent.values(inputs[rows]) - returns[rows]).square().mean().backward()
            self.step("critic")
        return values, {"loss/value": (values - returns).square().mean()}
