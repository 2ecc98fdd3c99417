"""The files of a run folder, and reading a config without running anything that it names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..common.errors import UsageError, within
from ..common.imports import has_scheme, require_trust
from ..common.options import typed_values
from ..common.reading import check_format, lower_keys, read_toml_file
from ..envs.registry import find_name
from ..envs.task import WRAPPER_KEYS, Task

CONFIG, CHECKPOINT = "config.toml", "checkpoint.safetensors"
HISTORY = "history"  # a folder of earlier weights
CONFIG_VERSION = 3
TASK_KEYS = ("game", "env", *WRAPPER_KEYS)
# What a learner did before it had these settings.
_BEFORE_FORMAT_3 = {"reinforce": {"time_aware": False}, "alphazero": {"settle_nodes": False}}


def config_file(run: Path) -> Path:
    if not (run / CONFIG).is_file():
        raise UsageError(f"{run} is not a run folder: it has no {CONFIG}")
    return run / CONFIG


def history_file(run: Path, which: int | str) -> Path:
    return run / HISTORY / f"{which}.safetensors"


def kept_steps(run: Path) -> list[int]:
    names = (path.stem for path in (run / HISTORY).glob("*.safetensors"))
    if not (kept := sorted(int(name) for name in names if name.isdecimal())):
        raise UsageError(f"{run} has no history: only training with checkpoint_every keeps one")
    return kept


def checkpoint_file(run: Path, which: int | str) -> Path:
    """For a number of steps, the first that was kept from there on."""
    if which == "last":
        return run / CHECKPOINT
    if history_file(run, which).is_file():
        return history_file(run, which)
    if isinstance(which, str):
        raise UsageError(f"{run} has no best checkpoint: only training with eval_every finds one")
    if not (later := [steps for steps in kept_steps(run) if steps > which]):
        raise no_checkpoint_at(run, which)
    return history_file(run, later[0])


def no_checkpoint_at(run: Path, steps: int) -> UsageError:
    kept = kept_steps(run)
    shown = ", ".join(map(str, kept if len(kept) <= 20 else [*kept[:10], "...", *kept[-10:]]))
    return UsageError(f"{run} has no checkpoint at {steps} steps; it has {shown}")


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
            layer = _BEFORE_FORMAT_3.get(str(layer.get("algo", "reinforce")).lower(), {}) | layer
        is_ours = find_name(str(game or layer.get("game")))  # others' names may have capitals
        layer["env"] = typed_values(lower_keys(env) if is_ours else env)
    return layer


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
