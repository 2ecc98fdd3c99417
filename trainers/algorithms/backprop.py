"""Backpropagation through a plain MLP, written out.

On a small minibatch, autograd's bookkeeping takes several times as long as the arithmetic.
"""

import torch
from torch import Tensor, nn

from ...policies.networks.agent import Agent
from ...policies.networks.layers import StandardisingLinear


def has_plain_actor(agent: Agent) -> bool:
    is_mlp = agent.architecture.kind in ("mlp", "scorer")
    return is_mlp and type(agent.actor[0]) is StandardisingLinear


class Backprop:
    """For what `layers.mlp` builds. Call both methods under `no_grad`."""

    def __init__(self, mlp: nn.Sequential) -> None:
        self._layers = [(each.weight, each.bias) for each in mlp if isinstance(each, nn.Linear)]
        self._shift, self._scale = mlp.get_buffer("0.shift"), mlp.get_buffer("0.scale")

    def forward(self, inputs: Tensor) -> Tensor:
        self._inputs = [(inputs - self._shift).div_(self._scale)]  # of each layer
        for layer in self._layers[:-1]:
            self._inputs.append(nn.functional.linear(self._inputs[-1], *layer).relu_())
        return nn.functional.linear(self._inputs[-1], *self._layers[-1])

    def backward(self, gradient: Tensor) -> None:
        """Given the gradient at the last outputs, add to those of the parameters."""
        for weight, bias in reversed(self._layers):
            inputs = self._inputs.pop()
            for each, own in ((weight, torch.mm(gradient.t(), inputs)), (bias, gradient.sum(0))):
                each.grad = own if each.grad is None else each.grad + own
            if self._inputs:
                gradient = torch.mm(gradient, weight).mul_(inputs.sign())
