"""The one way to get an output folder: it holds nothing else, and one process at a time has it.

A new folder is *provisional* until work is saved in it. Until then the next command of its kind may
replace what it holds, so a start that fails or is killed never blocks the corrected command.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from .errors import UsageError
from .files import PARTIAL, require_writable, writing

_LOCK, _PROVISIONAL = ".lock", ".provisional"


class Contents(NamedTuple):
    """What a kind of folder is for."""

    noun: str  # as in "already holds a run"
    activity: str  # as in "another process is training"
    files: tuple[str, ...]  # patterns for all that a start may leave; the first marks the kind
    advice: str = "choose another folder"


def make_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    require_writable(folder)


def fresh_folder(game: str, algo: str) -> Path:
    """Make a folder under `runs/` that no other run has, even one started in the same second."""
    game = "".join(letter if letter.isalnum() else "-" for letter in game.rpartition(":")[2])
    stem = f"{game}-{algo}-{datetime.now():%Y%m%d-%H%M%S}"
    make_folder(Path("runs"))
    paths = (Path("runs", stem if n == 1 else f"{stem}-{n}") for n in count(1))
    while True:
        with writing(path := next(paths)), suppress(FileExistsError):
            path.mkdir()
            return path


def is_free(folder: Path, contents: Contents) -> bool:
    """Whether it holds nothing, or only what a start of this kind left."""
    return _obstacle(folder, contents) is None


def require_free(folder: Path, contents: Contents) -> None:
    if (obstacle := _obstacle(folder, contents)) is None:
        return
    if (folder / contents.files[0]).exists():
        raise UsageError(f"{folder} already holds {contents.noun}: {contents.advice}")
    found = "it is a file" if obstacle == folder else f"it holds {obstacle.relative_to(folder)}"
    raise UsageError(f"{folder} is not an empty folder: {found}")


@contextmanager
def claimed(folder: Path, contents: Contents) -> Iterator[None]:
    """Hold a folder for new work. It is provisional until `keep` is called."""
    require_free(folder, contents)
    with locked(folder, contents):
        require_free(folder, contents)
        with writing(folder):
            for file in list(_visible_files(folder)):
                file.unlink()
            for mark in list(folder.glob(f"[!.]*/*/{_PROVISIONAL}")):  # of a sweep's runs
                shutil.rmtree(mark.parent)
                with suppress(OSError):
                    mark.parents[1].rmdir()
            (folder / _PROVISIONAL).touch()
        yield


def keep(folder: Path) -> None:
    """From now on, the folder holds work."""
    with writing(folder):
        (folder / _PROVISIONAL).unlink(missing_ok=True)


@contextmanager
def locked(folder: Path, contents: Contents) -> Iterator[None]:
    """Keep other processes out of a folder."""
    make_folder(folder)
    lock = FileLock(folder / _LOCK)
    try:
        with writing(folder), suppress(Timeout):
            lock.acquire(blocking=False)
        if not lock.is_locked:
            raise UsageError(f"another process is {contents.activity} in {folder}")
        for left_by_a_kill in [*folder.glob(f".*{PARTIAL}"), *folder.glob(f"*/.*{PARTIAL}")]:
            with suppress(OSError):
                left_by_a_kill.unlink()
        yield
    finally:
        lock.release()


def _obstacle(folder: Path, contents: Contents) -> Path | None:
    if folder.is_file():
        return folder
    for file in _visible_files(folder):
        is_marked = all((place / _PROVISIONAL).exists() for place in (folder, file.parent))
        if not (is_marked and any(map(file.match, contents.files))):
            return file
    return None


def _visible_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in files + links if not name.startswith("."))
