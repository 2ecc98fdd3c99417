"""Entering games in Gymnasium's and PettingZoo's registries."""

import re
from typing import TYPE_CHECKING

import gymnasium as gym
import pettingzoo

from .common.errors import UsageError
from .envs.registry import GAMES, Entry, find_name

if TYPE_CHECKING:
    from .envs.core.game import Game

_ENTRY_POINTS = f"{__package__}._entry_points"


def register_ids(name: str) -> None:
    env_id, players, _ = GAMES[name]
    # With no wrappers by default, `action_masks` is within reach; the env checks its own order.
    gym.register(
        env_id,
        entry_point=f"{_ENTRY_POINTS}:make_env",
        vector_entry_point=f"{_ENTRY_POINTS}:make_vector_env",
        kwargs={"game": name},
        order_enforce=False,
        disable_env_checker=True,
    )
    if players > 1:
        pettingzoo.register("aec", env_id, f"{_ENTRY_POINTS}:make_aec_env", kwargs={"game": name})


def register_game(game: "type[Game]", env_id: str | None = None) -> str:
    """Give a game the adapters, searches and trainers, and return its env id.

    Args:
        game: A subclass of `Game`.
        env_id: By default this follows the game's `name`: `connect_four` is
            `gridplay/ConnectFour-v0`.
    """
    from .envs.core.game import Game

    if not isinstance(game, type) or not issubclass(game, Game):
        raise UsageError(f"register_game takes a subclass of Game, not {game!r:.80}")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", getattr(game, "name", "")):
        raise UsageError(f"{game.__name__}.name must be a word in lower case")
    if game.players not in (1, 2):
        raise UsageError(f"{game.__name__}.players must be 1 or 2")
    if not getattr(game, "ends", None) or not all(0 < abs(code) < 100 for code in game.ends):
        raise UsageError(f"{game.__name__}.ends must name its endings by codes from ±1 to ±99")
    if game.name in GAMES and isinstance(GAMES[game.name].source, str):
        raise UsageError(f"{game.name!r} is the name of a built-in game")
    env_id = env_id or f"gridplay/{game.name.title().replace('_', '')}-v0"
    if (owner := find_name(env_id)) not in (None, game.name):
        raise UsageError(f"{env_id} is the id of {owner}: give register_game another env_id")
    try:
        gym.envs.registration.parse_env_id(env_id)
    except gym.error.Error:
        raise UsageError(f"env_id must look like mine/Game-v0, not {env_id!r:.80}") from None
    GAMES[game.name] = Entry(env_id, game.players, game)
    register_ids(game.name)
    return env_id
