"""A worker process that can be killed, so that code which hangs or crashes costs one job.

The standard pools cannot stop a single job, and break as a whole when one worker dies.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from types import ModuleType
from typing import Any, NamedTuple

from ..errors import as_usage_error
from .parcels import Parcel

POLL_SECONDS = 0.1
NOBODY = -1
_MAX_AWAITED = 60 if sys.platform == "win32" else 4096  # pipes that one call can wait on
_GLANCE_SECONDS, _SAVING_SECONDS = 0.001, 60.0
_hiding = threading.Lock()


class Watch:
    """A worker's link to its supervisor: whose code it is running, and the job's progress."""

    report: Callable[[Any], None]

    def __init__(self, values: Any) -> None:
        self._values = values
        self.stop()

    def start(self, owner: int) -> None:
        self._values[1] = time.monotonic()
        self._values[0] = owner

    def stop(self) -> None:
        self._values[0] = NOBODY

    @property
    def owner(self) -> int:
        return int(self._values[0])

    def is_past(self, timeout: float) -> bool:
        return self.owner != NOBODY and time.monotonic() - self._values[1] > timeout


# Called once in each worker; gives the function that does one job.
Setup = Callable[[Watch], Callable[[Any], Any]]


class Done(NamedTuple):
    result: Any


class Progress(NamedTuple):
    """What a job that is still running has reported."""

    content: Any


class Lost(NamedTuple):
    """In place of a result: the worker was lost while it ran `owner`'s code."""

    owner: int
    reason: str
    hung: bool = False


Message = Done | Progress | Lost | Exception


class LocalWorker:
    """Forking hands over compiled code and a user's own functions as they are."""

    def __init__(self, setup: Setup, timeout: float, fork: bool = True) -> None:
        fork = fork and _can_fork()
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self._watch, self._timeout = Watch(context.RawArray("d", 2)), timeout
        self._pipe, far_end = context.Pipe()
        arguments = (setup if fork else Parcel.of(setup), self._watch, far_end)
        self._process = context.Process(target=_serve, args=arguments)
        with nullcontext() if fork else _script_hidden():
            self._process.start()
        far_end.close()

    @staticmethod
    def wait_for(workers: Sequence["LocalWorker"]) -> None:
        """Until one of them has something to say, or a moment has passed."""
        pipes = [worker._pipe for worker in workers]
        seconds = POLL_SECONDS if len(pipes) <= _MAX_AWAITED else _GLANCE_SECONDS
        for first in range(0, len(pipes), _MAX_AWAITED):
            if wait(pipes[first : first + _MAX_AWAITED], seconds):
                return

    def give(self, job: Any) -> None:
        with suppress(OSError):  # `collect` will find it dead
            self._pipe.send(job)

    def collect(self) -> Message | None:
        if self._watch.is_past(self._timeout) and (owner := self._watch.owner) != NOBODY:
            return Lost(owner, f"gave no move in {self._timeout:g} s", hung=True)
        try:
            return self._pipe.recv() if self._pipe.poll() else None
        except (EOFError, OSError):  # on Windows, `poll` itself raises
            self._process.join(1)
            return Lost(self._watch.owner, f"ended its process (status {self._process.exitcode})")

    def ask_to_stop(self) -> None:
        """One that is training saves its run first; any other ends at once."""
        self._process.terminate()

    def wait_until_stopped(self) -> None:
        self._process.join(_SAVING_SECONDS)

    def kill(self) -> None:
        _kill_group(self._process.pid)
        self._process.kill()
        self._process.join()
        self._pipe.close()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Its thread pool does not survive a fork, and a network's last bits depend on the count."""
    with ExitStack() as stack:
        if (torch := sys.modules.get("torch")) is not None:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def _can_fork() -> bool:
    """Beside a GPU, any backward pass or `cuda.is_available()` leaves torch unfit to be forked."""
    if (torch := sys.modules.get("torch")) is not None and torch.cuda.device_count():
        return False
    return sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"


@contextmanager
def _script_hidden() -> Iterator[None]:
    """A process that is spawned meanwhile does not import the user's script."""
    with _hiding:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script


def _serve(setup: Setup, watch: Watch, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        os.setsid()
    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    watch.report = lambda content: pipe.send(Progress(content))
    try:
        with one_torch_thread():
            work = setup(watch)
        while True:
            with one_torch_thread():
                result = work(pipe.recv())
            sys.stdout.flush()
            pipe.send(Done(result))
    except Exception as error:
        with suppress(OSError):  # the supervisor may be gone
            bug = RuntimeError(f"in a worker:\n{traceback.format_exc()}")
            pipe.send(as_usage_error(error) or bug)


def _die_with_supervisor() -> None:
    supervisor: Any = multiprocessing.parent_process()
    supervisor.join()
    _kill_group(os.getpid())
    os._exit(1)


def _kill_group(worker: int) -> None:
    """A worker, with any engine that it started."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
