"""Gradient descent on an agent, in minibatches that need not fit in one pass."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ...common.errors import UsageError
from ...policies.networks.agent import Agent
from ...policies.networks.policy import require_memory_for_pass
from ...rollouts.rollout import Footprint
from ...rollouts.transitions import Inputs, chunk_size
from ..learner import Learner

Metrics = dict[str, Tensor]
Loss = Callable[[Tensor], tuple[Tensor, Metrics]]  # from some rows to their mean loss
Backward = Callable[[Tensor, float], Metrics]  # adds that loss's gradient, times a weight

_MOMENTS = ("exp_avg", "exp_avg_sq")
_FUSED_ON = ("cpu", "cuda")


class Adam:
    """Torch's Adam, at one rate for an agent's actor and another for its critic.

    `torch.optim.Adam` itself imports torch's compiler: 1.7 s, a tenth of the default run.
    """

    def __init__(self, agent: Agent, max_norm: float = math.inf) -> None:
        parts = {"actor": agent.actor, "critic": agent.critic}
        self._parameters = {part: list(module.parameters()) for part, module in parts.items()}
        self._max_norm, self._device = max_norm, agent.device
        self._is_fused = agent.device.type in _FUSED_ON
        self._state: dict[str, Tensor] = {}
        for part, parameters in self._parameters.items():
            for index, each in enumerate(parameters):
                count = torch.zeros((), device=each.device if self._is_fused else "cpu")
                self._state[f"{part}.{index}.step"] = count
                self._state |= {f"{part}.{index}.{m}": torch.zeros_like(each) for m in _MOMENTS}

    def step(self, part: str, rate: float) -> Tensor:
        """Apply and clear the gradients of `"actor"` or `"critic"`; returns their norm."""
        moved: Any = {i: p for i, p in enumerate(self._parameters[part]) if p.grad is not None}
        if not (parameters := list(moved.values())):
            return torch.zeros((), device=self._device)
        norm = self._clip(parameters)
        means, squares, counts = (
            [self._state[f"{part}.{index}.{name}"] for index in moved]
            for name in (*_MOMENTS, "step")
        )
        usual: Any = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
        usual |= {"amsgrad": False, "maximize": False, "fused": self._is_fused}
        with torch.no_grad():
            gradients = [each.grad for each in parameters]
            adam(parameters, gradients, means, squares, [], counts, lr=rate, **usual)
        for each in parameters:
            each.grad = None
        return norm

    def _clip(self, parameters: list[Any]) -> Tensor:
        """As `clip_grad_norm_`, whose sorting of the tensors takes longer than a small step."""
        if not self._is_fused:
            return nn.utils.clip_grad_norm_(parameters, self._max_norm)
        gradients = [each.grad for each in parameters]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        if not norm.is_cpu or norm.item() > self._max_norm:
            torch._foreach_mul_(gradients, (self._max_norm / (norm + 1e-6)).clamp(max=1))
        return norm

    def state_dict(self) -> dict[str, Tensor]:
        return self._state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """The fused step checks nothing. Format 1 left out what had had no gradient."""
        for name, saved in state.items():
            is_negative = not name.endswith("avg") and (saved < 0).any()
            if saved.shape != self._state[name].shape or is_negative:
                raise UsageError(f"adam.{name} is negative, or of the wrong shape")
            self._state[name].copy_(saved)


def descend(learner: Any, steps: Inputs, loss: Loss, epochs: int, minibatch: int) -> Metrics:
    """Step a learner's `adam` on shuffled minibatches; returns the metrics' means."""
    return descend_by(learner, steps, partial(backward_of, loss), epochs, minibatch)


def backward_of(loss: Loss, rows: Tensor, weight: float) -> Metrics:
    mean_loss, metrics = loss(rows)
    (mean_loss if weight == 1 else mean_loss * weight).backward()
    return {name: value.detach() for name, value in metrics.items()}


def descend_by(
    learner: Any, steps: Inputs, backward: Backward, epochs: int, minibatch: int
) -> Metrics:
    settings, optimiser, count = learner.settings, learner.adam, len(steps)
    rate = settings.learning_rate * learner.decay
    totals: Metrics = defaultdict(lambda: torch.zeros((), device=learner.device))
    minibatches, norms = max(1, round(count / minibatch)), []
    for _ in range(epochs):
        for rows in torch.randperm(count, device=learner.device).tensor_split(minibatches):
            for chunk in rows.split(steps.chunk_size):
                for name, value in backward(chunk, len(chunk) / len(rows)).items():
                    totals[name].add_(value, alpha=len(chunk) / (count * epochs))
            norms.append(optimiser.step("actor", rate))
            optimiser.step("critic", settings.value_learning_rate * learner.decay)
    return totals | {"train/gradient_norm": torch.stack(norms).mean(), "train/learning_rate": rate}


@torch.no_grad()
def predict(agent: Agent, inputs: Inputs) -> tuple[Tensor, Tensor]:
    """The log of the policy, and the critic's outputs."""
    parts = [agent(observations, masks) for _, observations, masks in inputs.chunks()]
    if not parts:
        return inputs.masks.float(), inputs.masks[:, 0].float()
    log_policies, values = zip(*parts, strict=True)
    return torch.cat(log_policies), torch.cat(values)


def require_memory_to_learn(
    learner: Learner, steps: int, remedy: str, minibatch: float = math.inf
) -> None:
    """For a rollout of that many steps and a gradient from it, before the run has a folder."""
    agent = learner.agent
    Footprint(learner.envs).require(steps, remedy)
    rows = min(chunk_size(agent), steps * learner.envs.num_envs, minibatch)
    require_memory_for_pass(agent, agent.architecture.shape, int(rows), learning=True)
