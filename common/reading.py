"""Reading the files that users write."""

import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

import webencodings

from .errors import UsageError
from .files import user_path
from .options import Typed, whole_number

MAX_BYTES = 1_000_000
# The web decodes GBK as its superset, and knows Windows' code pages by other names.
_WEB_LABELS = {
    "gbk": "gb18030",
    "gb2312": "gb18030",
    "cp936": "gb18030",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "cp950": "big5",
}

# Valid TOML that Python cannot cope with: tomllib's time and memory grow with the square of a
# key's parts, and a number with thousands of digits cannot even be printed.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"[^"\n]{0,99}+"|'[^'\n]{0,99}+')[ \t]*+"""
_OUTSIZED = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{100}}|0[xob]\w{{1000}}", re.MULTILINE)


def read_bytes(path: str | Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with user_path(path).open("rb") as file:
            is_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if is_large else file.read(limit + 1)  # a pipe has no size
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if is_large or len(data) > limit:
        raise UsageError(f"{path} is larger than the limit of {limit:,} bytes")
    return data


def read_text_file(path: str | Path, limit: int = MAX_BYTES) -> str:
    return decoded(read_bytes(path, limit))


def decoded(data: bytes) -> str:
    """Text that declares no encoding: as its BOM says, else in UTF-8, or else in Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import, and most programs read no file

    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return _with_newlines(text or "")


def decoded_as(data: bytes, label: str) -> str:
    """As a browser reads the label, which a BOM goes over. A stray byte becomes a surrogate."""
    if (encoding := webencodings.lookup(_WEB_LABELS.get(label.lower(), label))) is None:
        raise UsageError(f"it declares the encoding {label!r:.40}, which is unknown")
    try:
        return _with_newlines(webencodings.decode(data, encoding, "surrogateescape")[0])
    except UnicodeDecodeError:
        raise UsageError(f"it declares the encoding {label}, but is not written in it") from None


def _with_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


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


def check_format(version: Any, newest: int) -> int:
    """Refuse a file's `format` unless this release reads it."""
    if (number := whole_number("format", Typed(version), 1)) > newest:
        raise UsageError(f"format {number} needs a newer gridplay")
    return number


def lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """One table's keys as option names: `Learning-Rate` is `learning_rate`."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name in lowered:
            raise UsageError(f"{name} is given twice")
        lowered[name] = value
    return lowered
