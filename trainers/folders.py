"""Run folders: making one, holding it while training, and loading its policy."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from ..common.errors import UsageError
from ..common.files import user_path, write_atomically, writing
from ..envs.registry import find_name
from ..policies.policy import Policy
from ..policies.registry import spec_options
from ..policies.runs import RunOptions
from ..policies.search.guided import GuidedSearch
from .algorithms.settings import AlphaZeroSettings, SegmentSettings
from .config import Config, resolve_config

if TYPE_CHECKING:
    from torch import nn

    from ..policies.networks.agent import Agent

CONFIG, VERSIONS, CHECKPOINT = "config.toml", "versions.json", "checkpoint.safetensors"
CURVE, ANIMATION = "curve.png", "play.gif"
_LOCK = ".lock"
_PACKAGES = ("gridplay", "gymnasium", "numba", "numpy", "torch")


@dataclass(frozen=True)
class Run:
    """A finished run."""

    path: Path
    policy: Policy
    steps: int
    episodes: int
    seconds: float


def new_folder(config: Config) -> Path:
    """Make a folder under `runs/` that no other run has, even one started in the same second."""
    game = "".join(letter if letter.isalnum() else "-" for letter in config.game)
    stem = f"{game}-{config.algo}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir(parents=True)
        except OSError as error:
            if not path.exists():
                raise UsageError(f"cannot make {path}: {error.strerror}") from None
        else:
            break
    return path


@contextmanager
def holding(path: Path, new: Config | None) -> Iterator[None]:
    """Keep other trainings out of a run folder. With a config, begin a run in it."""
    if new is not None:
        text = new.to_toml()
        _require_empty(path)
    with locked(path, "training"):
        if new is not None:
            _require_empty(path)
            write_atomically(path / CONFIG, text.encode())
        if not (path / VERSIONS).exists():  # also if a run was stopped between the two files
            versions = {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES}
            write_atomically(path / VERSIONS, json.dumps(versions, indent=2).encode() + b"\n")
        yield


@contextmanager
def locked(folder: Path, activity: str) -> Iterator[None]:
    """Make a folder if need be, and keep other processes out of it."""
    lock = FileLock(folder / _LOCK)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UsageError(f"another process is {activity} in {folder}") from None
    try:
        yield
    finally:
        lock.release()


def _require_empty(path: Path) -> None:
    if (path / CONFIG).exists():
        raise UsageError(f"{path} already holds a run: choose another folder, or use --resume")
    if path.is_file() or any(not entry.name.startswith(".") for entry in path.glob("*")):
        raise UsageError(f"{path} is not an empty folder")


def read_config(path: Path, trust: bool) -> Config:
    if not (path / CONFIG).is_file():
        raise UsageError(f"{path} is not a run folder: it has no {CONFIG}")
    return resolve_config({}, file=path / CONFIG, trust=trust)


def load(path: str | Path, network: "nn.Module | None" = None) -> Policy:
    """A run's policy, on the CPU. If it trained your own `network`, pass one like it."""
    return load_with(Path(path), RunOptions(), network)


def load_spec(spec: str) -> Policy:
    """The policy for `folder` or `folder:key=value,key=value`."""
    folder, _, options = spec.rpartition(":")
    if "=" not in options or not folder or os.path.isdir(spec):  # noqa: PTH112 (never raises)
        return load(spec)
    return load_with(Path(folder), RunOptions.build(spec_options(options), "run"))


def load_with(path: Path, options: RunOptions, network: "nn.Module | None" = None) -> Policy:
    path = user_path(path)
    config = read_config(path, trust=True)  # nothing that it names is run here
    import torch

    from ..policies.networks.agent import make_agent
    from ..policies.networks.checkpoint import Checkpoint
    from .algorithms.learner import load_weights

    checkpoint = Checkpoint.load(path / CHECKPOINT)
    if network is not None and checkpoint.architecture.kind != "custom":
        raise UsageError(f"{path} trained a built-in network, so it takes no network=")
    with torch.random.fork_rng(devices=[]):
        agent = make_agent(checkpoint.architecture, network)
    if not options.untrained:  # else its last layers are zero: a uniform policy, and no values
        load_weights(agent, checkpoint.tensors)
    return policy_of(agent.cpu().eval(), config, options)


def policy_of(agent: "Agent", config: Config, options: RunOptions | None = None) -> Policy:
    from ..policies.networks.policy import NetworkPolicy

    options = options or RunOptions()
    policy = NetworkPolicy(agent, greedy=not (options.sample or options.untrained))
    policy.trained_on, policy.env_options = config.game, config.env
    if find_name(config.game):
        policy.reads = config.observation
    simulations = options.simulations
    if simulations is None and isinstance(config.settings, AlphaZeroSettings):
        simulations = GuidedSearch.simulations
    if not simulations:
        return policy
    if not (config.is_self_play and isinstance(config.settings, SegmentSettings)):
        raise UsageError("simulations needs a critic from self-play, by alphazero, ppo or a2c")
    if not (config.settings.self_play_only or config.make_game().pays_result):
        raise UsageError(
            "simulations needs a critic of the game's result, but this run had another reward"
        )
    search = GuidedSearch(
        simulations=simulations, considered=options.considered, noise=options.sample
    )
    return search.guided_by(policy)
