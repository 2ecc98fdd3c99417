"""Making environments: where a game's options, and an opponent's name, become a `Batch`."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from ..common.errors import UsageError, unknown
from ..common.options import Typed, guess_value
from ..envs.adapters.vector_env import GameVectorEnv
from ..envs.core.batch import Batch, split_options
from ..envs.core.board_size import SIDES
from ..envs.core.game import Game
from ..envs.registry import GAMES, find_name, game_class
from ..policies.opponent import PolicyOpponent
from ..policies.specs import prepared_policy


def is_nobody(opponent: object) -> bool:
    """Whether this value of the `opponent` option asks for self-play."""
    return opponent is None or (isinstance(opponent, str) and opponent.strip().lower() == "none")


def make_batch(kind: type[Game], size: int, options: Mapping[str, Any]) -> Batch:
    """`opponent=None` leaves both seats of a two-player game to the caller."""
    options = dict(options)
    opponent: Any = options.pop("opponent", "random") if kind.players > 1 else None
    game, common = split_options(kind, options)
    if is_nobody(opponent):
        if common.seat != 0:
            raise UsageError("seat needs an opponent: without one, you play both seats")
        return Batch(game, common, size)
    return Batch(game, common, size, PolicyOpponent(prepared_policy(opponent, game)))


def make_envs(game: str | Game, count: int, options: Mapping[str, Any]) -> VectorEnv[Any, Any, Any]:
    """A batch of one of our games, or of any registered Gymnasium env with discrete actions."""
    if isinstance(game, Game):
        return GameVectorEnv(make_batch(type(game), count, merge_options(game.as_dict(), options)))
    if find_name(game):
        return GameVectorEnv(make_batch(game_class(game), count, options))
    if ":" not in game and game not in gym.registry:
        raise unknown("game", game, [*GAMES, "a Gymnasium id such as CartPole-v1"])
    try:
        envs = gym.make_vec(game, count, "sync", wrappers=[_as_one_array], **plain_values(options))
    except (gym.error.Error, ImportError, TypeError) as error:
        raise UsageError(f"cannot make {game}: {error}") from error
    if not isinstance(envs.single_action_space, gym.spaces.Discrete):
        raise UsageError(f"{game} has {envs.single_action_space} actions; only Discrete ones work")
    return envs


def _as_one_array(env: gym.Env[Any, Any]) -> Any:
    is_array = isinstance(env.observation_space, gym.spaces.Box | gym.spaces.MultiBinary)
    return env if is_array else gym.wrappers.FlattenObservation(env)


def merge_options(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """One layer of env options over another. `size` is short for both `width` and `height`."""
    merged = dict(under)
    if "size" in over:
        merged = {name: value for name, value in merged.items() if name not in SIDES}
    elif merged.get("size") is not None and over.keys() & SIDES:
        merged |= dict.fromkeys(SIDES, merged.pop("size"))
    return merged | dict(over)


def plain_values(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options whose types nobody declares, with typed text read as what it spells."""
    return {
        name: guess_value(value) if isinstance(value, Typed) else value
        for name, value in options.items()
    }


def game_name(game: str | Game) -> str | None:
    """The name of one of our games; `None` for an outside env."""
    return game.name if isinstance(game, Game) else find_name(game)


def has_own_limit(env_id: str) -> bool:
    spec = gym.registry.get(env_id.rpartition(":")[2])
    return spec is not None and spec.max_episode_steps is not None
