"""The policies by name. Each is a `Policy` and an `Options` class, imported when first used.

`games/<game>/` lists a game's own in its `POLICIES`, as `search/` does for all.
"""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ..common.errors import UsageError, unknown
from ..common.options import parse_list, plain_values
from ..envs.core.game import Game
from ..envs.registry import GAMES
from .policy import Policy

PRETRAINED = "pretrained"
GAMES_FOLDER = Path(__file__).with_name("games")


def home_of(game: str) -> str:
    """The folder of a game's policies, which is another game's if it says that it `BORROWS`."""
    return declared_in(f"games.{game}", "BORROWS") or game


def declared_for(game: str, name: str) -> Any:
    return declared_in(f"games.{home_of(game)}", name)


def pretrained_folder(game: str, options: Mapping[str, Any] | None = None) -> Path:
    """A game may ship other agents too, and say by `pretrained_for` which suits some options."""
    choose = options and declared_for(game, "pretrained_for")
    name = choose(plain_values(options or {})) if choose else PRETRAINED
    return GAMES_FOLDER / home_of(game) / name


def policy_sources(game: type[Game] | None) -> dict[str, str]:
    """Where the policies that play a game live; `None` stands for an outside env."""
    sources = {"random": "policy:RandomPolicy"}
    if game is not None:
        lists = [("search", "TWO_PLAYER_POLICIES")] * (game.players == 2)
        home = f"games.{home_of(game.name)}"
        for package, table in [*lists, ("search", "POLICIES"), (home, "POLICIES")]:
            own = declared_in(package, table) or {}
            sources |= {name: f"{package}.{source}" for name, source in own.items()}
        if pretrained_folder(game.name).is_dir():
            sources[PRETRAINED] = "runs.playing:RunOptions"
    return sources


def declared_in(package: str, name: str) -> Any:
    """What `policies/<package>/__init__.py` calls `name`; `None` if either is missing."""
    module = f"{__package__}.{package}"
    return getattr(import_module(module), name, None) if find_spec(module) else None


def policy_class(name: str, game: type[Game] | None) -> Any:
    sources = policy_sources(game)
    if name in sources:
        return resolve_name(f"{__package__}.{sources[name]}")
    if game is None and any(name in policy_sources(entry.load()) for entry in GAMES.values()):
        raise UsageError(f"{name} needs the rules of one of gridplay's games, which this env lacks")
    choices = [*sources, "a run folder", "py:module.name"]
    raise unknown(f"{game.name} policy" if game else "policy", name, choices)


def outside_engine(command: str, game: type[Game] | None) -> Policy:
    """A program that speaks the protocol in `games/<game>/engine.py`."""
    if game is None or not (GAMES_FOLDER / home_of(game.name) / "engine.py").is_file():
        raise UsageError(f"there is no engine protocol for {game.name if game else 'this env'}")
    return import_module(f"{__package__}.games.{home_of(game.name)}.engine").Engine(command)


def spec_options(text: str) -> dict[str, Any]:
    return {key.lower(): value for key, value in parse_list(text).items()}
