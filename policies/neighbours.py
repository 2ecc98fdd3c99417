"""The modules beside an agent's file. Two students may each have their own `helper.py`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ..common.errors import is_users_code


class Neighbours:
    """They are in `sys.modules` only while that agent's code runs."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._modules = folder, dict[str, ModuleType]()
        names = {path.name.partition(".")[0] for path in folder.glob("*")}
        self._names = {name for name in names if name.isidentifier() and self._is_own(name)}
        self._known_count = -1  # of `sys.modules`, when none of the names was in it

    @contextmanager
    def importable(self) -> Iterator[None]:
        others = {} if len(sys.modules) == self._known_count else self._take_out()
        count = len(sys.modules) + len(self._modules)
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._take_out(self._modules if len(sys.modules) == count else None)
            self._known_count = -1 if others else len(sys.modules)
            sys.modules.update(others)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self._folder)]) if name in self._names else None

    def _take_out(self, among: dict[str, ModuleType] | None = None) -> dict[str, ModuleType]:
        names = list(sys.modules if among is None else among)
        return {
            name: sys.modules.pop(name) for name in names if name.partition(".")[0] in self._names
        }

    def _is_own(self, name: str) -> bool:
        """A student's `random.py` hides no library. What we have imported from here is shared."""
        own = PathFinder.find_spec(name, [str(self._folder)])
        if own is None or name in sys.stdlib_module_names or name == __name__.partition(".")[0]:
            return False
        is_imported = name in sys.modules
        usual = (
            getattr(sys.modules[name], "__spec__", None)
            if is_imported
            else PathFinder.find_spec(name)
        )
        if usual is None or usual.origin is None:
            return True
        return is_users_code(name, usual.origin) and not (
            is_imported and usual.origin == own.origin
        )
