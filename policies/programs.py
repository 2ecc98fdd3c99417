"""An outside program, spoken to in lines. Threads work its pipes, so that no wait is endless."""

import os
import queue
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, ClassVar

import mslex
import numpy as np

from ..common.errors import UsageError
from ..envs.core.state import State
from .policy import STATE, Policy, Turn
from .search.base import Search

Said = queue.SimpleQueue[str | None]  # None ends it

DEFAULT_SECONDS = 0.1  # for a move
START_SECONDS = 90.0  # enough to load a network, or to compile
GRACE_SECONDS = 2.0  # a move may take twice its time, and this much more
END_SECONDS = 0.5  # from the farewell until it is killed

_MAX_UNREAD = 1000


class Program:
    """Ends with `stop()`, or at the latest when it is forgotten or Python exits.

    A subclass says how its protocol ends a line and a session.
    """

    line_end: ClassVar[str]
    farewell: ClassVar[str]
    longest_line: ClassVar[int]

    def __init__(self, command: list[str]) -> None:
        python = [sys.executable, "-u"] * command[0].endswith(".py")
        try:
            self._process = subprocess.Popen(
                python + command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Engines keep their weights beside them; but arguments may name the user's files.
                cwd=None if command[1:] else Path(command[0]).parent,
                start_new_session=True,  # so that a wrapper script's children can be ended too
            )
        except OSError as error:
            raise UsageError(f"it cannot be run: {error.strerror}") from None
        self._heard: queue.Queue[str | None] = queue.Queue(_MAX_UNREAD)
        self._said, self.stray = Said(), ""  # the last line that made no sense
        stopped = threading.Event()
        output = (self._process.stdout, self.longest_line, self._heard, stopped)
        threading.Thread(target=_listen, args=output, daemon=True).start()
        threading.Thread(target=_speak, args=(self._process.stdin, self._said), daemon=True).start()
        farewell = self.farewell + self.line_end
        self.stop = weakref.finalize(self, _stop, self._process, self._said, farewell, stopped)

    def tell(self, lines: list[str]) -> None:
        self._said.put("".join(line + self.line_end for line in lines))

    def lines(self, seconds: float) -> Iterator[str]:
        """What it prints. The caller stops at the answer; to run out of time is a fault."""
        deadline, self.stray = time.monotonic() + seconds, ""
        fault = f"it gave no answer within {seconds:g} s"
        with suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                if (line := self._heard.get(timeout=left)) is None:
                    fault = f"it ended without an answer{self._status()}"
                    break
                yield line
        raise UsageError(fault + f"; it last said {self.stray!r:.80}" * bool(self.stray))

    def _status(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            return f" (exit status {self._process.wait(END_SECONDS)})"
        return ""


class ProgramPolicy(Policy):
    """`engine:COMMAND`. One process serves every game. A subclass writes `move`."""

    reads = STATE

    def __init__(self, text: str, seconds: float | None = None) -> None:
        self.text, self.command = text, _command(text)
        self.seconds = Search.declared()["seconds"].check(seconds) or DEFAULT_SECONDS
        self._forget()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.text, self.seconds), {"command": self.command}

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        """No protocol has a count of nodes, so only a time is passed on."""
        return self if seconds is None else type(self)(self.text, seconds)

    def act(self, turn: Turn) -> np.ndarray:
        with self._watched():
            return np.array([self.move(state) for state in turn.inputs])

    def move(self, state: State) -> int:
        raise NotImplementedError

    def close(self) -> None:
        if self._program is not None:
            self._program.stop()
        self._forget()

    @property
    def patience(self) -> float:
        return 2 * self.seconds + GRACE_SECONDS

    def _forget(self) -> None:
        """All that is known of a running program."""
        self._program: Any = None

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """After any fault the program is out of step, so the next game gets a new one."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, UsageError):
                name = " ".join(Path(word).name for word in self.command)
                raise UsageError(f"engine {name}: {error}") from None
            raise


def _command(text: str) -> list[str]:
    """A program's path or name, which may hold spaces; or else that, and then its arguments."""
    words = [text.strip().strip("\"'")]
    with suppress(ValueError):
        if _find(words[0]) is None:
            words = (mslex if sys.platform == "win32" else shlex).split(text) or words
    if (found := _find(words[0])) is None:
        raise UsageError(f"there is no engine at {text.strip()!r:.200}")
    return [str(Path(found).absolute()), *words[1:]]


def _find(name: str) -> str | None:
    path = os.path.expanduser(name)  # noqa: PTH111 (this one never raises)
    folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    return path if os.path.isfile(path) else shutil.which(name, path=folders)  # noqa: PTH113


def read_lines(stream: IO[bytes], longest: int) -> Iterator[str]:
    """Each line as soon as it ends: Python's own reader would wait to see what follows a CR.

    The rest of a line that is too long is dropped, so that it cannot pass for another line.
    """
    unended = b""
    while data := os.read(stream.fileno(), longest):
        *lines, unended = (line[:longest] for line in re.split(rb"[\r\n]", unended + data))
        yield from map(_as_text, lines)
    yield _as_text(unended)


def _as_text(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").strip()


def _listen(
    pipe: IO[bytes], longest: int, heard: queue.Queue[str | None], stopped: threading.Event
) -> None:
    with pipe:
        for line in chain(read_lines(pipe, longest), [None]):
            while not stopped.is_set():
                with suppress(queue.Full):
                    heard.put(line, timeout=END_SECONDS)
                    break
            if stopped.is_set():
                return


def _speak(pipe: IO[bytes], said: Said) -> None:
    with suppress(OSError), pipe:  # an engine that has gone is noticed by its silence
        for text in iter(said.get, None):
            pipe.write(text.encode())
            pipe.flush()


def _stop(
    process: subprocess.Popen[bytes], said: Said, farewell: str, stopped: threading.Event
) -> None:
    said.put(farewell)
    said.put(None)
    with suppress(subprocess.TimeoutExpired):
        process.wait(END_SECONDS)
    stopped.set()
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
