"""Scoring an agent that seldom dies: as many games as there are to be deaths, side by side.

The score per life is all that was scored, over the games that ended. If a limit on the steps cut
some games short, their scores count too. That is still the mean score of a whole game, provided
that the risk of dying does not depend on a game's age.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ..common.errors import UsageError
from ..common.seeds import Stream
from ..common.workers.pool import Pool
from ..common.workers.processes import Watch
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import LIMIT, Task
from ..policies.policy import Policy
from ..rollouts.environments import make_envs
from ..rollouts.fused import play_quickly
from ..rollouts.loop import Episode, finish
from ..rollouts.seating import seated
from ..rollouts.steppers import stepper_of
from .episodes import REPORT_SECONDS, run_jobs

_MAX_JOBS, _DEATHS_A_JOB, _STEPS_A_JOB = 64, 100, 10**7
_MANY_GAMES = 64  # in one job's batch
_STEPS_A_GAME = 4096  # at least, since a young game is safer than most


class _Job(NamedTuple):
    seeds: list[int]
    deaths: int | None
    steps: int


def play_until(
    task: Task,
    policy: Policy,
    seed: int,
    deaths: int | None,
    steps: int,
    pool: Pool,
    on_episode: Callable[[Episode], None] | None,
) -> tuple[list[Episode], int]:
    """Every game that was begun, and how many ended. The workers have no say in the jobs."""
    count = 2 * math.ceil(min(steps / _STEPS_A_JOB, (deaths or math.inf) / _DEATHS_A_JOB) / 2)
    count, jobs = min(count, _MAX_JOBS, deaths or steps, max(1, steps // _STEPS_A_GAME)), []
    for job in range(count):
        own_deaths, own_steps = deaths and (deaths + job) // count, (steps + job) // count
        games = max(1, min(own_deaths or _MANY_GAMES, _MANY_GAMES, own_steps // _STEPS_A_GAME))
        jobs.append(_Job(task.seeds(seed, Stream.EVALUATION, games, job), own_deaths, own_steps))
    finished = dict(run_jobs(pool, partial(_job_player, task, policy), jobs, on_episode))
    parts = [finished[index] for index in range(count)]
    return [episode for own, _ in parts for episode in own], sum(died for _, died in parts)


def _job_player(
    task: Task, policy: Policy, watch: Watch
) -> Callable[[_Job], tuple[list[Episode], int]]:
    is_limited = task.options.get(LIMIT) is not None  # by the caller; the env's own ends a life

    def is_life(episode: Episode) -> bool:
        return not (is_limited and episode.end == STEP_LIMIT)

    def play_job(job: _Job) -> tuple[list[Episode], int]:
        played, lives, steps, reported_at = list[Episode](), 0, 0, time.monotonic()
        with closing(make_envs(task, len(job.seeds))) as envs:
            stepper = stepper_of(envs)
            player = seated(policy, envs, game := stepper.game)[0]
            seeds = job.seeds
            while steps < job.steps and lives != job.deaths:  # again, for games that met the limit
                stepper.reset(seeds)
                wanted = job.deaths and job.deaths - lives
                for step in play_quickly(stepper, player, wanted, job.steps - steps):
                    steps += len(step.games)
                    played += step.episodes
                    lives += sum(map(is_life, step.episodes))
                    if step.episodes and time.monotonic() - reported_at > REPORT_SECONDS:
                        reported_at = time.monotonic()
                        watch.report(played.copy())
                    if steps >= job.steps:
                        break
                seeds = task.seeds(seeds[0], Stream.EVALUATION, len(seeds))
            truncated = finish(stepper, stepper.lengths.nonzero()[0])
        if game and game.score_range[1] is not None and len(played) + len(truncated) > lives:
            raise UsageError(
                f"a game of {game.name} cannot go on for ever, so one that a limit on the steps "
                "cuts short says nothing of the score per life: ask for episodes instead"
            )
        return played + [episode._replace(end=STEP_LIMIT) for episode in truncated], lives

    return play_job
