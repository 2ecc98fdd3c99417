"""`train`: from a user's arguments to a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.imports import is_out_of_reach
from ..envs.task import EnvLike, Wrappers
from ..policies.run_files import config_file
from .config import Config, flattened, read_config, resolve_config
from .folders import Run

if TYPE_CHECKING:
    from ..policies.networks.custom import Network
    from .trainer import OnUpdate


def train(
    game: EnvLike | None = None,
    algo: str | None = None,
    seed: int | None = None,
    network: "Network | str | None" = None,
    *,
    env: Mapping[str, Any] | None = None,
    wrappers: Wrappers = None,
    vector_wrappers: Wrappers = None,
    preset: str | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    trust: bool = False,
    on_update: "OnUpdate | None" = None,
    **settings: Any,
) -> Run:
    """Train on one of our games, a Gymnasium or PettingZoo id, or a function that makes an env.

    `wrappers` go around each single env, and `vector_wrappers` around the batch. `settings` and
    the options in `env` go over the `config` file, which goes over the `preset`. `network` is a
    kind of built-in network, or a module from float observations to logits or `(logits, value)`.
    `resume` finishes the run in that folder instead. It takes `device`, and again any code that
    the run could not name.
    """
    named: dict[str, Any] = {"game": game, "algo": algo, "seed": seed, "network": network}
    named |= {"env": env, "wrappers": wrappers, "vector_wrappers": vector_wrappers}
    given = {name: value for name, value in named.items() if value is not None} | settings
    if resume is None:
        resolved = resolve_config(given, preset, config, trust)
    elif (preset, config, out) != (None, None, None):
        raise UsageError("a resumed run keeps its own settings: it takes no preset, config or out")
    else:
        resolved = _resumed_config(user_path(resume), given, trust)

    from .trainer import train_run  # after the quick checks: this imports torch

    path = user_path(folder) if (folder := resume or out) else None
    return train_run(resolved, path, on_update, resume is not None)


def _resumed_config(path: Path, given: Mapping[str, Any], trust: bool) -> Config:
    config = resolve_config(given, file=config_file(path), trust=trust)
    before, now = flattened(read_config(path).as_table()), flattened(config.as_table())
    for name in [name for name in before | now if name != "device"]:
        is_module = name == "network" and config.network is not None and before[name] == "custom"
        if before.get(name) != now.get(name) and not (
            is_module or is_out_of_reach(before.get(name))
        ):
            raise UsageError(f"a resumed run keeps its own settings, so {name} cannot be changed")
    return config
