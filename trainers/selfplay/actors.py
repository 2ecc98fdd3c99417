"""Workers that play with recent weights, while this process learns from what they send."""

from collections.abc import Callable, Generator
from contextlib import closing
from copy import deepcopy
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch

from ...common.seeds import Stream, game_seeds
from ...common.workers.pool import Pool
from ...envs.task import Task
from ...policies.networks.agent import Agent
from ...rollouts.environments import make_envs, warm_up
from ..learners.learner import Experience, Learner

_JOBS_A_ROUND = 100_000  # after which the actors start again

# Weights, seeds for an actor that is new, and the critic's units.
_Job = tuple[dict[str, np.ndarray], list[int], np.ndarray]


def segments(
    learner: Learner, task: Task, pool: Pool, done: int
) -> Generator[Experience, None, None]:
    """For ever, in the order in which they are finished. `done` updates came before."""
    agent, settings, numbers = learner.agent, learner.settings, count(done + 1)
    warm_up(task, [learner.policy])
    own = type(learner), deepcopy(agent).cpu(), settings, task, learner.observation

    def job_at(_: int) -> _Job:
        weights = {name: each.cpu().numpy() for name, each in agent.state_dict().items()}
        seeds = game_seeds(settings.seed, Stream.TRAINING, settings.num_envs, next(numbers))
        return weights, seeds, agent.return_moments.copy()

    while True:
        with closing(pool.run(partial(_actor, *own), job_at, _JOBS_A_ROUND)) as results:
            yield from (segment for _, segment in results)


def _actor(
    kind: type[Learner], agent: Agent, settings: Any, task: Task, reads: str | None, _: Any
) -> Callable[[_Job], Experience]:
    """Its games go on from job to job."""
    envs, is_new = make_envs(task, settings.num_envs), True
    envs.reset(seed=0)
    player = kind(agent, settings, envs, reads)

    def play(job: _Job) -> Experience:
        nonlocal is_new
        agent.load_state_dict({name: torch.tensor(array) for name, array in job[0].items()})
        agent.return_moments[:] = job[2]
        seeds, is_new = job[1] if is_new else None, False
        return player.collect(seeds)

    return play
