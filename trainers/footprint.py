"""Whether a run fits in memory, found out before its folder is made."""

from typing import Any

import numpy as np

from ..common.memory import require_memory
from ..policies.networks.policy import require_memory_for_pass
from ..rollouts.drivers import Envs, NativeDriver, driver_of
from ..rollouts.rollout import Footprint
from .algorithms.learner import Learner
from .algorithms.settings import CemSettings, SegmentSettings

_BYTES_A_WEIGHT = 40  # itself, its gradient, Adam's two moments, and copies while it is saved


def require_memory_for_run(learner: Learner[Any], envs: Envs) -> None:
    """The envs have been reset."""
    settings, agent, driver = learner.settings, learner.agent, driver_of(envs)
    weights = sum(parameter.numel() for parameter in agent.parameters())
    require_memory(weights * _BYTES_A_WEIGHT, "training this network", "lower hidden or layers")
    observations, masks = driver.observe(np.zeros(0, np.int64))
    require_memory_for_pass(agent, observations.shape[1:], driver.size)
    if isinstance(settings, CemSettings):  # it keeps no steps, and has no gradients
        return
    footprint, rows = Footprint(driver.size, observations, masks), learner.chunk_size(observations)
    if isinstance(settings, SegmentSettings):
        footprint.require(settings.segment_steps, "lower num_envs or segment_steps")
        steps = driver.size * settings.segment_steps
        rows = min(rows, steps, getattr(settings, "minibatch", steps))
    elif isinstance(driver, NativeDriver) and driver.batch.game.players == 1:
        # A good agent lasts until the cap. Other episodes are measured as they are played.
        cap = driver.batch.options.max_episode_steps
        footprint.require(cap or 1, "lower num_envs or episode_steps")
    require_memory_for_pass(agent, observations.shape[1:], rows, learning=True)
