"""Scoring one policy over seeded episodes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..envs.batch import STEP_LIMIT
from ..envs.errors import UsageError
from ..envs.game import Game
from ..envs.options import describe_options, whole_number
from ..envs.registry import game_class
from ..policies.policy import Policy
from .drivers import driver_of
from .environments import game_name, make_envs, merge_options, plain_values
from .loop import Episode, play
from .ratings import Z95
from .seeds import Stream, game_seeds
from .specs import PolicyLike, require_trust, resolve_policy

MAX_EPISODES = 10_000_000

# Fixed, since a network's outputs vary in their last bits with the shape of the batch.
_CHUNK, _OUTSIDE_CHUNK = 1024, 16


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
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Play each episode, under a seed of its own, to its end or to `max_episode_steps`.

    `env` holds env options; they go over those of a run, which go over the game's defaults.
    """
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    seeds = game_seeds(seed, Stream.EVALUATION, episodes)
    name = game_name(game)
    player = resolve_policy(policy, name)
    options = options_for(game, player, env or {}, trust)
    cap = (game if isinstance(game, Game) else game_class(game)).evaluation_cap if name else None
    limits = {"max_episode_steps": cap} if name else {}

    played: list[Episode] = []
    chunk = _CHUNK if name else _OUTSIDE_CHUNK
    try:
        for first in range(0, episodes, chunk):
            own_seeds = seeds[first : first + chunk]
            played += _play_chunk(game, limits | options, player, own_seeds, on_episode)
    finally:
        if player is not policy:
            player.close()
    scores, ends = [episode.score for episode in played], [episode.end for episode in played]
    return Evaluation(
        mean=float(np.mean(scores)),
        ci95=interval(scores),
        capped=ends.count(STEP_LIMIT),
        env=plain_values(options),
        scores=scores,
        steps=[episode.steps for episode in played],
        ends=ends,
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


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The mean's 95% interval, by the normal approximation; one value gives it no width."""
    mean = float(np.mean(values))
    error = float(np.std(values, ddof=1)) / len(values) ** 0.5 if len(values) > 1 else 0.0
    return mean - Z95 * error, mean + Z95 * error


def _play_chunk(
    game: str | Game,
    options: Mapping[str, Any],
    policy: Policy,
    seeds: list[int],
    on_episode: Callable[[Episode], None] | None,
) -> list[Episode]:
    played = []
    with closing(make_envs(game, len(seeds), options)) as envs:
        driver = driver_of(envs)
        policy.prepare(driver.game)
        driver.reset(seeds)
        for step in play(driver, [policy], len(seeds)):
            played += step.episodes
            if on_episode is not None:
                for episode in step.episodes:
                    on_episode(episode)
    return sorted(played)
