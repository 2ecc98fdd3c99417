"""What people pass on says nothing of the folders on the machine that made it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_SEPARATOR = r"[/\\]++"
_ROOT = r"(?<![\w./\\~)\]-])(?:[A-Za-z]:[/\\]|/|\\\\)"
_FOLDERS = re.compile(rf"""{_ROOT}(?:[^\s/\\'"<>|]++{_SEPARATOR})++""")
_QUOTED_FOLDERS = re.compile(rf"""(?<=['"]){_ROOT}(?:[^\n/\\'"]++{_SEPARATOR})++""")
_START = re.compile(_ROOT)
_MAX_TRIES = 100  # of starts in one text, each of which is looked up on the disk


def without_folders(text: str) -> str:
    """Each absolute path in a text, cut down to its last name."""
    text = _QUOTED_FOLDERS.sub("", text)
    starts = [found.start() for found in _START.finditer(text)] if " " in text else []
    for start in reversed(starts[:_MAX_TRIES]):
        text = text[:start] + text[start + _existing_folder(text[start:]) :]
    return _FOLDERS.sub("", text)


def shareable(value: Any) -> Any:
    """`without_folders`, all through data that is bound for JSON."""
    if isinstance(value, dict):
        return {shareable(key): shareable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(shareable, value))
    return without_folders(str(value)) if isinstance(value, str | Path) else value


def short_names(names: Iterable[str]) -> list[str]:
    """Without folders, but for as many of the last as it takes to tell the names apart."""
    names = list(names)
    short = list(map(without_folders, names))
    clashing = [name for name, own in zip(names, short, strict=True) if short.count(own) > 1]
    with suppress(ValueError):  # there are none, or they share no folder
        paths = [name[found.start() :] for name in clashing if (found := _START.search(name))]
        shared = os.path.commonpath([Path(path).parent for path in paths]).rstrip(os.sep) + os.sep
        return [
            without_folders(name.replace(shared, "", 1)) if name in clashing else own
            for name, own in zip(names, short, strict=True)
        ]
    return short


def _existing_folder(text: str) -> int:
    """How much of the text's start names a folder. Only the disk knows if a space is part of it."""
    length = 0
    for found in re.finditer(_SEPARATOR, text):
        if not os.path.isdir(text[: found.end()]):  # noqa: PTH112 (never raises)
            break
        length = found.end() if found.start() > len("C:") else 0
    return length
