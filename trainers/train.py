"""`train`: from a user's arguments to a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.folders import require_free
from ..common.workers.pool import Pool
from ..envs.task import EnvLike, Wrappers
from .config import read_config, resolve_config
from .folders import RUN, Run
from .resuming import resumed_config

if TYPE_CHECKING:
    from ..policies.networks.custom import Network
    from .updates import OnUpdate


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
    init: str | Path | None = None,
    resume: str | Path | None = None,
    trust: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    on_update: "OnUpdate | None" = None,
    **settings: Any,
) -> Run:
    """Train on one of our games, a Gymnasium or PettingZoo id, or a function that makes an env.

    `wrappers` go around each single env, and `vector_wrappers` around the batch. `settings` and
    the options in `env` go over the `config` file, which goes over the `preset`. `network` is a
    kind of built-in network, or a module from float observations to logits or `(logits, value)`.
    `init` is a run, or `"pretrained"`, whose weights are started from. `resume` goes on with the
    run in that folder instead; it takes a new total of `steps`, and again any code that the run
    could not name. With `workers` or `ray`, AlphaZero's games are played there.
    """
    pool = Pool(workers=workers, ray=ray)
    actors = pool if pool.workers or pool.ray else None
    named: dict[str, Any] = {"game": game, "algo": algo, "seed": seed, "network": network}
    named |= {"env": env, "wrappers": wrappers, "vector_wrappers": vector_wrappers, "init": init}
    given = {name: value for name, value in named.items() if value is not None} | settings
    if resume is not None:
        if (preset, config, out) != (None, None, None):
            raise UsageError(
                "a resumed run keeps its own settings: it takes no preset, config or out"
            )
        resolved = resumed_config(folder := user_path(resume), given, trust)

        from .runner import resume_run  # after the quick checks: this imports torch

        return resume_run(resolved, folder, on_update, read_config(folder), actors)
    resolved, path = resolve_config(given, preset, config, trust), user_path(out) if out else None
    if path is not None:
        require_free(path, RUN)

    from .runner import start_run

    return start_run(resolved, path, on_update, actors)
