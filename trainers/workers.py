"""Jobs in worker processes that can be killed, so that code which hangs or crashes costs one job.

The standard pools cannot stop a single job, and break as a whole when one worker dies.
"""

import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from gymnasium.vector.utils import CloudpickleWrapper

from ..envs.errors import UsageError

_POLL_SECONDS = 0.1
_NOBODY = -1


class Watch:
    """Shared with the supervisor: whose code a worker is running, and since when."""

    def __init__(self, context: Any) -> None:
        self._values = context.RawArray("d", [_NOBODY, 0.0])

    def start(self, owner: int) -> None:
        self._values[1] = time.monotonic()
        self._values[0] = owner

    def stop(self) -> None:
        self._values[0] = _NOBODY

    @property
    def owner(self) -> int:
        return int(self._values[0])

    def is_past(self, timeout: float) -> bool:
        return self.owner != _NOBODY and time.monotonic() - self._values[1] > timeout


@dataclass(frozen=True)
class Lost:
    """In place of a result: the worker was lost while it ran `owner`'s code."""

    owner: int
    reason: str


# Called once in each worker; gives the function that does one job.
Setup = Callable[[Watch], Callable[[Any], Any]]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_jobs(
    setup: Setup, jobs: Sequence[Any], workers: int, timeout: float
) -> Generator[tuple[int, Any], None, None]:
    """Yield each job's index and result as it finishes. With no workers, nothing is watched."""
    # Forking hands over compiled code and a user's own functions as they are.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    if workers == 0:
        yield from enumerate(map(setup(Watch(context)), jobs))
        return
    waiting, busy = list(enumerate(jobs))[::-1], list[_Worker]()
    try:
        while waiting or busy:
            if waiting and len(busy) < workers:
                busy.append(_Worker(context, setup))
                busy[-1].give(*waiting.pop())
                continue
            wait([worker.pipe for worker in busy], _POLL_SECONDS)
            for worker in list(busy):
                if (done := worker.collect(timeout)) is None:
                    continue
                if waiting and not isinstance(done[1], Lost):
                    worker.give(*waiting.pop())
                else:
                    busy.remove(worker)
                    worker.kill()
                yield done
    finally:
        for worker in busy:
            worker.kill()


class _Worker:
    def __init__(self, context: Any, setup: Setup) -> None:
        self.watch = Watch(context)
        self.pipe, far_end = context.Pipe()
        portable: Any = CloudpickleWrapper  # lets a user's lambda reach a spawned process
        arguments = (portable(setup), self.watch, far_end, self.pipe)
        self.process = context.Process(target=_serve, args=arguments)
        self.process.start()
        far_end.close()

    def give(self, index: int, job: Any) -> None:
        self.index = index
        self.pipe.send(job)

    def collect(self, timeout: float) -> tuple[int, Any] | None:
        if self.watch.is_past(timeout) and (owner := self.watch.owner) != _NOBODY:
            return self.index, Lost(owner, f"gave no move in {timeout:g} s")
        if not self.pipe.poll():
            return None
        try:
            result = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(1)
            reason = f"ended its process (status {self.process.exitcode})"
            if self.watch.owner == _NOBODY:
                raise RuntimeError(f"a worker {reason}") from None
            return self.index, Lost(self.watch.owner, reason)
        if isinstance(result, Exception):
            raise result
        return self.index, result

    def kill(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)  # with any engine that it started
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(setup: Any, watch: Watch, pipe: Connection, supervisors_end: Connection) -> None:
    supervisors_end.close()  # or we would never see the supervisor go
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()
    if "torch" in sys.modules:  # its thread pool does not survive a fork
        sys.modules["torch"].set_num_threads(1)
    try:
        work = setup.fn(watch)
        while True:
            result = work(pipe.recv())
            sys.stdout.flush()
            pipe.send(result)
    except (EOFError, ConnectionError):
        pass
    except UsageError as error:
        pipe.send(error)
    except Exception:
        pipe.send(RuntimeError(f"in a worker:\n{traceback.format_exc()}"))
