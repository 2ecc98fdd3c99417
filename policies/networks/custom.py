"""A user's own module as an agent."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...common.errors import UsageError
from .agent import Agent
from .architecture import Architecture
from .layers import zeroed

# A module, or a function from the spaces of its inputs and of the actions to one.
Network = nn.Module | Callable[[spaces.Box, Any], nn.Module]


class Custom(Agent):
    """From observations to logits, or to `(logits, value)`; else it is given our own critic."""

    def __init__(self, architecture: Architecture, module: nn.Module) -> None:
        super().__init__(architecture, module)
        if architecture.own_critic and architecture.recurrent:
            raise UsageError("a memory needs the built-in critic, so give only the logits")
        if architecture.own_critic:  # a layer that only changes the value's units
            self.critic = nn.Sequential(zeroed(nn.Linear(1, 1))).requires_grad_(False)
            self.critic[0].weight += 1

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, summary, rows = self._outputs(observations), observations, masks.shape[0]
        if self.architecture.own_critic:
            logits, summary = logits
            _require_shape("a value", summary, (rows,), (rows, 1))
        _require_shape("logits", logits, (rows, self.architecture.outputs))
        return logits, summary.reshape(rows, -1)

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        if self.architecture.own_critic:
            return super().summary(observations, masks)
        return observations.flatten(1)

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        if not self.architecture.own_critic:
            yield from super()._first_layers(observations, masks)

    @torch.no_grad()
    def track_statistics(self, observations: Tensor) -> None:
        """Let layers such as batch normalisation see some observations, between updates.

        At all other times they are in eval mode, so that the module learns as it played.
        """
        if len(observations) > 1:
            self.actor.train()(observations)
            self.eval()

    def _outputs(self, observations: Tensor) -> Any:
        """A pass that is learned from is in train mode, which dropout needs, and cuDNN's RNNs."""
        if not (self.is_learning and torch.is_grad_enabled()):
            return self.actor(observations)
        for layer in self.actor.train().modules():
            if hasattr(layer, "running_mean"):
                layer.eval()
        try:
            return self.actor(observations)
        finally:
            self.actor.eval()


def make_module(network: Network | None, inputs: spaces.Box, built: Architecture) -> nn.Module:
    if network is None:
        raise UsageError(
            "this run needs your own network: pass one like it as network=, "
            "or train with --network py:module.name"
        )
    is_builder = callable(network) and not isinstance(network, nn.Module)
    actions = built.actions.space if built.actions else spaces.Discrete(built.num_actions)
    module = network(inputs, actions) if is_builder else network
    if not isinstance(module, nn.Module):
        raise UsageError(f"network must be a torch.nn.Module, not {type(module).__name__}")
    return module


def _require_shape(what: str, output: object, *shapes: tuple[int, ...]) -> None:
    found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
    if found not in shapes:
        raise UsageError(f"the network must give {what} of shape {shapes[0]}, not {found}")
