"""Scoring one policy over seeded episodes."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import UsageError
from ..common.imports import import_path
from ..common.intervals import (
    Bounds,
    as_numbers,
    clipped,
    count_interval,
    mean_interval,
    score_interval,
    unanimous_interval,
)
from ..common.markup import table
from ..common.options import describe_options, plain_values, whole_number
from ..common.seeds import Stream
from ..common.workers.pool import Pool
from ..envs.core.batch import STEP_LIMIT
from ..envs.core.game import Game
from ..envs.task import EnvLike, Task, Wrappers, is_nobody
from ..policies.specs import PolicyLike, name_of, warn_of_hidden_run
from ..rollouts.environments import loaded, make_envs, warm_up
from ..rollouts.loop import Episode
from ..rollouts.steppers import stepper_of
from .episodes import Played, play_episodes
from .replays.format import replay_folder
from .survival import play_until
from .tasks import capped, policy_for, task_for

MAX_EPISODES = 10_000_000
_STEPS_A_DEATH = 5_000_000  # so that an agent that never dies is stopped too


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
    distinct: int = 0  # the episodes that the interval counts: a repeated game is no more evidence
    score_range: Bounds = (None, None)  # what the interval keeps within
    deaths: int | None = None  # if `mean` is the score per life; with none, it is infinite
    wrappers: list[str] = field(default_factory=list)  # that it was played under

    def __repr__(self) -> str:
        low, high = self.ci95
        return (
            f"Evaluation(mean={self.mean:.6g}, ci95=({low:.6g}, {high:.6g}), "
            f"episodes={len(self.scores)}, capped={self.capped}, "
            f"env={describe_options(self.env)!r})"
        )

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        interval = " to ".join(f"{end:z,.6g}" for end in self.ci95)
        ends = ", ".join(f"{count:,} {end}" for end, count in Counter(self.ends).most_common())
        row = f"{self.mean:z,.6g}", interval, f"{len(self.scores):,}", ends
        mean = ">mean" if self.deaths is None else ">score per life"
        caption = f"Evaluation {describe_options(self.env)}"
        return table(caption, (mean, ">95% interval", ">episodes", "ends"), [row])


def evaluate(
    game: EnvLike,
    policy: PolicyLike,
    episodes: int = 100,
    *,
    deaths: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    env: Mapping[str, Any] | None = None,
    wrappers: Wrappers = None,
    vector_wrappers: Wrappers = None,
    trust: bool = False,
    workers: int | None = 0,
    ray: str | None = None,
    replays: str | Path | None = None,
    replay_format: str | None = None,
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Score a policy. Each episode has a seed of its own, and is played to its end or limit.

    Args:
        game: One of our games, a Gymnasium or PettingZoo id, or a function that makes an env.
        policy: A built-in policy's name, a run, a `Policy` or a function.
        episodes: How many episodes to play.
        deaths: Play this many lives instead. The result's `mean` is then the score per life.
        steps: Stop after this many steps in all, with the score per life as well.
        seed: The seed from which each episode's seed follows.
        env: The env's options. They go over those of a run, which go over the game's defaults.
        wrappers: Gymnasium wrappers to put around each single env.
        vector_wrappers: Gymnasium vector wrappers to put around the batch.
        trust: Whether to import the code that a run names.
        workers: How many processes play. 0 is this process, and `None` is one for each core.
        ray: The address of a Ray cluster, to play there.
        replays: A folder to save the episodes in.
        replay_format: `"json"`, or a format of the game's own, such as `"sgf"` or `"fumen"`.
        on_episode: A function that is given each `Episode` as it finishes.
    """
    task = Task.of(game, env, wrappers, vector_wrappers)
    pool = Pool(workers=workers if ray is None else workers or None, ray=ray)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    player = policy_for(task, policy, trust)
    with ExitStack() as stack:
        if player is not policy:
            stack.callback(player.close)
        task = task_for(task, player, trust)
        options, kind = task.options, task.kind
        around = list(map(import_path, (*task.wrappers, *task.vector_wrappers)))
        warn_of_hidden_run(policy, kind)
        if replays is not None and kind is None:
            raise UsageError(f"only gridplay's own games have replays, not {task.label}")
        if deaths is not None or steps is not None:
            if task.has_seats or replays is not None:
                raise UsageError("deaths and steps are for one-player games, and save no replays")
            deaths = deaths if deaths is None else whole_number("deaths", deaths, 1, MAX_EPISODES)
            steps = (deaths or 1) * _STEPS_A_DEATH if steps is None else steps
            limits = deaths, whole_number("steps", steps, 1, 2**62)
            task = loaded(task, trust)
            task = warm_up(task, [player]) if kind and pool.workers != 0 else task
            lives = play_until(task, player, seed, *limits, pool, on_episode)
            bounds = own.score_range if kind and (own := _game_of(task)) else (None, None)
            return replace(_per_death(*lives, bounds, options), wrappers=around)
        names = _names(policy, options)[: kind.players] if kind else []
        task = loaded(capped(task), trust)
        folder = replay_folder(replays, None if replays is None else _game_of(task), replay_format)
        if kind and pool.workers != 0:
            task = warm_up(task, [player])
        seeds = task.seeds(seed, Stream.EVALUATION, episodes)
        played = play_episodes(task, player, seeds, pool, on_episode, folder, names)
    return replace(_summary(played, kind, plain_values(options)), wrappers=around)


def _game_of(task: Task) -> Game | None:
    with closing(make_envs(task, 1)) as envs:
        return stepper_of(envs).game


def _names(policy: PolicyLike, options: Mapping[str, Any]) -> list[str]:
    """The policy's, then its opponent's. With none, it plays both seats."""
    opponent = options.get("opponent", "random")
    return [name_of(policy), name_of(policy if is_nobody(opponent) else opponent)]


def _summary(played: Played, kind: type[Game] | None, env: dict[str, Any]) -> Evaluation:
    _, scores, _, steps, ends = map(list, zip(*played.episodes, strict=True))
    mean, bounds = float(np.mean(scores)), played.score_range
    distinct = len(set(zip(played.traces, scores, strict=True)))
    if kind is not None and kind.players == 2:
        low, high = score_interval((1 + mean) / 2, distinct)
        ci95 = 2 * low - 1, 2 * high - 1
    else:  # an env's own chance may well deal one episode twice, and both count
        distinct = len(scores) if distinct > 1 else 1
        ci95 = mean_interval(scores, bounds) or as_numbers(bounds)
        if distinct > 1 and min(scores) == max(scores):
            ci95 = unanimous_interval(mean, len(scores), bounds)
    truncated = ends.count(STEP_LIMIT)
    return Evaluation(
        mean, ci95, truncated, env, scores, steps, ends, played.replays, distinct, bounds
    )


def _per_death(
    episodes: list[Episode], deaths: int, bounds: Bounds, options: Mapping[str, Any]
) -> Evaluation:
    _, scores, _, steps, ends = map(list, zip(*episodes, strict=True))
    total = float(sum(scores))
    mean, *ci95 = (
        total / count if count else math.copysign(math.inf, total)
        for count in (deaths, *count_interval(deaths))
    )
    found = mean, clipped(sorted(ci95), bounds), len(scores) - deaths, plain_values(options)
    return Evaluation(
        *found, scores, steps, ends, distinct=len(scores), score_range=bounds, deaths=deaths
    )
