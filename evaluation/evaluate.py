"""Scoring one policy over seeded episodes."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import UsageError
from ..common.intervals import mean_interval
from ..common.options import describe_options, plain_values, whole_number
from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..common.workers.processes import Setup, Watch
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import LIMIT, EnvLike, Task, Wrappers, is_nobody
from ..policies.policy import Policy
from ..policies.search.base import Search
from ..policies.specs import PolicyLike, name_of
from ..rollouts.drivers import NativeDriver, driver_of
from ..rollouts.environments import loaded, make_envs, warm_up
from ..rollouts.loop import Episode, play
from .replays.format import Replay, ReplayFolder
from .replays.live_game import ReplayWriter, check_replay
from .tasks import policy_for, task_for

MAX_EPISODES = 10_000_000

# The most episodes in a batch. A search gains nothing from a large one, nor does an outside env.
_CHUNK, _SEARCH_CHUNK, _OUTSIDE_CHUNK = 256, 4, 16
_LARGE_CHUNK, _ENOUGH_CHUNKS = 1024, 8  # a batch ends with a few long games, so fewer are quicker
_REPORT_SECONDS = 0.25


@dataclass(frozen=True)
class Evaluation:
    """`scores`, `steps` and `ends` have an entry an episode."""

    mean: float
    ci95: tuple[float, float]
    capped: int  # episodes that the step limit truncated
    env: dict[str, Any]  # the options that were played under, where not the defaults
    scores: list[float]
    steps: list[int]
    ends: list[str]
    replays: list[str | None] = field(default_factory=list)  # files; `None` if too long for one

    def __repr__(self) -> str:
        low, high = self.ci95
        return (
            f"Evaluation(mean={self.mean:.6g}, ci95=({low:.6g}, {high:.6g}), "
            f"episodes={len(self.scores)}, capped={self.capped}, "
            f"env={describe_options(self.env)!r})"
        )


def evaluate(
    game: EnvLike,
    policy: PolicyLike,
    episodes: int = 100,
    *,
    seed: int = 0,
    env: Mapping[str, Any] | None = None,
    wrappers: Wrappers = None,
    vector_wrappers: Wrappers = None,
    trust: bool = False,
    workers: int | None = 0,
    ray: str | None = None,
    replays: str | Path | None = None,
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Play each episode, under a seed of its own, to its end or to `max_episode_steps`.

    `game` and the wrappers are as for `train`. `env` holds env options; they go over those of a
    run, which go over the game's defaults. The episodes are played in this process, or by `workers`
    (`None`: one a core), here or on the cluster at `ray`. `replays` is a folder to save them in.
    """
    task = Task.of(game, env, wrappers, vector_wrappers)
    pool = Pool(workers=workers if ray is None else workers or None, ray=ray)
    seeds = game_seeds(seed, Stream.EVALUATION, whole_number("episodes", episodes, 1, MAX_EPISODES))
    player = policy_for(task, policy, trust)
    with ExitStack() as stack:
        if player is not policy:
            stack.callback(player.close)
        task = task_for(task, player, trust)
        options, kind = task.options, task.kind
        if replays is not None and kind is None:
            raise UsageError(f"only gridplay's own games have replays, not {task.label}")
        names = _names(policy, options)[: kind.players] if kind and replays is not None else None
        task = loaded(task.with_defaults({LIMIT: kind.evaluation_cap} if kind else {}), trust)
        if kind and pool.workers != 0:
            task = warm_up(task, [player])
        native = min(_LARGE_CHUNK, max(_CHUNK, math.ceil(len(seeds) / _ENOUGH_CHUNKS)))
        size = native if task.native and not task.wrappers else _OUTSIDE_CHUNK
        chunks = _chunks(seeds, _SEARCH_CHUNK if type(player).act is Search.act else size)
        setup = partial(_chunk_player, task, player, names)
        folder = None if replays is None else ReplayFolder(replays, task.name)
        played, saved = _play_chunks(pool, setup, chunks, on_episode, folder)
    _, scores, _, steps, ends = map(list, zip(*played, strict=True))
    mean, capped = float(np.mean(scores)), ends.count(STEP_LIMIT)
    ci95 = mean_interval(scores) or (mean, mean)
    return Evaluation(mean, ci95, capped, plain_values(options), scores, steps, ends, saved)


def _names(policy: PolicyLike, options: Mapping[str, Any]) -> list[str]:
    """The policy's, then its opponent's. With none, it plays both seats."""
    opponent = options.get("opponent", "random")
    return [name_of(policy), name_of(policy if is_nobody(opponent) else opponent)]


def _chunks(seeds: list[int], size: int) -> list[list[int]]:
    """An even number of equal parts, so that two workers finish together.

    The workers have no say, since a network's outputs vary in their last bits with the batch.
    """
    count = min(len(seeds), 2 * math.ceil(len(seeds) / size / 2))
    bounds = [len(seeds) * number // count for number in range(count + 1)]
    return [seeds[first:last] for first, last in pairwise(bounds)]


def _play_chunks(
    pool: Pool,
    setup: Setup,
    chunks: list[list[int]],
    on_episode: Callable[[Episode], None] | None,
    folder: ReplayFolder | None,
) -> tuple[list[Episode], list[str | None]]:
    """The episodes, and the files of their replays, in the order of the seeds."""
    finished: list[list[Episode]] = [[] for _ in chunks]
    firsts, saved = [0, *accumulate(map(len, chunks))], dict[int, str | None]()

    def take(index: int, so_far: list[Episode]) -> None:
        if on_episode is not None:
            for episode in so_far[len(finished[index]) :]:
                on_episode(episode)
        finished[index] = max(so_far, finished[index], key=len)  # a new worker starts again

    with closing(pool.run(setup, chunks.__getitem__, len(chunks), take)) as results:
        for index, (episodes, replays) in results:
            take(index, episodes)
            if folder is not None:
                for env, replay in sorted(replays.items()):
                    saved[firsts[index] + env] = folder.save(replay, firsts[index] + env)
    played = [episode for episodes in finished for episode in sorted(episodes)]
    return played, [saved[number] for number in sorted(saved)]


def _chunk_player(
    task: Task, policy: Policy, names: Sequence[str] | None, watch: Watch
) -> Callable[[list[int]], tuple[list[Episode], dict[int, Replay]]]:
    """Replays are made if the players have `names`, and go back with the episodes."""

    def play_chunk(seeds: list[int]) -> tuple[list[Episode], dict[int, Replay]]:
        played, replays, reported_at = list[Episode](), dict[int, Replay](), time.monotonic()
        with closing(make_envs(task, len(seeds))) as envs:
            driver = driver_of(envs)
            writer = ReplayWriter(driver) if names else None
            policy.prepare(driver.game)
            driver.reset(seeds)
            for step in play(driver, [policy], len(seeds)):
                played += step.episodes
                if writer and names:
                    replays |= {e: writer.replay(e, seeds[e], names) for e, *_ in step.episodes}
                if step.episodes and time.monotonic() - reported_at > _REPORT_SECONDS:
                    reported_at = time.monotonic()
                    watch.report(played.copy())
        if not isinstance(driver, NativeDriver):
            for replay in replays.values():
                check_replay(replay, "the wrappers change how the game starts, so its replay")
        return played, replays

    return play_chunk
