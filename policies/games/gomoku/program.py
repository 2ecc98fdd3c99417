"""A running engine, spoken to in lines. Threads work its pipes, so that no wait is endless."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from ....common.errors import UsageError
from .protocol import LINE_END, read_lines

Said = queue.SimpleQueue[str | None]  # None ends it

END_SECONDS = 0.5  # from END until it is killed

_MAX_UNREAD = 1000
_CHATTER, _REFUSALS, _SUGGEST = ("MESSAGE", "DEBUG"), ("ERROR", "UNKNOWN"), "SUGGEST"


class Program:
    """Ends with `stop()`, or at the latest when it is forgotten or Python exits."""

    def __init__(self, path: Path) -> None:
        command = [sys.executable, "-u", str(path)] if path.suffix == ".py" else [str(path)]
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=path.parent,  # where engines keep their weights
                start_new_session=True,  # so that a wrapper script's children can be ended too
            )
        except OSError as error:
            raise UsageError(f"it cannot be run: {error.strerror}") from None
        self._heard: queue.Queue[str | None] = queue.Queue(_MAX_UNREAD)
        self._said = Said()
        stopped = threading.Event()
        output = (self._process.stdout, self._heard, stopped)
        threading.Thread(target=_listen, args=output, daemon=True).start()
        threading.Thread(target=_speak, args=(self._process.stdin, self._said), daemon=True).start()
        self.stop = weakref.finalize(self, _stop, self._process, self._said, stopped)

    def tell(self, lines: list[str]) -> None:
        self._said.put("".join(line + LINE_END for line in lines))

    def ask(self, lines: list[str], is_answer: Callable[[str], bool], seconds: float) -> str:
        """Send lines, and wait for the answer among whatever else the engine prints."""
        self.tell(lines)
        deadline, stray = time.monotonic() + seconds, ""
        with suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                line = self._heard.get(timeout=left)
                if line is None:
                    raise UsageError(f"it ended without an answer{self._status()}{stray}")
                if is_answer(line):
                    return line
                if line.upper().startswith(_REFUSALS):
                    raise UsageError(f"it answered {line!r:.200}")
                if line.upper().startswith(_SUGGEST):  # as in Gomocup, it gets its wish
                    self.tell([f"PLAY {line[len(_SUGGEST) :].strip()}"])
                elif line and not line.upper().startswith(_CHATTER):
                    stray = f"; it last said {line!r:.80}"
        raise UsageError(f"it gave no answer within {seconds:g} s{stray}")

    def _status(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            return f" (exit status {self._process.wait(END_SECONDS)})"
        return ""


def _listen(pipe: IO[bytes], heard: queue.Queue[str | None], stopped: threading.Event) -> None:
    with pipe:
        for line in chain(read_lines(pipe), [None]):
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


def _stop(process: subprocess.Popen[bytes], said: Said, stopped: threading.Event) -> None:
    said.put("END" + LINE_END)
    said.put(None)
    with suppress(subprocess.TimeoutExpired):
        process.wait(END_SECONDS)
    stopped.set()
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
