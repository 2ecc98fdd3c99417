"""Scoring an agent that seldom dies: games run side by side until enough have died.

The score a death is all that was scored, in the games that were cut short too, over the deaths.
That is the mean score of a whole game, if the risk of dying does not depend on a game's age.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..common.workers.processes import Watch
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import Task
from ..policies.policy import Policy
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.loop import Episode, finish, play

_MAX_JOBS, _DEATHS_A_JOB, _STEPS_A_JOB = 64, 100, 10**7
_FEW_GAMES, _MANY_GAMES = 16, 64  # in one job's batch
_STEPS_A_GAME = 4096  # at least, since a young game is safer than most
_REPORT_SECONDS = 0.25


class _Job(NamedTuple):
    seeds: list[int]
    deaths: float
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
    """Every game that was begun, and how many died. The workers have no say in the jobs."""
    count = 2 * math.ceil(min(steps / _STEPS_A_JOB, (deaths or math.inf) / _DEATHS_A_JOB) / 2)
    count, jobs = min(count, _MAX_JOBS, deaths or steps, max(1, steps // _STEPS_A_GAME)), []
    for job in range(count):
        own_deaths = (deaths + job) // count if deaths else math.inf
        own_steps = (steps + job) // count
        games = min(own_deaths, max(_FEW_GAMES, own_deaths / 2), own_steps // _STEPS_A_GAME)
        seeds = game_seeds(seed, Stream.EVALUATION, int(min(max(games, 1), _MANY_GAMES)), job)
        jobs.append(_Job(seeds, own_deaths, own_steps))
    reported, finished = [0] * count, {}

    def report(index: int, so_far: list[Episode]) -> None:
        if on_episode is not None:
            for episode in so_far[reported[index] :]:
                on_episode(episode)
        reported[index] = max(len(so_far), reported[index])

    setup = partial(_job_player, task, policy)
    with closing(pool.run(setup, jobs.__getitem__, count, report)) as results:
        for index, result in results:
            report(index, result[0])
            finished[index] = result
    parts = [finished[index] for index in range(count)]
    return [episode for own, _ in parts for episode in own], sum(died for _, died in parts)


def _job_player(
    task: Task, policy: Policy, watch: Watch
) -> Callable[[_Job], tuple[list[Episode], int]]:
    def play_job(job: _Job) -> tuple[list[Episode], int]:
        played, deaths, steps, reported_at = list[Episode](), 0, 0, time.monotonic()
        with closing(make_envs(task, len(job.seeds))) as envs:
            driver = driver_of(envs)
            policy.prepare(driver.game)
            driver.reset(job.seeds)
            for step in play(driver, [policy]):
                steps += len(step.games)
                if step.episodes:
                    played += step.episodes
                    deaths += int(step.terminated.sum())
                    if time.monotonic() - reported_at > _REPORT_SECONDS:
                        reported_at = time.monotonic()
                        watch.report(played.copy())
                if deaths >= job.deaths or steps >= job.steps:
                    break
            cut = finish(driver, driver.lengths.nonzero()[0])
        return played + [episode._replace(end=STEP_LIMIT) for episode in cut], deaths

    return play_job
