"""Reading the files that users write."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from .errors import UsageError
from .files import user_path
from .options import Typed, whole_number

MAX_BYTES = 1_000_000

# Valid TOML that Python cannot cope with: tomllib's time and memory grow with the square of a
# key's parts, and a number with thousands of digits cannot even be printed.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"[^"\n]{0,99}+"|'[^'\n]{0,99}+')[ \t]*+"""
_OUTSIZED = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{100}}|0[xob]\w{{1000}}", re.MULTILINE)


def read_text_file(path: str | Path, limit: int = MAX_BYTES, declared: str = "utf-8") -> str:
    """A small file's text: as its BOM says, else in UTF-8, as `declared`, or in Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import, and most programs read no file

    try:
        with user_path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UsageError(f"{path} is larger than the limit of {limit:,} bytes")
    encodings = ["utf-8", declared, "windows-1252"]
    text = data and UnicodeDammit(data, user_encodings=encodings).unicode_markup
    return re.sub(r"\r\n?", "\n", text or "")


def read_toml_file(path: str | Path) -> dict[str, Any]:
    return parse_toml(read_text_file(path), str(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    if found := _OUTSIZED.search(text):
        line = text.count("\n", 0, found.end()) + 1
        raise UsageError(f"{source} has a key or a number that is far too long, in line {line}")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid TOML: {error}{_culprit(text, error)}") from None


def _culprit(text: str, error: Exception) -> str:
    """The line at fault, and the name of any character there that only looks like TOML's own."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    found = line[int(place[2]) - 1 :][:1] if place else ""
    if found and not (found.isascii() and found.isprintable()):
        return f": {line!r:.80} has U+{ord(found):04X} {unicodedata.name(found, '')}".rstrip()
    if "\\" in line:
        return f": {line:.80}; put a path with backslashes between 'single quotes'"
    is_bare_word = found.isalpha() and "Invalid value" in str(error)
    return (
        f": {line!r:.80}" + "; text goes in quotes, and true and false in lower case" * is_bare_word
    )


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
