"""The gradient step, by torch's autograd and any of its optimisers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ....policies.networks.agent import Agent
from .samples import Minibatch, Samples

Metrics = dict[str, Tensor]
"""Numbers to log, by their TensorBoard tags. They stay on the device until the update ends."""

_FUSED_ON = ("cpu", "cuda")
_SPARSE_EPSILON = 1e-5  # or a table's row would take a full step from a single sample


def adam(agent: Agent) -> torch.optim.Adam:
    """Torch's Adam, with one group of parameters for the policy and another for the critic."""
    groups = [{"params": agent.policy_parameters()}, {"params": list(agent.critic.parameters())}]
    epsilon = _SPARSE_EPSILON if agent.architecture.is_sparse else 1e-8
    return torch.optim.Adam(groups, eps=epsilon, fused=agent.device.type in _FUSED_ON)


def set_rates(optimizer: Optimizer, *rates: float) -> None:
    """Give its groups these learning rates, in order: the actor's, and then the critic's."""
    for group, rate in zip(optimizer.param_groups, rates, strict=False):
        group["lr"] = rate


def gradient_step(optimizer: Optimizer, max_norm: float = math.inf) -> Tensor:
    """Shorten each group's gradient to `max_norm`, step, and clear the gradients.

    Returns the norm that the first group's gradient had.
    """
    norms = [_clip(group["params"], max_norm) for group in optimizer.param_groups]
    optimizer.step()
    optimizer.zero_grad()
    return norms[0]


def _clip(parameters: list[Tensor], max_norm: float) -> Tensor:
    """As `clip_grad_norm_`, which on the CPU is several times slower for a large table."""
    gradients = [each.grad for each in parameters if each.grad is not None]
    if not gradients or not all(each.is_cpu and not each.is_sparse for each in gradients):
        return nn.utils.clip_grad_norm_(parameters, max_norm)
    norm = math.sqrt(sum(float(flat @ flat) for flat in map(torch.flatten, gradients)))
    for gradient in gradients if norm > max_norm else ():
        gradient.mul_(max_norm / (norm + 1e-6))
    return torch.tensor(norm)


def minibatches(samples: Samples, size: int, epochs: int = 1) -> Iterator[Tensor]:
    """The rows of each. An epoch shuffles all the samples into equal parts of about `size`."""
    for _ in range(epochs):
        yield from samples.shuffled().tensor_split(max(1, round(len(samples) / size)))


def minimize(
    loss: Callable[[Minibatch], tuple[Tensor, Metrics]],
    samples: Samples,
    optimizer: Optimizer,
    minibatch: int,
    epochs: int = 1,
    max_norm: float = math.inf,
) -> Metrics:
    """Take a gradient step on each minibatch. Returns the means of the metrics that `loss` gave.

    `loss` must be a mean over its rows: a minibatch too large for one pass comes in several.
    """
    totals: Metrics = defaultdict(lambda: torch.zeros((), device=samples.masks.device))
    norms = []
    for rows in minibatches(samples, minibatch, epochs):
        for chunk in rows.split(samples.chunk_size):
            mean, metrics = loss(samples.take(chunk))
            (mean if len(chunk) == len(rows) else mean * (len(chunk) / len(rows))).backward()
            for tag, value in metrics.items():
                totals[tag].add_(value.detach(), alpha=len(chunk) / (len(samples) * epochs))
        norms.append(gradient_step(optimizer, max_norm))
    rate = optimizer.param_groups[0]["lr"]
    return totals | {"train/gradient_norm": torch.stack(norms).mean(), "train/learning_rate": rate}
