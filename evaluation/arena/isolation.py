"""An object in a process of its own, whose crash, hang or printing touches nothing else.

It guards against accidents, and is no sandbox: the process has all the rights of ours.
"""

import faulthandler
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from ...common.errors import UsageError
from ...common.workers.processes import Done, LocalWorker, Lost, Watch
from .forfeits import LOG_BYTES, Forfeit

_BACKSTOP_SECONDS = 30.0  # more, for a process whose own timer has failed to end it
_MAX_TIMER = 1e6
_DUMP = re.compile(r"Timeout \(\d+:\d\d:|Fatal Python error: ")  # how faulthandler begins
_CALLS = "(most recent call first):\n"
_C_STACK = "Current thread's C stack trace"  # which follows, from Python 3.14
_CALLERS = [str(Path(__file__).parents[2] / name) for name in ("common", "policies", "evaluation")]


class Isolated:
    def __init__(self, host: object) -> None:
        self._descriptor, self._path = tempfile.mkstemp(prefix="gridplay-", suffix=".log")
        self._worker = LocalWorker(partial(_serve, host, self._path), math.inf)
        self._printed, self.is_alive = b"", True

    def call(self, lateness: str, seconds: float, method: str, *arguments: Any) -> Any:
        """The host's answer, or the error that it raised. A `Forfeit` if there is neither."""
        started = time.monotonic()
        self._worker.give((seconds, method, arguments))
        while (message := self._worker.collect()) is None:
            if time.monotonic() - started > seconds + _BACKSTOP_SECONDS:
                break
            LocalWorker.wait_for([self._worker])
            if os.fstat(self._descriptor).st_size > 100 * LOG_BYTES:
                self._take_printed()  # or a loop that prints would fill the disk
        if isinstance(message, Done):
            if isinstance(message.result, Exception):
                raise message.result
            return message.result
        self.close()
        dump = self._take_dump()
        # Its own timer is the judge: our clock also counts the time that it took to start.
        if message is None or dump.startswith("Timeout"):
            raise Forfeit(f"{lateness} in {seconds:g} s", dump)
        if isinstance(message, Lost):
            raise Forfeit(message.reason, dump, has_crashed=True)
        raise Forfeit("broke its process", str(message))

    def output(self) -> str:
        """What it has printed since it was last asked. Of too much, the start and the end."""
        if self.is_alive:
            self._take_printed()
        printed, self._printed = self._printed, b""
        return printed.decode(errors="replace")

    def close(self) -> None:
        if self.is_alive:
            self.is_alive = False
            self._worker.kill()
            self._take_printed()
            os.close(self._descriptor)
            Path(self._path).unlink(missing_ok=True)

    def _take_printed(self) -> None:
        with os.fdopen(self._descriptor, "r+b", buffering=0, closefd=False) as file:
            file.seek(0)
            printed, half = self._printed + file.readall(), LOG_BYTES // 2
            file.truncate(0)
        is_long = len(printed) > LOG_BYTES
        self._printed = printed[:half] + b"\n[...]\n" + printed[-half:] if is_long else printed

    def _take_dump(self) -> str:
        """Where the process stood at its end, innermost call first, without our own calls."""
        printed = self.output()
        start = max((found.start() for found in _DUMP.finditer(printed)), default=len(printed))
        self._printed = printed[:start].encode()
        cause, _, threads = printed[start:].partition("\n")
        threads = threads.partition(_C_STACK)[0]
        calls = threads.rpartition(_CALLS)[2].splitlines(keepends=True)  # the main one's
        own = takewhile(lambda line: not any(folder in line for folder in _CALLERS), calls)
        return cause and f"{cause} {_CALLS}{''.join(own)}"


def _serve(host: object, path: str, watch: Watch) -> Callable[[Any], Any]:
    log = os.open(path, os.O_WRONLY | os.O_APPEND)
    with suppress(OSError):  # Windows keeps an open file
        Path(path).unlink()
    for standard in (1, 2):
        os.dup2(log, standard)
    sys.stdout = sys.stderr = os.fdopen(os.dup(log), "w", 1, "utf-8", "backslashreplace")
    faulthandler.enable(log)

    def answer(job: tuple[float, str, tuple[Any, ...]]) -> Any:
        seconds, method, arguments = job
        # This timer needs no GIL, so it also ends a hang inside C code.
        faulthandler.dump_traceback_later(min(seconds, _MAX_TIMER), file=log, exit=True)
        try:
            return getattr(host, method)(*arguments)
        except (Forfeit, UsageError) as error:
            return error
        except KeyboardInterrupt as error:  # the host's own, since this process ignores Ctrl-C
            return Forfeit.of(error)
        finally:
            faulthandler.cancel_dump_traceback_later()

    return answer
