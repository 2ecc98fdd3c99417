"""A trained agent as a plain torch module, for use away from gridplay."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ...envs.wrappers.saved import Scaling
from ..actions import BOX
from .agent import Agent
from .distributions import ILLEGAL
from .inputs import choice_sizes
from .recurrence import Sequences


class PolicyModule(nn.Module):
    """`(observation [B, ...], action_mask [B, actions]) -> (logits [B, actions], value [B])`.

    The inputs are tensors or arrays of any type. Whole numbers from a `space` of choices are made
    one-hot, and a `scaling` stands in for the run's wrappers. Illegal actions get a logit of -1e9,
    and the value is in units of reward. Where the logits are action values, it is the greatest.

    Outside `Discrete` spaces, the greedy action stands in place of the logits. An agent with
    memory also takes its state, zeros at an episode's start, and also returns the next one.
    """

    value_mean: Tensor
    value_std: Tensor
    low: Tensor  # the bounds of the actions
    high: Tensor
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
        if actions := agent.architecture.actions:
            dtype = np.float32 if actions.kind == BOX else np.int64
            buffers |= dict(zip(("low", "high"), np.array(actions.bounds, dtype), strict=True))
        for name, array in (buffers | (scaling._asdict() if scaling else {})).items():
            self.register_buffer(name, torch.tensor(array, device=agent.device))
        self.eval()

    def forward(
        self, observation: Any, action_mask: Any = None, memory: Any = None
    ) -> tuple[Tensor, ...]:
        built, like = self.agent.architecture, self.value_std
        inputs = torch.as_tensor(observation, device=like.device)
        if action_mask is None:
            action_mask = like.new_ones(inputs.shape[0], built.num_actions)
        masks = torch.as_tensor(action_mask, device=like.device).bool()
        if self.reads_choices and not inputs.is_floating_point():
            inputs = inputs.unsqueeze(-1).flatten(1)[:, self.hot_inputs] == self.hot_values
        if self.is_scaled:
            rows = inputs.reshape(inputs.shape[0], *self.shift.shape).to(self.shift.dtype)
            inputs = (rows - self.shift) / self.scale
        self.agent.require_fit(tuple(inputs.shape[1:]), masks.shape[-1])
        before = None if memory is None else Sequences(torch.as_tensor(memory).to(like))
        outputs, summary, after = self.agent.step(inputs.to(like.dtype), masks, before)
        if built.objective:
            first = (self.value_std * outputs).masked_fill(~masks, ILLEGAL)
            return first, first.amax(-1)
        first = self._action(outputs, masks) if built.actions else outputs.where(masks, ILLEGAL)
        values = self.value_mean + self.value_std * self.agent.values(summary)
        return (first, values) if after is None else (first, values, after)

    def _action(self, outputs: Tensor, masks: Tensor) -> Tensor:
        """The greedy one, as the env takes it."""
        mode = self.agent.distribution(outputs, masks).mode()
        return mode.clamp(self.low, self.high) if mode.is_floating_point() else mode + self.low
