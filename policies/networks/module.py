"""A trained agent as a plain torch module, for use away from gridplay."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...envs.wrappers.saved import Scaling
from .agent import ILLEGAL, Agent
from .inputs import choice_sizes


class PolicyModule(nn.Module):
    """`(observation [B, ...], action_mask [B, actions]) -> (logits [B, actions], value [B])`.

    The inputs are tensors or arrays of any type. Whole numbers from a `space` of choices are made
    one-hot, and a `scaling` stands in for the run's wrappers. Illegal actions get a logit of -1e9,
    and the value is in units of reward. Where the logits are action values, it is the greatest.
    """

    value_mean: Tensor
    value_std: Tensor
    shift: Tensor
    scale: Tensor
    hot_inputs: Tensor  # for each one-hot column, the choice that it looks at
    hot_values: Tensor  # and the value that it stands for

    def __init__(
        self, agent: Agent, space: spaces.Space[Any] | None = None, scaling: Scaling | None = None
    ) -> None:
        super().__init__()
        self.agent, self.reads_choices, self.is_scaled = agent, False, scaling is not None
        mean, std = agent.value_units
        buffers: dict[str, Any] = {"value_mean": np.float32(mean), "value_std": np.float32(std)}
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            sizes, self.reads_choices = choice_sizes(space), True
            inputs = np.repeat(np.arange(len(sizes)), sizes)
            values = np.concatenate(list(map(np.arange, sizes))) + np.ravel(space.start)[inputs]
            buffers |= {"hot_inputs": inputs, "hot_values": values}
        for name, array in (buffers | (scaling._asdict() if scaling else {})).items():
            self.register_buffer(name, torch.tensor(array, device=agent.device))
        self.eval()

    def forward(self, observation: Any, action_mask: Any) -> tuple[Tensor, Tensor]:
        inputs = torch.as_tensor(observation, device=self.value_std.device)
        masks = torch.as_tensor(action_mask, device=self.value_std.device).bool()
        if self.reads_choices and not inputs.is_floating_point():
            inputs = inputs.unsqueeze(-1).flatten(1)[:, self.hot_inputs] == self.hot_values
        if self.is_scaled:
            rows = inputs.reshape(inputs.shape[0], *self.shift.shape).to(self.shift.dtype)
            inputs = (rows - self.shift) / self.scale
        self.agent.require_fit(tuple(inputs.shape[1:]), masks.shape[-1])
        logits, summary = self.agent.logits_and_summary(inputs.to(self.value_std.dtype), masks)
        values = self.value_mean + self.value_std * self.agent.values(summary)
        logits = logits.masked_fill(~masks, ILLEGAL)
        return logits, logits.amax(-1) if self.agent.architecture.objective else values
