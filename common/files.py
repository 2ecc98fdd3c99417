"""Paths, and the one way to write a file: whatever happens, it is whole or absent."""

import codecs
import csv
import io
import mmap
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from .errors import UsageError

PARTIAL = ".partial"  # ends the hidden name that a file has until it is whole

_MAX_NAME, _MAX_PATH = 255, 4000  # in bytes
_SHARING_TRIES, _SHARING_SECONDS = 200, 0.05

_Result = TypeVar("_Result")


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~` expanded. What no system could hold is refused here, so asking about it is safe."""
    try:
        path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises for an unknown user)
        names = [os.fsencode(name) for name in path.parts]
    except (TypeError, ValueError):
        raise UsageError(f"{given!r:.80} is not a path") from None
    if any(b"\0" in name for name in names):
        raise UsageError(f"{given!r:.80} is not a path")
    sizes = list(map(len, names if sys.platform == "linux" else path.parts))  # others count letters
    if max(sizes, default=0) > _MAX_NAME or sum(sizes) + len(sizes) > _MAX_PATH:
        raise UsageError(f"the path {given!s:.80}... is too long")
    return path


def signature(kind: str) -> str:
    """Goes into each chart, page, animation or network, so that only our own is ever replaced."""
    return f"Gridplay-made-{kind}"


def output_file(given: str | Path, kind: str, *suffixes: str, in_new_folder: bool = False) -> Path:
    """Where a command will write. What is bound to fail is refused before the work, not after."""
    path = user_path(given)
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"cannot write {path}: name a {' or '.join(suffixes)} file")
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if path.exists() and not _is_replaceable(path, kind):
        raise UsageError(
            f"{path} exists, and is no {kind} that gridplay made: choose another name, or remove it"
        )
    if in_new_folder:
        return path
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
    require_writable(path.parent)
    return path


def _is_replaceable(path: Path, kind: str) -> bool:
    if not path.is_file() or path.stat().st_size == 0:
        return path.is_file()
    with (
        writing(path),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data.find(signature(kind).encode()) >= 0


def require_writable(folder: Path) -> None:
    with writing(folder), _reserved(folder / f".{secrets.token_hex(8)}{PARTIAL}"):
        pass


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file or folder in any failure, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    target = path.resolve()  # a link stays a link
    with writing(path), _reserved(target.with_name(f".{secrets.token_hex(8)}{PARTIAL}")) as partial:
        _fill_and_rename(partial, data, target)


def write_if_absent(path: Path, data: bytes) -> bool:
    """Of several processes that want one name, only one is told that it has written there."""
    reserved = _reserved(path.with_name(f".{path.name}{PARTIAL}"))
    with writing(path), suppress(FileExistsError), reserved as partial:
        if not path.exists():
            _fill_and_rename(partial, data, path)
            return True
    return False


@contextmanager
def _reserved(partial: Path) -> Iterator[Path]:
    partial.touch(exist_ok=False)
    try:
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


def _fill_and_rename(partial: Path, data: bytes, path: Path) -> None:
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    when_unshared(lambda: partial.replace(path))


def when_unshared(action: Callable[[], _Result]) -> _Result:
    """Windows lets nobody replace a file that is open, nor open one that is being replaced."""
    for _ in range(_SHARING_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(_SHARING_SECONDS)
    return action()


def append_whole(path: Path, data: bytes) -> None:
    """Add all of `data` to a log or, if the disk fills, none of it."""
    with writing(path), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise


def write_csv(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    _write_for_excel(path, _csv_bytes(rows))


def append_csv(path: Path, row: Iterable[Any]) -> None:
    data = _csv_bytes([row])
    with writing(path), path.open("rb") as file:
        lacks_bom = not data.isascii() and file.read(3) != codecs.BOM_UTF8
    if lacks_bom:
        _write_for_excel(path, path.read_bytes() + data)
    else:
        append_whole(path, data)


def _write_for_excel(path: Path, data: bytes) -> None:
    """It reads UTF-8 only after a BOM. Plain ASCII gets none, since a BOM trips other readers."""
    write_atomically(path, data if data.isascii() else codecs.BOM_UTF8 + data)


def _csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
