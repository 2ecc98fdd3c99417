"""Double DQN (Mnih et al., 2015; van Hasselt et al., 2016), with n-step returns.

    loss = (Q(s, a) - G - discount * Q_target(s', a'))^2,   a' = the legal argmax of Q(s', .)

G and its discount are those of `n_step_returns`. The actor's logits are the Q-values, for the
player to move. An update works out all its targets first, in one pass of each network.
"""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn.functional import mse_loss

from ...common.limits import require_memory
from ...policies.networks.agent import ILLEGAL
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Policy, Turn, with_random_moves
from ...rollouts.drivers import driver_of
from ...rollouts.replay_buffer import ReplayBuffer
from ...rollouts.rollout import Rollout, rollout
from ...rollouts.transitions import Inputs
from ..learner import Learner
from .backprop import Backprop, has_plain_actor
from .descent import Adam, Backward, Metrics, backward_of, descend_by, require_memory_to_learn
from .returns import n_step_returns
from .settings import DqnSettings

_STEP_TYPES = {"actions": np.int32, "returns": np.float32, "discounts": np.float32}
_STEP_TYPES |= {"ahead": np.int32}  # how many rows later the position to bootstrap from is
_BYTES_A_VALUE, _BYTES_A_SAMPLE = 8, 64  # in a sample's two positions; in all the rest of it


class _EpsilonGreedy(Policy):
    def __init__(self, greedy: NetworkPolicy, epsilon: float) -> None:
        self.greedy, self.epsilon = greedy, epsilon

    def act(self, turn: Turn) -> np.ndarray:
        return with_random_moves(self.greedy.act(turn), turn, self.epsilon)


class Dqn(Learner):
    Settings = DqnSettings
    policy: _EpsilonGreedy

    def setup(self) -> None:
        settings = self.settings
        remedy = "lower num_envs or segment_steps"
        require_memory_to_learn(self, settings.segment_steps, remedy, settings.minibatch)
        example = self._positions(*driver_of(self.envs).observe(np.zeros(1, np.int64)))
        size = _BYTES_A_VALUE * sum(array.size for array in example.values()) + _BYTES_A_SAMPLE
        samples = settings.gradient_steps * settings.minibatch
        require_memory(size * samples, "an update's samples", "lower gradient_steps or minibatch")
        example |= {name: np.zeros(1, dtype) for name, dtype in _STEP_TYPES.items()}
        self.buffer = ReplayBuffer(settings.buffer_size, example, "lower buffer_size")
        self.adam = Adam(self.agent, settings.max_gradient_norm)
        self.target = deepcopy(self.agent).requires_grad_(False)
        self.policy = _EpsilonGreedy(NetworkPolicy(self.agent), settings.first_epsilon)

    def collect(self, seeds: list[int] | None) -> Rollout:
        settings = self.settings
        ends = settings.first_epsilon, settings.final_epsilon
        self.policy.epsilon = float(np.interp(self.fraction_done, (0, settings.exploration), ends))
        return rollout(self.envs, self.policy, steps=settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        self._remember(played)
        metrics = {"train/epsilon": self.policy.epsilon, "train/buffer_rows": len(self.buffer)}
        if len(self.buffer) < self.settings.learning_starts:
            return metrics
        rows = self.buffer.draw(self.settings.gradient_steps * self.settings.minibatch)
        return self.learn_from(rows) | metrics

    def learn_from(self, rows: np.ndarray) -> Metrics:
        """From those rows of the buffer, which go to the device together."""
        steps, actions = self._actions_taken(rows)
        targets = self._targets(rows)[:, None]

        def loss(batch: Tensor) -> tuple[Tensor, Metrics]:
            q = self.agent.logits(*steps.inputs(batch)).gather(1, actions[batch])
            error = mse_loss(q, targets[batch])
            return error, {"loss/value": error}

        @torch.no_grad()
        def quicker_backward(batch: Tensor, weight: float) -> Metrics:
            """The same gradient, without autograd."""
            inputs, chosen, wanted = (
                each.index_select(0, batch) for each in (flat, actions, targets)
            )
            q = (outputs := backprop.forward(inputs)).gather(1, chosen)
            slopes = (q - wanted).mul_(2 * weight / len(batch))
            backprop.backward(outputs.zero_().scatter_(1, chosen, slopes))
            return {"loss/value": mse_loss(q, wanted)}

        backward: Backward = partial(backward_of, loss)
        if has_plain_actor(self.agent):
            backprop, flat = Backprop(self.agent.actor), steps.observations.flatten(1)
            backward = quicker_backward
        metrics = descend_by(self, steps, backward, 1, self.settings.minibatch)
        self._move_target()
        return metrics | {"train/mean_value": targets.mean()}

    def _actions_taken(self, rows: np.ndarray) -> tuple[Inputs, Tensor]:
        """A network that scores each action's row apart is shown only the one that was played."""
        observations, masks, actions = (
            self.buffer.take(n, rows) for n in ("observations", "masks", "actions")
        )
        if self.agent.by_rows:
            observations = observations[np.arange(len(rows)), actions, None]
            masks, actions = np.ones((len(rows), 1), bool), 0 * actions
        inputs = Inputs(None, observations, masks, self.agent)
        return inputs, self.tensor(actions[:, None], torch.int64)

    def _remember(self, played: Rollout) -> None:
        """The segment's steps, then the positions at which it was cut off."""
        returns, discounts, later = n_step_returns(
            played, self.settings.gamma, self.settings.n_step
        )
        ahead, cuts = later - np.arange(played.steps), len(played.bootstrap_masks)
        columns = played.actions[played.valid], returns, discounts, ahead
        steps = self._positions(played.flat_observations, played.flat_masks)
        self.buffer.add(steps | dict(zip(_STEP_TYPES, columns, strict=True)))
        if cuts:
            lasts = self._positions(played.bootstrap_observations, played.bootstrap_masks)
            self.buffer.add(lasts, drawable=False)

    @torch.no_grad()
    def _targets(self, rows: np.ndarray) -> Tensor:
        take, values = self.buffer.take, []
        later = rows + take("ahead", rows)
        following = Inputs(None, take("observations", later), take("masks", later), self.agent)
        for _, observations, masks in following.chunks():
            best = self.agent.logits(observations, masks).masked_fill(~masks, ILLEGAL).argmax(1)
            values.append(self.target.logits(observations, masks).gather(1, best[:, None])[:, 0])
        returns, discounts = (self.tensor(take(n, rows)) for n in ("returns", "discounts"))
        return returns + discounts * torch.cat(values)

    @torch.no_grad()
    def _move_target(self) -> None:
        for old, new in zip(self.target.parameters(), self.agent.parameters(), strict=True):
            old.lerp_(new, self.settings.target_rate)
        for own, given in zip(self.target.buffers(), self.agent.buffers(), strict=True):
            own.copy_(given)

    def _positions(self, observations: Any, masks: np.ndarray) -> dict[str, np.ndarray]:
        space = self.envs.single_observation_space
        inputs = self.agent.architecture.inputs(space, observations)
        if self.observation and isinstance(space, spaces.MultiBinary):  # a wrapper's may not be
            inputs = inputs.astype(bool)
        return {"observations": inputs, "masks": masks.view(bool)}
