"""KataGo's auxiliary target (Wu, 2019): a CNN also learns how the board will look at the end.

The tower's first channels are the forecast, one for each plane, so it needs no more weights.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from ...policies.networks.agent import Agent
from ...rollouts.rollout import Rollout


def last_rows(played: Rollout) -> np.ndarray:
    """For each valid step, the flat row of its player's last turn in that game; -1 if unseen."""
    rows, envs = played.valid.cumsum().reshape(played.valid.shape) - 1, played.valid.shape[1]
    found, last = np.empty_like(rows), np.full((2, envs), -1)
    will_end, everyone = np.zeros(envs, bool), np.arange(envs)
    for time in reversed(range(len(rows))):
        is_over = played.terminated[time] | played.truncated[time]
        last[:, is_over], will_end[is_over] = -1, played.terminated[time, is_over]
        movers = played.players[time], everyone
        is_last = will_end & played.valid[time] & (last[movers] < 0)
        last[movers] = found[time] = np.where(is_last, rows[time], last[movers])
    return found[played.valid]


@contextmanager
def forecasts(agent: Agent) -> Iterator[list[Tensor]]:
    """Each pass of the agent appends its forecast."""
    made, planes = list[Tensor](), agent.architecture.shape[0]
    with agent.actor.tower.register_forward_hook(lambda *call: made.append(call[2][:, :planes])):
        yield made


def ownership_loss(forecast: Tensor, boards: Tensor, is_known: Tensor) -> Tensor:
    """The squared error, summed over the planes and averaged over the cells."""
    return ((forecast - boards).square().sum(1).mean((1, 2)) * is_known).mean()
