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
from ..common.options import describe_options, whole_number
from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..common.workers.processes import Setup, Watch
from ..envs.core.batch import STEP_LIMIT, EnvOptions
from ..envs.core.game import Game
from ..envs.registry import game_class
from ..policies.policy import Policy
from ..policies.search.base import Search
from ..policies.specs import PolicyLike, name_of, require_trust, resolve_policy
from ..rollouts.drivers import driver_of
from ..rollouts.environments import game_name, is_nobody, make_envs, merge_options, plain_values
from ..rollouts.loop import Episode, play
from ..rollouts.rollout import rollout
from .ratings import Z95
from .replays.format import Replay, ReplayFolder
from .replays.writer import ReplayWriter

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
    capped: int  # episodes that the step limit cut short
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
    game: str | Game,
    policy: PolicyLike,
    episodes: int = 100,
    *,
    seed: int = 0,
    env: Mapping[str, Any] | None = None,
    trust: bool = False,
    workers: int | None = 0,
    ray: str | None = None,
    replays: str | Path | None = None,
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Play each episode, under a seed of its own, to its end or to `max_episode_steps`.

    `env` holds env options; they go over those of a run, which go over the game's defaults.
    The episodes are played in this process, or by `workers` (`None`: one a core), here or on the
    cluster at `ray`. `replays` is a folder to save them in.
    """
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    pool = Pool(workers=workers if ray is None else workers or None, ray=ray)
    seeds = game_seeds(seed, Stream.EVALUATION, episodes)
    name = game_name(game)
    player = resolve_policy(policy, name)
    options = options_for(game, player, env or {}, trust)
    kind = (type(game) if isinstance(game, Game) else game_class(game)) if name else None
    limits = {"max_episode_steps": kind.evaluation_cap} if kind else {}
    if replays is not None and kind is None:
        raise UsageError(f"only gridplay's own games have replays, not {game}")
    names = _names(policy, options)[: kind.players] if kind and replays is not None else None

    with ExitStack() as stack:
        if player is not policy:
            stack.callback(player.close)
        played_under = limits | options
        if name and pool.workers != 0:
            played_under = _with_opponent_loaded(name, played_under)
            game = warm_up(game, played_under, [player])  # which holds any file that it names
            played_under = {k: v for k, v in played_under.items() if k not in game.declared()}
        one_by_one = type(player).act is Search.act
        native = min(_LARGE_CHUNK, max(_CHUNK, math.ceil(len(seeds) / _ENOUGH_CHUNKS)))
        size = _SEARCH_CHUNK if one_by_one else native if name else _OUTSIDE_CHUNK
        setup = partial(_chunk_player, game, played_under, player, names)
        folder = None if replays is None else ReplayFolder(replays, str(name))
        played, saved = _play_chunks(pool, setup, _chunks(seeds, size), on_episode, folder)
    scores, ends = [episode.score for episode in played], [episode.end for episode in played]
    return Evaluation(
        mean=float(np.mean(scores)),
        ci95=interval(scores),
        capped=ends.count(STEP_LIMIT),
        env=plain_values(options),
        scores=scores,
        steps=[episode.steps for episode in played],
        ends=ends,
        replays=saved,
    )


def options_for(
    game: str | Game, policy: Policy, env: Mapping[str, Any], trust: bool = False
) -> dict[str, Any]:
    """The caller's env options over those that the policy was trained under."""
    trained_on = policy.trained_on
    if trained_on is not None and trained_on != (game_name(game) or game):
        raise UsageError(f"this policy was trained on {trained_on}, not {game_name(game) or game}")
    own = {key: value for key, value in policy.env_options.items() if key not in env}
    if isinstance(game, Game):
        own = {key: value for key, value in own.items() if key not in game.declared()}
    if own.get("opponent", "") is None:  # a run of self-play is measured against someone else
        del own["opponent"]
    require_trust(own.get("opponent"), trust)
    return merge_options(own, env)


def shared_options(
    game: str | Game, entrants: Sequence[Policy], env: Mapping[str, Any]
) -> dict[str, Any]:
    """The caller's options, over the rules that any runs among the entrants were trained under."""
    if env.keys() & {"opponent", "seat"}:
        raise UsageError("--env takes no opponent or seat here: the policies named are seated")
    shared = dict(env)
    for entrant in entrants:
        for name, value in options_for(game, entrant, env, trust=True).items():
            is_rule = name not in ("opponent", *EnvOptions.declared())
            if is_rule and shared.setdefault(name, value) != value:
                raise UsageError(f"the runs differ in {name}: choose one with --env {name}=...")
    return shared


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean's 95% interval, by the normal approximation; one value gives it no width."""
    mean = float(np.mean(values))
    error = float(np.std(values, ddof=1)) / len(values) ** 0.5 if len(values) > 1 else 0.0
    return mean - Z95 * error, mean + Z95 * error


def warm_up(game: str | Game, options: Mapping[str, Any], policies: Sequence[Policy]) -> Game:
    """Check the options and compile everything, once for all workers and off the clock."""
    driver = driver_of(make_envs(game, 1, options))
    assert driver.game is not None
    rollout(driver.envs, "random", steps=1, seed=0)
    for policy in policies:
        policy.prepare(driver.game)
        policy.close()
    if isinstance(opponent := options.get("opponent"), Policy):
        opponent.close()
    return driver.game


def _with_opponent_loaded(game: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A worker may be unable to find the run or the module that a spec names."""
    opponent: Any = options.get("opponent")
    if game_class(game).players == 1 or is_nobody(opponent):
        return dict(options)
    return {**options, "opponent": resolve_policy(opponent, game)}


def _names(policy: PolicyLike, options: Mapping[str, Any]) -> list[str]:
    """The policy's, then its opponent's. With none, it plays both seats."""
    opponent = options.get("opponent", "random")
    return [name_of(policy), name_of(policy if is_nobody(opponent) else opponent)]


def _chunks(seeds: list[int], size: int) -> list[list[int]]:
    """An even number of equal shares, so that two workers finish together.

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
                saved |= {n: folder.save(each, n) for n, each in enumerate(replays, firsts[index])}
    played = [episode for episodes in finished for episode in sorted(episodes)]
    return played, [saved[number] for number in sorted(saved)]


def _chunk_player(
    game: str | Game,
    options: Mapping[str, Any],
    policy: Policy,
    names: Sequence[str] | None,
    watch: Watch,
) -> Callable[[list[int]], tuple[list[Episode], list[Replay]]]:
    """Replays are made if the players have `names`, and go back with the episodes."""

    def play_chunk(seeds: list[int]) -> tuple[list[Episode], list[Replay]]:
        played, reported_at = list[Episode](), time.monotonic()
        with closing(make_envs(game, len(seeds), options)) as envs:
            driver = driver_of(envs)
            writer = ReplayWriter(driver) if names else None
            policy.prepare(driver.game)
            driver.reset(seeds)
            for step in play(driver, [policy], len(seeds)):
                played += step.episodes
                if step.episodes and time.monotonic() - reported_at > _REPORT_SECONDS:
                    reported_at = time.monotonic()
                    watch.report(played.copy())
        if writer is None:
            return played, []
        return played, [writer.replay(env, seed, names or ()) for env, seed in enumerate(seeds)]

    return play_chunk
