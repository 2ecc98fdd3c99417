"""`Run`: the one reader of a run's folder."""

import os
import re
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...common.errors import UsageError, unknown
from ...common.files import user_path
from ...common.imports import has_scheme, imported, require_trust
from ...common.options import Options, option, plain_values
from ...envs.task import game_under, is_nobody
from ..policy import OBSERVATION, Policy
from ..search.guided import GuidedSearch
from .configs import algo_in, read_layer, task_in
from .metadata import Progress, RunMetadata
from .playing import RunOptions, policy_of

if TYPE_CHECKING:
    from ..networks.custom import Network
    from .checkpoint import Checkpoint

CONFIG, CHECKPOINT = "config.toml", "checkpoint.safetensors"
HISTORY = "history"  # a folder of earlier weights
CURVE = "curve.png"


class _Discount(Options):
    gamma: float = option(0.99, "as a config gives it", 0, 1)


Columns = dict[str, np.ndarray]


class Run:
    """A run's folder, as `train` and `open_run` give it. It can stand wherever its path can."""

    def __init__(self, path: Path, network: "Network | None" = None, trust: bool = False) -> None:
        self.path, self._network, self._trust = path, network, trust

    @property
    def config(self) -> dict[str, Any]:
        """The game, the `algo` and every setting, by name, with the env's options under `"env"`."""
        stored = {k: v for k, v in self.stored_config().items() if k not in ("format", "digests")}
        return plain_values(stored) | {"algo": algo_in(stored), "env": plain_values(stored["env"])}

    @cached_property
    def policy(self) -> Policy:
        """Of the last weights, as `gridplay.load` gives it."""
        return self.load()

    @property
    def steps(self) -> int:
        """Env steps, of all the envs together."""
        return self.progress.steps

    @property
    def episodes(self) -> int:
        """Finished training episodes."""
        return self.progress.episodes

    @property
    def seconds(self) -> float:
        """Spent playing and updating."""
        return self.progress.seconds

    @property
    def checkpoints(self) -> list[int]:
        """The steps at which weights were kept, in order. Each is a `checkpoint` for `load`."""
        return sorted({*self._kept(), *[self.steps] * self.has_checkpoint()})

    @property
    def tags(self) -> list[str]:
        """Of the metrics that it has logged."""
        return list(self.all_metrics())

    def metrics(self, tag: str) -> Columns:
        """One logged metric, as columns that `pandas.DataFrame` accepts.

        They are `"step"`, `"value"`, and the `"seconds"` of training that had passed by then.
        """
        if tag not in (logged := self.all_metrics()):
            raise unknown("tag", tag, sorted(logged))
        return logged[tag]

    def all_metrics(self) -> dict[str, Columns]:
        """The same for every tag, in the order in which they were first logged."""
        from .events import read_events  # TensorBoard takes a while to import

        return read_events(self.path)

    def load(self, checkpoint: int | Literal["last", "best"] = "last", **options: Any) -> Policy:
        """A new policy, with any of a run's options, such as `simulations` or `sample`."""
        chosen = RunOptions.build({"checkpoint": checkpoint} | options, "run")
        policy = self.policy_under(chosen, deepcopy(self._network))
        if self._network is None:
            usual = RunOptions().as_dict()
            pairs = [f"{k}={v}" for k, v in chosen.as_dict().items() if v != usual[k]]
            vars(policy)["_spec"] = f"{folder_spec(self.path)}:{','.join(pairs)}".removesuffix(":")
        return policy

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_png_(self) -> bytes | None:
        """Jupyter shows its learning curve."""
        return (self.path / CURVE).read_bytes() if (self.path / CURVE).exists() else None

    # What follows is for gridplay's own commands.

    @cached_property
    def progress(self) -> Progress:
        return self.read_checkpoint().progress if self.has_checkpoint() else Progress()

    def policy_under(self, options: RunOptions, network: "Network | None" = None) -> Policy:
        """A module that is given as the `network` receives the weights."""
        stored = self.stored_config()
        task, saved = task_in(stored).checked(), self.read_checkpoint(options.checkpoint)
        if network is not None and saved.architecture.kind != "custom":
            raise UsageError(f"{self.path} trained a built-in network, so it takes no network=")
        if network is None and has_scheme(stored.get("network"), "py"):
            require_trust(stored["network"], self._trust, "network=")
            network = imported(stored["network"])
        agent = saved.make_agent(network, trained=not options.untrained)
        gamma = _Discount(**{k: v for k, v in stored.items() if k == "gamma"}).gamma
        return policy_of(agent, task, saved.metadata, gamma, options)

    @property
    def config_file(self) -> Path:
        if not (self.path / CONFIG).is_file():
            raise UsageError(f"{self.path} is not a run folder: it has no {CONFIG}")
        return self.path / CONFIG

    def stored_config(self) -> dict[str, Any]:
        """With its text still to be read as each setting's own type."""
        return read_layer(self.config_file)

    def checkpoint_file(self, which: int | str = "last") -> Path:
        return self.path / (CHECKPOINT if which == "last" else f"{HISTORY}/{which}.safetensors")

    def has_checkpoint(self, which: int | str = "last") -> bool:
        return os.path.isfile(self.checkpoint_file(which))  # noqa: PTH113 (it never raises)

    def read_checkpoint(self, which: int | str = "last") -> "Checkpoint":
        """A number of steps stands for the first update that reached so many."""
        if which == "best" and not self.has_checkpoint(which):
            cause = "only training with eval_every finds one"
            raise UsageError(f"{self.path} has no best checkpoint: {cause}")
        from .checkpoint import Checkpoint  # after the quick checks: it imports torch

        later = (steps for steps in self._kept() if steps >= int(which))
        name = which if isinstance(which, str) else next(later, "last")
        saved = Checkpoint.load(self.checkpoint_file(name), self._metadata_of_format_1)
        if saved.version < 6 and _can_guide_alone(self.stored_config()):
            saved.metadata = replace(saved.metadata, simulations=0)
        if isinstance(which, int) and not saved.progress.first_reached(which):
            kept = self.history()
            shown = kept if len(kept) <= 20 else [*kept[:10], "...", *kept[-10:]]
            listed = ", ".join(map(str, shown))
            raise UsageError(f"{self.path} has no checkpoint at {which} steps; it has {listed}")
        return saved

    def history(self) -> list[int]:
        if not (kept := self._kept()):
            cause = "only training with checkpoint_every keeps one"
            raise UsageError(f"{self.path} has no history: {cause}")
        return kept

    def _kept(self) -> list[int]:
        names = (path.stem for path in (self.path / HISTORY).glob("*.safetensors"))
        return sorted(int(name) for name in names if name.isdecimal())

    def _metadata_of_format_1(self) -> RunMetadata:
        """It had no wrappers, and only these learners."""
        stored = self.stored_config()
        task, algo = task_in(stored).checked(), algo_in(stored)
        if not (kind := task.native):
            return RunMetadata(task.label, None, OBSERVATION, None)
        options, simulations = (
            task.options,
            GuidedSearch.simulations if algo == "alphazero" else None,
        )
        if algo in ("a2c", "ppo") and is_nobody(options.get("opponent", "")):
            game = game_under(kind, options)
            simulations = 0 if game.pays_result else None
        return RunMetadata(kind.name, None, options.get("observation", "board"), simulations)


def _can_guide_alone(stored: dict[str, Any]) -> bool:
    """Until format 6, no run of a one-player game said that its values can guide a search."""
    task = task_in(stored)
    is_alone = task.native is not None and task.native.players == 1 and not task.is_wrapped
    return is_alone and algo_in(stored) in ("a2c", "ppo", "dqn", "td")


def open_run(
    path: str | os.PathLike[str], network: "Network | None" = None, *, trust: bool = False
) -> Run:
    """The run in a folder: finished, interrupted or still training.

    Args:
        path: The run's folder.
        network: If the run trained your own module, one like it. Only its `policy` needs this.
        trust: Whether to import the code that the run's config names, in place of `network`.
    """
    run = Run(user_path(path), network, trust)
    run.stored_config()
    return run


def folder_spec(path: str | os.PathLike[str]) -> str:
    """A folder as a spec or an argument: `random`, `py:a` and `-a` would mean something else."""
    text = os.fspath(path)
    text += os.sep * (text != text.rstrip())
    return (
        text if Path(text).is_absolute() or re.match(r"~|[\w.]+[/\\]", text) else f".{os.sep}{text}"
    )
