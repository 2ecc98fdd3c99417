"""Reading the files that users write, and writing ours safely."""

import codecs
import csv
import io
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from .errors import UsageError
from .options import Typed, whole_number

MAX_BYTES = 1_000_000
_MAX_NAME, _MAX_PATH = 255, 4000  # in bytes

# Valid TOML that Python cannot cope with: tomllib's time and memory grow with the square of a
# key's parts, and a number with thousands of digits cannot even be printed.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"[^"\n]{0,99}+"|'[^'\n]{0,99}+')[ \t]*+"""
_OUTSIZED = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{100}}|0[xob]\w{{1000}}", re.MULTILINE)


def user_path(given: str | Path) -> Path:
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


def read_text_file(path: str | Path, limit: int = MAX_BYTES) -> str:
    """The text of a small file, in UTF-8 or, as some Windows tools save it, UTF-16."""
    try:
        with user_path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UsageError(f"{path} is larger than the limit of {limit:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text (byte {error.start})") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml_file(path: str | Path) -> dict[str, Any]:
    return parse_toml(read_text_file(path), str(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    if found := _OUTSIZED.search(text):
        line = text.count("\n", 0, found.end()) + 1
        raise UsageError(f"{source} has a key or a number that is far too long, in line {line}")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid TOML: {error}") from None


def check_format(version: Any, newest: int) -> None:
    """Refuse a file's `format` unless this release reads it."""
    if (number := whole_number("format", Typed(version), 1)) > newest:
        raise UsageError(f"format {number} needs a newer gridplay")


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """One table's keys as option names: `Learning-Rate` is `learning_rate`."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in lowered:
            raise UsageError(f"{name} is given twice")
        lowered[name] = value
    return lowered


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file or folder in any failure, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with writing(path):
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def append_whole(file: BinaryIO, data: bytes) -> None:
    """Add all of `data` to an unbuffered file or, if the disk fills, none of it."""
    size = file.tell()
    with writing(Path(file.name)):
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.seek(file.truncate(size))
            raise


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
