"""Double DQN (Mnih et al., 2015; van Hasselt et al., 2016), with n-step returns.

    loss = (Q(s, a) - G - discount * Q_target(s', a'))^2,   a' = the legal argmax of Q(s', .)

G and its discount are those of `n_step_returns`. The actor's logits are the Q-values, for the
player to move. An update works out all its targets first, in one pass of each network.
"""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gridplay import Learner, rollout
from gridplay.learners import (
    DQNSettings,
    EpsilonGreedy,
    Metrics,
    Minibatch,
    NetworkPolicy,
    ReplayBuffer,
    Rollout,
    Samples,
    adam,
    minimize,
    n_step_returns,
    require_memory,
    set_rates,
)

# Of a step, beside its position. The one to bootstrap from is `ahead` rows later in the buffer.
COLUMNS = {"actions": np.int32, "returns": np.float32, "discounts": np.float32, "ahead": np.int32}
BYTES_A_VALUE, BYTES_A_SAMPLE = 8, 64  # in a sample's two positions; in all the rest of it


class DQN(Learner):
    """Double DQN with n-step returns; it learns from a replay buffer after each segment."""

    Settings = DQNSettings
    presets = "dqn"
    policy: EpsilonGreedy

    def setup(self) -> None:
        settings, example = self.settings, self.example_position()
        self.require_memory_to_learn(settings.segment_steps, settings.minibatch)
        size = BYTES_A_VALUE * sum(array.size for array in example.values()) + BYTES_A_SAMPLE
        samples = settings.gradient_steps * settings.minibatch
        require_memory(size * samples, "an update's samples", "lower gradient_steps or minibatch")
        example |= {name: np.zeros(1, dtype) for name, dtype in COLUMNS.items()}
        self.buffer = ReplayBuffer(settings.buffer_size, example, "lower buffer_size")
        self.optimizer = adam(self.agent)
        self.return_moments = self.agent.return_moments  # one array, saved with the learner
        self.returns_seen = 0
        if self.has_one_player:
            self.simulations = 0  # its values can guide a search
        self.target = deepcopy(self.agent).requires_grad_(False)
        self.policy = EpsilonGreedy(NetworkPolicy(self.agent), settings.first_epsilon)

    def collect(self, seeds: list[int] | None) -> Rollout:
        settings = self.settings
        ends = settings.first_epsilon, settings.final_epsilon
        self.policy.epsilon = float(np.interp(self.fraction_done, (0, settings.exploration), ends))
        return rollout(self.envs, self.policy, steps=settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        self.remember(played)
        metrics = {"train/epsilon": self.policy.epsilon, "train/buffer_rows": len(self.buffer)}
        if len(self.buffer) < self.settings.learning_starts:
            return metrics
        rows = self.buffer.draw(self.settings.gradient_steps * self.settings.minibatch)
        return self.learn_from(rows) | metrics

    def remember(self, played: Rollout) -> None:
        """The segment's steps, and then the positions at which it was truncated."""
        gamma, n = self.settings.gamma, self.settings.n_step
        returns, discounts, later = n_step_returns(played, gamma, n)
        columns = played.actions[played.valid], returns, discounts, later - np.arange(played.steps)
        if self.settings.scale_rewards:
            self.track_returns(returns)
        steps = self.positions(played.flat_observations, played.flat_masks)
        self.buffer.add(steps | dict(zip(COLUMNS, columns, strict=True)))
        if played.cut.any():
            lasts = self.positions(played.bootstrap_observations, played.bootstrap_masks)
            self.buffer.add(lasts, drawable=False)

    def track_returns(self, returns: np.ndarray) -> None:
        """The Q-values are in units of the root mean square of these, over the whole run."""
        self.returns_seen += len(returns)
        if self.settings.init is None:  # or else they stay those of the weights that it began with
            gap = np.square(returns).mean() - self.return_moments[1]
            self.return_moments[1] += gap * len(returns) / self.returns_seen

    def learn_from(self, rows: np.ndarray) -> Metrics:
        """From those rows of the buffer, which go to the device together."""
        settings, take = self.settings, self.buffer.take
        later = rows + take("ahead", rows)
        following = Samples(self.agent, take("observations", later), take("masks", later))
        returns, discounts = (self.tensor(take(name, rows)) for name in ("returns", "discounts"))
        targets = returns / self.agent.value_units[1] + discounts * following.predict(
            self.next_values
        )

        steps = Samples(self.agent, take("observations", rows), take("masks", rows))
        steps.add(actions=take("actions", rows), targets=targets)
        set_rates(self.optimizer, settings.learning_rate * self.decay)
        limit = settings.max_gradient_norm
        metrics = minimize(self.loss, steps, self.optimizer, settings.minibatch, max_norm=limit)
        self.update_target()
        return metrics | {"train/mean_value": self.agent.value_units[1] * targets.mean()}

    def next_values(self, observations: Tensor, masks: Tensor) -> Tensor:
        """The learning network chooses the action, and the target network values it."""
        best = self.agent.logits(observations, masks).masked_fill(~masks, -torch.inf).argmax(1)
        return self.target.action_values(observations, masks, best)

    def loss(self, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The mean squared error of the Q-values, and what to log."""
        q = self.agent.action_values(batch.observations, batch.masks, batch.actions)
        error = nn.functional.mse_loss(q, batch.targets)
        return error, {"loss/value": error}

    @torch.no_grad()
    def update_target(self) -> None:
        """Polyak averaging."""
        for old, new in zip(self.target.parameters(), self.agent.parameters(), strict=True):
            old.lerp_(new, self.settings.target_rate)
        for own, given in zip(self.target.buffers(), self.agent.buffers(), strict=True):
            own.copy_(given)
