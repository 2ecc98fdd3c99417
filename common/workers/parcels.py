"""What a worker that is not forked is sent: its setup, and the names that a user has registered.

It never imports the user's script, which would otherwise have to guard against being run again.
"""

import pickle
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NamedTuple

import cloudpickle

from ..errors import UsageError

_REGISTRIES = ("gymnasium:registry", "pettingzoo:aec_registry", "gridplay.envs.registry:GAMES")


class Parcel(NamedTuple):
    setup: bytes
    entries: dict[tuple[str, str], bytes]  # by registry and name

    @classmethod
    def of(cls, setup: Any) -> "Parcel":
        """An entry that cannot be sent, or opened, is left out: most are never asked for."""
        entries = {}
        for registry in _REGISTRIES:
            for name, entry in list(resolve_name(registry).items()):
                with suppress(Exception):
                    entries[registry, name] = cloudpickle.dumps(entry)
        try:
            return cls(cloudpickle.dumps(setup), entries)
        except (RuntimeError, TypeError, ValueError, pickle.PicklingError) as error:
            raise UsageError(f"a policy or an env cannot be sent to a worker: {error}") from None

    def __call__(self, *arguments: Any) -> Any:
        """In the worker, it stands for the setup."""
        for (registry, name), entry in self.entries.items():
            with suppress(Exception):
                if name not in (known := resolve_name(registry)):
                    known[name] = pickle.loads(entry)
        try:
            setup = pickle.loads(self.setup)
        except ImportError as error:
            raise UsageError(f"a worker lacks a package: {error}") from None
        return setup(*arguments)
