"""Reading the files that users write, and writing ours safely."""

import codecs
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import UsageError

MAX_BYTES = 1_000_000


def read_text_file(path: str | Path, limit: int = MAX_BYTES) -> str:
    """The text of a small file, in UTF-8 or, as some Windows tools save it, UTF-16."""
    try:
        with Path(path).expanduser().open("rb") as file:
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
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid TOML: {error}") from None


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """One table's keys as option names: `Learning-Rate` is `learning_rate`."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in lowered:
            raise UsageError(f"{name} is given twice")
        lowered[name] = value
    return lowered


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
