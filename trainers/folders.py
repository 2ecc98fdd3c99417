"""Run folders: making one, and holding it while training."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..common.errors import UsageError
from ..common.files import write_atomically, writing
from ..policies.policy import Policy
from ..policies.run_files import CONFIG
from .config import Config

VERSIONS = "versions.json"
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


def new_folder(game: str, algo: str) -> Path:
    """Make a folder under `runs/` that no other run has, even one started in the same second."""
    game = "".join(letter if letter.isalnum() else "-" for letter in game.rpartition(":")[2])
    stem = f"{game}-{algo}-{datetime.now():%Y%m%d-%H%M%S}"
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
