"""Where compiled kernels are kept between processes."""

import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

PACKAGE = __name__.partition(".")[0] + "."
UNUSED_DAYS = 30  # after which a kernel's folder is removed

_FOLDER_NAME = re.compile(r"\w+-[0-9a-f]{20}")
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def use_cache(dispatcher: Any, args: tuple[Any, ...], modules: list[str]) -> bool:
    """Keep what `dispatcher` compiles from these modules; returns whether it is there already."""
    # A user's code may call into files that we cannot know of, so it is never cached.
    if not all(module.startswith(PACKAGE) for module in modules):
        return False
    folder = _folder_for(dispatcher.py_func, args, modules)
    if folder is None:
        return False
    with global_compiler_lock:
        users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _OptionalCache(dispatcher.py_func)  # as `enable_caching` does
        finally:
            numba.config.CACHE_DIR = users_own
    if any(folder.rglob("*.nbc")):
        return True
    _remove_unused(folder.parent)
    return False


class _OptionalCache(FunctionCache):
    """Numba's own raises on a damaged file or a full disk, which need only cost a compilation."""

    def load_overload(self, *args: Any) -> Any:
        try:
            return super().load_overload(*args)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(OSError):
            super().save_overload(*args)


def _folder_for(
    function: Callable[..., Any], args: tuple[Any, ...], modules: list[str]
) -> Path | None:
    """A folder for this one signature, so that racing processes can only write the same thing.

    Numba does not notice an edit to a callee in another file; a new folder name does.
    """
    key = [sys.version, numba.__version__, numba.config.BOUNDSCHECK, *map(numba.typeof, args)]
    key += [_processor()]  # machines may share a home folder
    key += [_sources()[module] for module in sorted(with_imports(modules))]
    name = f"{function.__name__}-{hashlib.sha256(str(key).encode()).hexdigest()[:20]}"
    try:
        home = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(home, "gridplay", name)
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)  # marks it as used, and fails if it is read-only
    except (OSError, RuntimeError):
        return None
    return folder


@cache
def _processor() -> tuple[str, ...]:
    """The system, the processor and the instructions that Numba compiles for."""
    return cpu_target.target_context.codegen().magic_tuple()


@cache
def _remove_unused(home: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 24 * 3600
    with suppress(OSError):  # another process may be at it too
        for folder in home.iterdir():
            if _FOLDER_NAME.fullmatch(folder.name) and folder.stat().st_mtime < oldest:
                shutil.rmtree(folder)


def with_imports(modules: list[str]) -> set[str]:
    """These modules of ours, and all that they import at their tops, at any remove."""
    found, waiting = set[str](), list(modules)
    while waiting:
        module = waiting.pop()
        if module in found or module not in _sources():
            continue
        found.add(module)
        for dots, path, names in _RELATIVE_IMPORT.findall(_sources()[module]):
            source = f"{module.rsplit('.', len(dots))[0]}.{path}".rstrip(".")
            waiting += [source, *(f"{source}.{name}" for name in re.findall(r"\w+", names))]
    return found


@cache
def _sources() -> dict[str, str]:
    """Read all at once, so that an edit made while a process runs is not taken for its code."""
    root = Path(__file__).parents[2]
    paths = [*root.glob("envs/**/*.py"), *root.glob("policies/**/*.py")]
    return {
        PACKAGE + ".".join(path.relative_to(root).with_suffix("").parts): path.read_text("utf-8")
        for path in paths
    }
