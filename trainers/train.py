"""`train`: from a user's arguments to a run folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError
from ..common.files import user_path
from ..envs.core.game import Game
from . import folders as runs
from .config import Config, resolve_config
from .folders import Run

if TYPE_CHECKING:
    from torch import nn

    from .trainer import OnUpdate


def train(
    game: str | Game | None = None,
    algo: str | None = None,
    seed: int | None = None,
    network: "nn.Module | str | None" = None,
    *,
    env: Mapping[str, Any] | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    trust: bool = False,
    on_update: "OnUpdate | None" = None,
    **settings: Any,
) -> Run:
    """Train on one of our games, or on a Gymnasium id with discrete actions.

    `settings` and the options in `env` go over the `config` file, which goes over the `preset`.
    `network` is a kind of built-in network, or a module from float observations to logits.
    `resume` finishes the run in that folder instead, and takes no setting but `device`.
    """
    module = None if isinstance(network, str) else network
    if isinstance(game, Game):
        env, game = game.as_dict() | dict(env or {}), game.name
    named: dict[str, Any] = {"game": game, "algo": algo, "seed": seed, "env": env}
    named["network"] = network if module is None else "custom"
    given = {name: value for name, value in named.items() if value is not None} | settings
    if resume is None:
        resolved = resolve_config(given, preset, config, trust)
    else:
        others = {"preset": preset, "config": config, "out": out}
        given |= {name: value for name, value in others.items() if value is not None}
        resolved = _resumed_config(user_path(resume), given, trust)

    from .trainer import Trainer  # after the quick checks: this imports torch

    if resume is not None:
        path = user_path(resume)
        with runs.holding(path, new=None), Trainer(resolved, module, path) as trainer:
            return trainer.run(path, on_update)
    with Trainer(resolved, module, None) as trainer:
        path = user_path(out or runs.new_folder(resolved))
        with runs.holding(path, new=resolved):
            return trainer.run(path, on_update)


def _resumed_config(path: Path, given: Mapping[str, Any], trust: bool) -> Config:
    config = runs.read_config(path, trust)
    own = {"game": config.game, "algo": config.algo, **config.settings.as_dict()}
    for name, value in given.items():
        if name != "device" and (name not in own or str(own[name]) != str(value)):
            raise UsageError(f"a resumed run keeps its own settings, so {name} cannot be changed")
    device = given.get("device", config.settings.device)
    return replace(
        config, settings=type(config.settings)(**config.settings.as_dict() | {"device": device})
    )
