"""`train`: from a user's arguments to a run folder."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.errors import UsageError
from ..common.files import user_path, write_atomically
from ..common.folders import fresh_folder, locked, require_free
from ..common.workers.pool import Pool
from ..envs.task import EnvLike, Wrappers
from ..policies.runs.run import Run
from .runs.config import Config, read_config, resolve_config
from .runs.folders import RUN, new_run
from .runs.resuming import extended, resumed_config
from .runs.updates import OnUpdate

if TYPE_CHECKING:
    from ..policies.networks.custom import Network
    from ..policies.runs.checkpoint import Checkpoint
    from .trainer import Trainer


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
    init: str | PathLike[str] | None = None,
    resume: str | PathLike[str] | None = None,
    trust: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    on_update: OnUpdate | None = None,
    **settings: Any,
) -> Run:
    """Train an agent, and return its `Run`.

    Args:
        game: One of our games, a Gymnasium or PettingZoo id, or a function that makes an env.
        algo: The learner, such as `"ppo"`. By default it is the preset's.
        seed: The seed of the first weights and of all the episodes.
        network: A kind of built-in network, or a torch module from float observations to logits or
            to `(logits, value)`.
        env: The env's options, by their names.
        wrappers: Gymnasium wrappers to put around each single env.
        vector_wrappers: Gymnasium vector wrappers to put around the batch.
        preset: The name of a set of settings to start from, such as `"raw"`.
        config: A TOML file of settings, which go over the preset's.
        out: The run's folder. By default it is a new one under `runs`.
        init: A run, or `"pretrained"`, whose weights are started from.
        resume: A run to go on with, in place of a new one. It takes a new total of `steps`, and
            again any code that the run could not name.
        trust: Whether to import the code that a config or a run names.
        workers: How many processes play AlphaZero's games while this one learns.
        ray: The address of a Ray cluster, to play them there.
        on_update: A function that is given an `Update` after each update.
        **settings: The learner's settings, such as `steps`. They and `env` go over the config.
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
        run = Run(user_path(resume))
        return resume_run(resumed_config(run, given, trust), run, on_update, actors)
    resolved, path = resolve_config(given, preset, config, trust), user_path(out) if out else None
    return _start_run(resolved, path, on_update, actors)


def _start_run(
    config: Config, path: Path | None, on_update: OnUpdate | None, actors: Pool | None
) -> Run:
    """A new run gets its folder only once it is known to work."""
    if path is not None:
        require_free(path, RUN)
    with _trainer(config, ready := config.loaded(), None, actors) as trainer:
        text = replace(config, digests=ready.digests).to_toml()
        with new_run(path := path or fresh_folder(config.task.name, config.algo), text):
            return trainer.train(Run(path, ready.network), on_update)


def resume_run(
    config: Config, run: Run, on_update: OnUpdate | None, actors: Pool | None = None
) -> Run:
    """Where `config` differs from the stored one, the run's own file follows it."""
    with locked(run.path, RUN):
        stored, saved = read_config(run), run.read_checkpoint() if run.has_checkpoint() else None
        if saved is not None:
            config = replace(
                config, settings=extended(stored.settings, config.settings, saved.progress)
            )
        with _trainer(config, ready := config.loaded(run), saved, actors) as trainer:
            kept = {name: getattr(stored.settings, name) for name in ("device", "network")}
            if (settings := replace(config.settings, **kept)) != stored.settings:
                text = replace(stored, settings=settings).to_toml()
                write_atomically(run.config_file, text.encode())
            return trainer.train(Run(run.path, ready.network), on_update)


@contextmanager
def _trainer(
    config: Config, ready: Config, saved: "Checkpoint | None", actors: Pool | None
) -> "Iterator[Trainer]":
    from .agents.devices import within_memory  # after the quick checks: these import torch
    from .trainer import Trainer

    with within_memory(), ExitStack() as stack:
        trainer = Trainer(config, ready, saved, stack)
        if actors is not None:
            trainer.use_actors(actors)
        yield trainer
