"""Sharing a kernel's rows among threads, at a cost of about a microsecond.

A batched step is over before Python could hand the GIL to another thread. So helpers live inside
compiled code, where a kernel gives them the address of the function to run. Each thread works
through its own share of the rows, a chunk at a time, and then through what is left of the others'.

A helper waits on its `GO` lock and answers on its `DONE` lock. The caller takes `GO` back if the
helper never woke, so a busy core costs little.
"""

import ctypes
import os
import sys
import threading
from typing import Any

import numpy as np
from numba import config, types

from .closures import FAILED, add_atomically, bind, call_bound
from .compiled import inline, jitable, kernel

MIN_ROWS = 64  # for each thread; fewer would not repay waking it
_CHUNKS = 32  # in one thread's share
# Tries at a lock before sleeping on it. A helper tries for about 0.5 ms: from step to step.
_HELPER_TRIES, _CALLER_TRIES = 8000, 1000
_MISSES, _RETRY_EVERY = 3, 32

# A crew has a row for each thread, the caller's first, far enough apart to share no cache line.
_ROW = 16
GO, DONE, CHUNKS_LEFT, TOTAL, FAILURES = range(5)
BUSY, CODE, DATA, ROWS, THREADS = range(8, 13)  # of row 0: a lock on the crew, then its job
Crew = np.ndarray | None  # None for one thread, which compiles none of the sharing

# CPython's own locks, which need no GIL and are the same on every system.
_acquire = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.intp, types.intc))
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
_allocate = ctypes.PYFUNCTYPE(ctypes.c_ssize_t)(("PyThread_allocate_lock", ctypes.pythonapi))


@inline
def over_rows(crew: Crew, rows: int, function: Any, args: tuple[Any, ...]) -> int:
    """The sum of `function(*args, first, end)` over ranges that cover `rows` rows."""
    if crew is None:
        return function(*args, 0, rows)
    threads = min(len(crew), rows // MIN_ROWS)
    if threads < 2 or not _acquire(crew[0, BUSY], 0):
        return function(*args, 0, rows)
    crew[0, CODE], crew[0, DATA] = bind(function, args)
    return _lead(crew, rows, threads)


@jitable
def _lead(crew: np.ndarray, rows: int, threads: int) -> int:
    crew[0, ROWS], crew[0, THREADS] = rows, threads
    for seat in range(threads):
        crew[seat, CHUNKS_LEFT], crew[seat, TOTAL], crew[seat, FAILURES] = _CHUNKS, 0, 0
    for seat in range(1, threads):
        _release(crew[seat, GO])
    _work(crew, 0)
    total = failures = 0
    for seat in range(threads):
        if seat and not _acquire(crew[seat, GO], 0):
            _wait_for(crew[seat, DONE], _CALLER_TRIES)
        total, failures = total + crew[seat, TOTAL], failures + crew[seat, FAILURES]
    _release(crew[0, BUSY])
    if failures:
        raise RuntimeError("the game's compiled code raised an error; num_threads=1 shows which")
    return total


@jitable
def _work(crew: np.ndarray, seat: int) -> None:
    code, data, rows, threads = crew[0, CODE], crew[0, DATA], crew[0, ROWS], crew[0, THREADS]
    chunks, total, failures = threads * _CHUNKS, 0, 0
    for turn in range(threads):
        owner = (seat + turn) % threads
        for _ in range(_CHUNKS):
            left = add_atomically(crew[owner], CHUNKS_LEFT, -1)
            if left <= 0:
                break
            chunk = (owner + 1) * _CHUNKS - left
            result = call_bound(code, data, rows * chunk // chunks, rows * (chunk + 1) // chunks)
            total, failures = total + result, failures + (result == FAILED)
    crew[seat, TOTAL], crew[seat, FAILURES] = total, failures


@inline
def _wait_for(lock: int, tries: int) -> bool:
    """Returns whether it had to sleep."""
    for _ in range(tries):
        if _acquire(lock, 0):
            return False
    _acquire(lock, 1)
    return True


@kernel
def _serve(crew: np.ndarray, seat: int) -> None:
    misses = 0
    while seat:
        # Trying in vain again and again suggests that it is keeping the caller off a shared core.
        is_eager = misses < _MISSES or misses % _RETRY_EVERY == 0
        slept = _wait_for(crew[seat, GO], _HELPER_TRIES if is_eager else 0)
        misses = misses + 1 if slept else 0
        _work(crew, seat)
        _release(crew[seat, DONE])


@kernel
def _close_locks(crew: np.ndarray, seat: int) -> None:
    _acquire(crew[seat, GO], 0)
    _acquire(crew[seat, DONE], 0)


_crews: dict[int, np.ndarray] = {}
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_crews.clear)


def crew_of(count: int) -> Crew:
    """The process's crew of `count` threads, the caller's among them. It is never dismissed."""
    if count == 1 or config.DISABLE_JIT:
        return None
    if count not in _crews:
        crew = np.zeros((count, _ROW), np.int64)
        crew[0, BUSY] = _allocate()
        _serve(crew, 0)  # compiles it here, and not while a helper is wanted or the process forks
        for seat in range(1, count):
            crew[seat, GO], crew[seat, DONE] = _allocate(), _allocate()
            _close_locks(crew, seat)
            threading.Thread(target=_serve, args=(crew, seat), name="gridplay", daemon=True).start()
        _crews[count] = crew
    return _crews[count]
