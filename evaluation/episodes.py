"""Playing one episode under each of many seeds, in batches that workers may share."""

import math
import time
import zlib
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..common.intervals import Bounds
from ..common.seeds import global_generators
from ..common.workers.pool import Pool
from ..common.workers.processes import Setup, Watch
from ..envs.core.state import records_of
from ..envs.task import Task
from ..policies.policy import Policy
from ..policies.search.base import Search
from ..rollouts.environments import make_envs
from ..rollouts.loop import Episode, play
from ..rollouts.seating import seated
from ..rollouts.steppers import NativeStepper, stepper_of
from .replays.format import Replay, ReplayFolder
from .replays.live_game import ReplayWriter, check_replay

# The most episodes in a batch. A search gains nothing from a large one, nor does an outside env.
_CHUNK, _SEARCH_CHUNK, _OUTSIDE_CHUNK = 256, 4, 16
_LARGE_CHUNK, _ENOUGH_CHUNKS = 1024, 8  # a batch ends with a few long games, so fewer are quicker
REPORT_SECONDS = 0.25
_MIXER = 0x100000001B3  # FNV's prime
_Chunk = tuple[list[Episode], list[int], Bounds, dict[int, Replay]]  # a `Played`, not yet saved


class Played(NamedTuple):
    """The lists are in the order of the seeds."""

    episodes: list[Episode]
    traces: list[int]  # equal for episodes that went the same way; a game of chance has its seed
    score_range: Bounds  # as the game declares it
    replays: list[str | None]


def play_episodes(
    task: Task,
    policy: Policy,
    seeds: list[int],
    pool: Pool,
    on_episode: Callable[[Episode], None] | None = None,
    folder: ReplayFolder | None = None,
    names: Sequence[str] = (),
) -> Played:
    """With a `folder`, replays are saved there, under the players' `names`."""
    chunks, finished = _chunks(task, policy, seeds), dict[int, Played]()
    firsts = [0, *accumulate(map(len, chunks))]
    setup = partial(_chunk_player, task, policy, names if folder else ())
    with closing(run_jobs(pool, setup, chunks, on_episode)) as results:
        for index, (*played, replays) in results:
            first = firsts[index]
            paths = [folder and folder.save(replays[env], first + env) for env in sorted(replays)]
            finished[index] = Played._make([*played, paths])
    parts = [finished[index] for index in sorted(finished)]
    return Played(
        [episode for part in parts for episode in sorted(part.episodes)],
        [trace for part in parts for trace in part.traces],
        parts[0].score_range,
        [path for part in parts for path in part.replays],
    )


def run_jobs(
    pool: Pool, setup: Setup, jobs: Sequence[Any], on_episode: Callable[[Episode], None] | None
) -> Generator[tuple[int, Any], None, None]:
    """Each job's index and result, which begins with its episodes. It may report those early."""
    reported = [0] * len(jobs)

    def report(index: int, so_far: list[Episode]) -> None:
        if on_episode is not None:
            for episode in so_far[reported[index] :]:
                on_episode(episode)
        reported[index] = max(len(so_far), reported[index])  # a new worker starts again

    with closing(pool.run(setup, jobs.__getitem__, len(jobs), report)) as results:
        for index, result in results:
            report(index, result[0])
            yield index, result


def _chunks(task: Task, policy: Policy, seeds: list[int]) -> list[list[int]]:
    """An even number of equal parts, so that two workers finish together.

    The workers have no say, since a network's outputs vary in their last bits with the batch.
    """
    native = min(_LARGE_CHUNK, max(_CHUNK, math.ceil(len(seeds) / _ENOUGH_CHUNKS)))
    size = native if task.native and not task.wrappers else _OUTSIDE_CHUNK
    size = _SEARCH_CHUNK if type(policy).act is Search.act else size
    count = min(len(seeds), 2 * math.ceil(len(seeds) / size / 2))
    bounds = [len(seeds) * number // count for number in range(count + 1)]
    return [seeds[first:last] for first, last in pairwise(bounds)]


def _chunk_player(
    task: Task, policy: Policy, names: Sequence[str], watch: Watch
) -> Callable[[list[int]], _Chunk]:
    """Replays are made if the players have `names`, and go back with the episodes."""

    def play_chunk(seeds: list[int]) -> _Chunk:
        played, replays, reported_at = list[Episode](), dict[int, Replay](), time.monotonic()
        with closing(make_envs(task, len(seeds))) as envs, global_generators(seeds[0]):
            stepper = stepper_of(envs)
            game, writer = stepper.game, ReplayWriter(stepper) if names else None
            is_dealt = game is not None and game.chance
            traces = np.array(seeds, np.int64) * is_dealt
            player = seated(policy, envs, game)[0]
            stepper.reset(seeds)
            for step in play(stepper, [player], len(seeds)):
                played += step.episodes
                if not is_dealt:
                    traces[step.games] = _traced(traces[step.games], step.actions)
                for env, *_, end in step.episodes:
                    if game and not is_dealt:  # the last position shows what an opponent did
                        traces[env] ^= zlib.crc32(records_of(stepper.states())[env].tobytes())
                    if writer:
                        replays[env] = writer.replay(env, seeds[env], names, outer_end=end)
                if step.episodes and time.monotonic() - reported_at > REPORT_SECONDS:
                    reported_at = time.monotonic()
                    watch.report(played.copy())
        if not isinstance(stepper, NativeStepper):
            for replay in replays.values():
                check_replay(replay, "the wrappers change how the game starts, so its replay")
        score_range = game.score_range if game else (None, None)
        return played, traces.tolist(), score_range, replays

    return play_chunk


def _traced(traces: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Each hash, with one more action mixed in."""
    parts = actions.astype(float).view(np.int64) if actions.dtype.kind == "f" else actions
    for part in parts.reshape(len(parts), math.prod(parts.shape[1:])).T:
        traces = (traces ^ (part + 1)) * _MIXER
    return traces
