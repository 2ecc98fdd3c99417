"""Users' code by name: `py:module.name`, or `py:module.name:key=value` with keyword arguments."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .errors import UsageError, users_frames
from .options import parse_list, plain_values

UNNAMED = "unnamed:"  # what a config holds in place of code that has no import path


class BrokenCode(UsageError):
    """A user's code was found, but it cannot be imported."""


@contextmanager
def importing(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise BrokenCode(f"cannot import {name}: {type(error).__name__}: {error}") from error


def import_users(name: str) -> Any:
    """A module of the user's, or something in one."""
    # The command's own folder heads sys.path, but users mean the one they are standing in.
    if "" not in sys.path and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        with importing(f"py:{name}"):
            return resolve_name(name)
    except BrokenCode as broken:
        cause = broken.__cause__
        if isinstance(cause, ImportError | AttributeError | ValueError) and not users_frames(cause):
            raise UsageError(str(broken)) from cause  # the name is at fault, and not the code
        raise


def has_scheme(spec: object, *schemes: str) -> bool:
    scheme, colon, _ = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    return bool(colon) and scheme.strip().lower() in schemes


def runs_code(spec: object) -> bool:
    """Whether a spec names a user's code or program, itself or in one of its options."""
    parts = spec.split("=") if isinstance(spec, str) else []
    return any(has_scheme(part, "py", "engine", "agent") for part in parts)


def imported(spec: Any) -> Any:
    """What a `py:` spec names. Anything but text stands for itself."""
    if not isinstance(spec, str):
        return spec
    if not has_scheme(spec, "py"):
        raise UsageError(f"expected py:module.name, not {spec!r:.80}")
    path = spec.partition(":")[2].strip()
    name, _, keywords = path.partition(":") if "=" in path else (path, "", "")
    found = import_users(name)
    return partial(found, **plain_values(parse_list(keywords))) if keywords else found


def import_path(code: Any) -> str:
    """The spec that gives back this very function, class or `partial`, if there is one."""
    if isinstance(code, str):
        return str(code)
    is_partial = isinstance(code, partial) and not code.args
    target, keywords = (code.func, code.keywords) if is_partial else (code, {})
    named = target if hasattr(target, "__qualname__") else type(target)
    name = f"{named.__module__}.{named.__qualname__}"
    spec = f"py:{name}:{','.join(f'{k}={v}' for k, v in keywords.items())}".removesuffix(":")
    with suppress(ValueError):  # a lambda cannot be imported, nor an array compared
        found = imported(spec)
        if (found.func, found.keywords) == (target, keywords) if keywords else found is target:
            return spec
    return UNNAMED + name


def is_out_of_reach(spec: object) -> bool:
    """Whether a saved spec names what only the program that saved it had."""
    in_main = re.match(r"py:__main__\.(\w+)", str(spec))
    return has_scheme(spec, "unnamed") or bool(
        in_main and not hasattr(sys.modules["__main__"], in_main[1])
    )


def require_trust(spec: object, trust: bool, argument: str) -> None:
    """Refuse a spec from a file that cannot be found again, or would run code without `trust`.

    `argument` is how a caller would give the thing itself.
    """
    if is_out_of_reach(spec):
        name = str(spec).partition(":")[2]
        raise UsageError(f"the run used {name}, which cannot be imported: pass it as {argument}")
    if runs_code(spec) and not trust:
        raise UsageError(f"the file names {spec!r:.80}, which runs code; pass --trust to allow it")
