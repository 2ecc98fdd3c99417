"""Workers on a Ray cluster. Each actor supervises one local worker, so the same rules hold."""

import logging
import math
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import cloudpickle
import ray

from ..errors import UsageError, is_users_code
from .parcels import Parcel
from .processes import NOBODY, POLL_SECONDS, LocalWorker, Lost, Message, Setup, Watch

_CONNECT_SECONDS = 5
_RESOURCE_UNITS = 10_000  # Ray counts in parts of this size


@contextmanager
def connected(
    address: str,
) -> Iterator[tuple[int, int]]:
    """Gives the cluster's cores and GPUs. An open connection is used as is."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(address.strip())
            stack.callback(ray.shutdown)
        resources = ray.cluster_resources()
        yield max(1, int(resources.get("CPU", 0))), int(resources.get("GPU", 0))


def starter(setup: Setup, timeout: float, sharing_a_gpu: int) -> Callable[[], "RayWorker"]:
    """A way to start workers. Ray shows each the GPU that it has a part of, and no other."""
    part = sharing_a_gpu and math.floor(_RESOURCE_UNITS / sharing_a_gpu) / _RESOURCE_UNITS
    actor = ray.remote(num_cpus=1, num_gpus=part, scheduling_strategy="SPREAD")(_Supervisor)
    start = partial(actor.remote, ray.put(_packed(setup)), timeout, version("gridplay"))
    return partial(RayWorker, start)


def _connect(address: str) -> None:
    if address != "auto":
        _require_listener(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ImportError, RuntimeError, ValueError) as error:
        raise UsageError(f"cannot use the Ray cluster at {address}: {error}") from None


def _require_listener(address: str) -> None:
    """Ray itself would keep trying for minutes, or start a cluster of its own."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise UsageError(f"ray must be HOST:PORT or auto, not {address!r:.80}") from None
    except OSError as error:
        raise UsageError(f"no Ray cluster answers at {address}: {error}") from None


def _packed(setup: Setup) -> Parcel:
    """The user's own modules go by value, since no worker can import them."""
    known = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            spec: Any = getattr(module, "__dict__", {}).get("__spec__")
            is_file = getattr(spec, "has_location", False) and module.__name__ == name
            if is_file and name not in known and is_users_code(name, spec.origin):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return Parcel.of(setup)


def _unpacked(parcel: Parcel, wanted: str, watch: Watch) -> Callable[[Any], Any]:
    if (own := version("gridplay")) != wanted:
        raise UsageError(f"a worker has gridplay {own}, but this is {wanted}")
    return parcel(watch)


class _Supervisor:
    def __init__(self, parcel: Parcel, timeout: float, wanted: str) -> None:
        # Ray's threads and sockets must not be forked.
        self._worker = LocalWorker(partial(_unpacked, parcel, wanted), timeout, fork=False)

    def begin(self, job: Any) -> Message:
        self._worker.give(job)
        return self.listen()

    def listen(self) -> Message:
        while (message := self._worker.collect()) is None:
            LocalWorker.wait_for([self._worker])
        return message


class RayWorker:
    """A `LocalWorker` on another machine."""

    def __init__(self, start: Callable[[], Any]) -> None:
        self._actor = start()
        self._answer: Any = None

    @staticmethod
    def wait_for(workers: Sequence["RayWorker"]) -> None:
        ray.wait([worker._awaited() for worker in workers], timeout=POLL_SECONDS)

    def give(self, job: Any) -> None:
        self._answer = self._actor.begin.remote(job)

    def collect(self) -> Message | None:
        if not ray.wait([self._awaited()], timeout=0)[0]:
            return None
        answer, self._answer = self._answer, None
        try:
            return ray.get(answer)
        except ray.exceptions.RayError as error:
            lines = str(error).strip().splitlines()
            return Lost(NOBODY, f"was lost by Ray ({lines[-1]:.300})")

    def kill(self) -> None:
        ray.kill(self._actor)

    def _awaited(self) -> Any:
        if self._answer is None:
            self._answer = self._actor.listen.remote()
        return self._answer
