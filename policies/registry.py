"""The policies by name. Each is a `Policy` and an `Options` class, imported when first used.

`policies/games/<game>/` lists its own in `POLICIES`, as `search/` does for two-player games.
"""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ..common.errors import UsageError, unknown
from ..common.options import parse_pairs
from ..envs.registry import GAMES
from .policy import Policy

PRETRAINED = "pretrained"


def pretrained_folder(game: str) -> Path:
    return Path(__file__).parent / "games" / game / PRETRAINED


def policy_sources(game: str | None) -> dict[str, str]:
    """Where the policies that play a game live; `None` stands for an outside env."""
    sources = {"random": "random:RandomPolicy"}
    if game in GAMES:
        for package in ("search", f"games.{game}")[GAMES[game].players == 1 :]:
            own = declared_in(package, "POLICIES") or {}
            sources |= {name: f"{package}.{source}" for name, source in own.items()}
        if pretrained_folder(game).is_dir():
            sources[PRETRAINED] = "runs:RunOptions"
    return sources


def declared_in(package: str, name: str) -> Any:
    """What `policies/<package>/__init__.py` calls `name`; `None` if either is missing."""
    module = f"{__package__}.{package}"
    return getattr(import_module(module), name, None) if find_spec(module) else None


def policy_class(name: str, game: str | None) -> Any:
    sources = policy_sources(game)
    if name not in sources:
        choices = [*sources, "a run folder", "py:module.name"]
        raise unknown(f"{game} policy" if game else "policy", name, choices)
    return resolve_name(f"{__package__}.{sources[name]}")


def outside_engine(path: str, game: str | None) -> Policy:
    """A program that speaks the protocol in `policies/games/<game>/engine.py`."""
    module = f"{__package__}.games.{game}"
    if not (game and find_spec(module) and find_spec(f"{module}.engine")):
        raise UsageError(f"there is no engine protocol for {game or 'this env'}")
    return import_module(f"{module}.engine").Engine(path)


def named_policy(spec: str, game: str | None) -> Any:
    """The policy for `name` or `name:key=value,key=value`; for `pretrained`, its `RunOptions`."""
    name, _, options = spec.partition(":")
    return policy_class(name.strip().lower(), game).build(spec_options(options), name)


def spec_options(text: str) -> dict[str, Any]:
    pairs = parse_pairs(pair for pair in text.split(",") if pair.strip())
    return {key.lower(): value for key, value in pairs.items()}
