"""The thread pool. It belongs to the process, so nothing has to close it or keep it from a pickle.

A batched step is over before Python could hand the GIL to another thread. So workers wait inside
compiled code, each on its `GO` lock, and a kernel gives them the address of the function to run.
Each thread takes chunks of its own part of the rows, then of the others', and answers on `DONE`.
The caller takes `GO` back if a worker never woke, so a busy core costs little.

Searches are Python calls whose kernels release the GIL. For those the workers are called out.
"""

import _thread
import ctypes
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, Literal, TypeVar

import numpy as np
from numba import config, types

from ...common.limits import available_cores
from .closures import FAILED, add_atomically, bind, call_bound
from .compiled import inline, jitable, kernel

Result = TypeVar("Result")

MAX_THREADS = 256
MIN_ROWS = 64  # for each thread; fewer would not repay waking it
_CHUNKS = 32  # in one thread's part
# Tries at a lock before sleeping on it. A worker tries for about 0.5 ms: from step to step.
_WORKER_TRIES, _CALLER_TRIES = 8000, 1000
_MISSES, _RETRY_EVERY = 3, 32

# A pool has a row for each thread, the caller's first, far enough apart to share no cache line.
_ROW = 16
GO, DONE, CHUNKS_LEFT, TOTAL, FAILURES = range(5)
BUSY, CODE, DATA, ROWS, THREADS = range(8, 13)  # of row 0: a lock on the pool, then its job
_PYTHON = 0  # as the job's CODE
ThreadPool = np.ndarray | None  # None for one thread, which compiles none of the splitting

# CPython's own locks, which need no GIL and are the same on every system.
_acquire = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.intp, types.intc))
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
_allocate = ctypes.PYFUNCTYPE(ctypes.c_ssize_t)(("PyThread_allocate_lock", ctypes.pythonapi))


class Lock(_thread.RLock):  # type: ignore[misc]
    """For memory that kernels change, since they release the GIL. A copy is a new lock."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


def thread_count(asked: int | Literal["all"]) -> int:
    """More threads than cores would only wait for each other."""
    return min(MAX_THREADS if asked == "all" else asked, available_cores())


@inline
def over_rows(pool: ThreadPool, rows: int, function: Any, args: tuple[Any, ...]) -> int:
    """The sum of `function(*args, first, end)` over ranges that cover `rows` rows."""
    if pool is None:
        return function(*args, 0, rows)
    threads = min(len(pool), rows // MIN_ROWS)
    if threads < 2 or not _acquire(pool[0, BUSY], 0):
        return function(*args, 0, rows)
    pool[0, CODE], pool[0, DATA] = bind(function, args)
    return _lead(pool, rows, threads)


@jitable
def _lead(pool: np.ndarray, rows: int, threads: int) -> int:
    pool[0, ROWS], pool[0, THREADS] = rows, threads
    for seat in range(threads):
        pool[seat, CHUNKS_LEFT], pool[seat, TOTAL], pool[seat, FAILURES] = _CHUNKS, 0, 0
    for seat in range(1, threads):
        _release(pool[seat, GO])
    _work(pool, 0)
    total = failures = 0
    for seat in range(threads):
        if seat and not _acquire(pool[seat, GO], 0):
            _wait_for(pool[seat, DONE], _CALLER_TRIES)
        total, failures = total + pool[seat, TOTAL], failures + pool[seat, FAILURES]
    _release(pool[0, BUSY])
    if failures:
        raise RuntimeError("the game's compiled code raised an error; num_threads=1 shows which")
    return total


@jitable
def _work(pool: np.ndarray, seat: int) -> None:
    code, data, rows, threads = pool[0, CODE], pool[0, DATA], pool[0, ROWS], pool[0, THREADS]
    chunks, total, failures = threads * _CHUNKS, 0, 0
    for turn in range(threads):
        owner = (seat + turn) % threads
        for _ in range(_CHUNKS):
            left = add_atomically(pool[owner], CHUNKS_LEFT, -1)
            if left <= 0:
                break
            chunk = (owner + 1) * _CHUNKS - left
            result = call_bound(code, data, rows * chunk // chunks, rows * (chunk + 1) // chunks)
            total, failures = total + result, failures + (result == FAILED)
    pool[seat, TOTAL], pool[seat, FAILURES] = total, failures


@inline
def _wait_for(lock: int, tries: int) -> bool:
    """Returns whether it had to sleep."""
    for _ in range(tries):
        if _acquire(lock, 0):
            return False
    _acquire(lock, 1)
    return True


@kernel
def _serve(pool: np.ndarray, seat: int) -> None:
    misses = 0
    while seat:  # until called out to Python
        # Trying in vain again and again suggests that it is keeping the caller off a shared core.
        is_eager = misses < _MISSES or misses % _RETRY_EVERY == 0
        slept = _wait_for(pool[seat, GO], _WORKER_TRIES if is_eager else 0)
        misses = misses + 1 if slept else 0
        if pool[0, CODE] == _PYTHON:
            if add_atomically(pool[0], THREADS, -1) == 1:  # the last to wake
                _release(pool[0, BUSY])
            return
        _work(pool, seat)
        _release(pool[seat, DONE])


@kernel
def _call_out(pool: np.ndarray) -> None:
    """The workers free the pool as they wake, so Ctrl-C cannot leave it locked."""
    if _acquire(pool[0, BUSY], 0):
        pool[0, CODE], pool[0, THREADS] = _PYTHON, len(pool) - 1
        for seat in range(1, len(pool)):
            _release(pool[seat, GO])


class _Workers:
    """They wait on `bell` until a kernel wants them, since `_serve` takes 0.4 s to compile."""

    def __init__(self) -> None:
        self.rows, self.size, self.in_kernels = np.zeros((MAX_THREADS, _ROW), np.int64), 1, False
        self.rows[0, BUSY] = _allocate()
        self.task: _Task | None = None  # what they are called out for
        self.bell, self._growing = threading.Semaphore(0), threading.Lock()

    def grow(self, size: int) -> None:
        with self._growing:
            for seat in range(self.size, size):
                for name in (GO, DONE):
                    self.rows[seat, name] = lock = _allocate()
                    ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 0)
                threading.Thread(None, self._run, "gridplay", [seat], daemon=True).start()
                self.size += 1

    def _run(self, seat: int) -> None:
        while True:
            if self.in_kernels:
                _serve(self.rows, seat)
            else:
                self.bell.acquire()
            _own.task = self.task
            if _own.task is not None:
                _own.task.take_jobs()
                _own.task = None  # or it would keep the task's arrays alive


_workers, _own = _Workers(), threading.local()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _Workers.__init__(_workers))


def thread_pool(threads: int) -> ThreadPool:
    """The pool's first `threads` threads, the caller's among them. Workers start as needed."""
    if threads < 2 or config.DISABLE_JIT:
        return None
    if not _workers.in_kernels:
        _serve(_workers.rows, 0)  # compiles it here, and not while the process forks
        _workers.in_kernels = True
        _workers.bell.release(MAX_THREADS)
    if threads > _workers.size:
        _workers.grow(threads)
    return _workers.rows[:threads]


def map_on_threads(work: Callable[[int], Result], jobs: int, threads: int) -> list[Result]:
    """`[work(job) for job in range(jobs)]`. Nothing is still running when it raises."""
    if (threads := min(threads, jobs)) < 2:
        return [work(job) for job in range(jobs)]
    _workers.grow(threads)
    _workers.task = task = _Task(work, jobs)
    try:
        if _workers.in_kernels:
            _call_out(_workers.rows[:threads])
        else:
            _workers.bell.release(threads - 1)
        task.take_jobs()
        task.wait()
    except BaseException as error:  # Ctrl-C
        task.errors.append(error)
        task.wait()
    _workers.task = None
    if task.errors:
        raise task.errors[0]
    return task.results


def stop_if_abandoned() -> None:
    """For long jobs to call now and then, since only the main thread hears Ctrl-C."""
    if (task := getattr(_own, "task", None)) and task.errors:
        raise CancelledError


class _Task:
    def __init__(self, work: Callable[[int], Any], jobs: int) -> None:
        self.work, self.waiting = work, iter(range(jobs))
        self.results: list[Any] = [None] * jobs
        self.errors: list[BaseException] = []
        self.at_work: list[threading.Lock] = []  # each is held by a thread that takes jobs

    def take_jobs(self) -> None:
        with (lock := threading.Lock()):
            self.at_work.append(lock)
            try:
                for job in self.waiting:
                    if self.errors:
                        return
                    self.results[job] = self.work(job)
            except BaseException as error:
                self.errors.append(error)

    def wait(self) -> None:
        for lock in self.at_work:
            with lock:
                pass
