"""Sharing Python calls among threads, which overlap because kernels release the GIL.

The helpers belong to the process, so nothing that uses them has anything to close or to leave
out of a pickle. They sleep while idle, and a forked child starts its own. The caller works too,
and takes whatever no helper has woken up for, so a busy core costs little.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from queue import SimpleQueue
from typing import Any, Literal, TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def thread_count(asked: int | Literal["all"]) -> int:
    """More threads than cores would only wait for each other."""
    return available_cores() if asked == "all" else min(asked, available_cores())


def map_on_threads(work: Callable[[int], Result], jobs: int, threads: int) -> list[Result]:
    """`[work(job) for job in range(jobs)]`. Nothing is still running when it raises."""
    if threads == 1 or jobs <= 1:
        return [work(job) for job in range(jobs)]
    return _Task(work, jobs).run(helpers=min(threads, jobs) - 1)


def stop_if_abandoned() -> None:
    """For long jobs to call now and then, since only the main thread hears Ctrl-C."""
    task = getattr(_helper, "task", None)
    if task is not None and task.errors:
        raise CancelledError


class _Task:
    def __init__(self, work: Callable[[int], Any], jobs: int) -> None:
        self.work, self.waiting = work, iter(range(jobs))
        self.results: list[Any] = [None] * jobs
        self.errors: list[BaseException] = []

    def run(self, helpers: int) -> list[Any]:
        at_work = [threading.Lock() for _ in range(helpers)]
        try:
            _pool.invite(self, at_work)
            self.take_jobs()
            _wait_for(at_work)
        except BaseException as error:  # Ctrl-C
            self.errors.append(error)
            _wait_for(at_work)
        if self.errors:
            raise self.errors[0]
        return self.results

    def take_jobs(self) -> None:
        try:
            for job in self.waiting:
                if self.errors:
                    return
                self.results[job] = self.work(job)
        except BaseException as error:
            self.errors.append(error)


def _wait_for(locks: list[threading.Lock]) -> None:
    for lock in locks:
        with lock:
            pass


class _Pool:
    def __init__(self) -> None:
        self._invitations: SimpleQueue[tuple[_Task, threading.Lock]] = SimpleQueue()
        self._size = 0

    def invite(self, task: _Task, at_work: list[threading.Lock]) -> None:
        """Ask for a helper for each lock, which it holds while it works."""
        while self._size < len(at_work):
            threading.Thread(target=self._serve, name="gridplay", daemon=True).start()
            self._size += 1
        for lock in at_work:
            self._invitations.put((task, lock))

    def _serve(self) -> None:
        while True:
            _helper.task, at_work = self._invitations.get()
            with at_work:
                _helper.task.take_jobs()
                _helper.task = None  # or it would keep the task's arrays alive


_helper, _pool = threading.local(), _Pool()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(_pool))
