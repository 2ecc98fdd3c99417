"""The one reader of configs. It runs nothing that they name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...common.errors import UsageError, within
from ...common.imports import has_scheme, require_trust
from ...common.options import typed_values
from ...common.reading import check_format, lower_keys, read_toml_file
from ...envs.registry import find_name
from ...envs.task import WRAPPER_KEYS, Task

CONFIG_VERSION = 6
DEFAULT_ALGO = "reinforce"
TASK_KEYS = ("game", "env", *WRAPPER_KEYS)
# What a learner did before it had these settings.
_BEFORE_FORMAT_3 = {"reinforce": {"time_aware": False}, "alphazero": {"settle_nodes": False}}


def read_layer(path: str | Path, game: object = None) -> dict[str, Any]:
    """The values in a config file, checked only as far as they can be on their own."""
    table = read_toml_file(path)
    with within(path):
        layer = typed_values(lower_keys(table))
        check_format(layer.get("format", 1), CONFIG_VERSION)
        if not isinstance(env := layer.get("env", {}), dict):
            raise UsageError("env must be a table: [env]")
        if not isinstance(layer.get("digests", {}), dict):
            raise UsageError("digests must be a table: [digests]")
        if "format" in layer and str(layer["format"]) in ("1", "2"):
            layer = _BEFORE_FORMAT_3.get(algo_in(layer), {}) | layer
        is_ours = find_name(str(game or layer.get("game")))  # others' names may have capitals
        layer["env"] = typed_values(lower_keys(env) if is_ours else env)
    return layer


def algo_in(layer: Mapping[str, Any]) -> str:
    return str(layer.get("algo", DEFAULT_ALGO)).strip().lower()


def task_in(layer: Mapping[str, Any]) -> Task:
    if "game" not in layer:
        raise UsageError("name a game, or a config file that names one")
    return Task.of(**{key: layer[key] for key in TASK_KEYS if key in layer})


def require_trust_in(layer: Mapping[str, Any], trust: bool) -> None:
    """For all the code that these values, from a file, name."""
    game = str(layer.get("game", ""))
    imports = ":" in game and not find_name(game) and not has_scheme(game, "py", "unnamed")
    require_trust(f"py:{game}" if imports else game, trust, "game=")  # Gymnasium's module:id
    require_trust(layer.get("network"), trust, "network=")
    require_trust(layer.get("env", {}).get("opponent"), trust, 'env={"opponent": ...}')
    for key in WRAPPER_KEYS:
        for wrapper in layer[key] if isinstance(layer.get(key), list | tuple) else ():
            require_trust(wrapper, trust, f"{key}=[...]")
