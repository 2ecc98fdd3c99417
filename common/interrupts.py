"""Ctrl-C and the other signals to stop: none is lost, and none loses work."""

import _thread
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_RETRY_SECONDS = 0.01
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_log = logging.getLogger(__name__)


@contextmanager
def repeating_lost_interrupts() -> Iterator[None]:
    """Python drops an exception that is raised in a finaliser or in a callback from C.

    Numba runs thousands of those as it compiles.
    """
    if threading.current_thread() is not threading.main_thread():  # no other is interrupted
        yield
        return
    usual = sys.unraisablehook

    def on_dropped(dropped: Any) -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt):
            threading.Timer(_RETRY_SECONDS, _thread.interrupt_main).start()
        else:
            usual(dropped)

    sys.unraisablehook = on_dropped
    try:
        yield
    finally:
        sys.unraisablehook = usual


@contextmanager
def terminating_as_interrupt() -> Iterator[None]:
    """A scheduler's SIGTERM, or a terminal that closes, ends a command as tidily as Ctrl-C does."""
    with _handling(_ENDINGS, signal.default_int_handler):
        yield


@contextmanager
def deferring_interrupts(notice: str, save: Callable[[], None]) -> Iterator[None]:
    """A signal to stop waits until the block is over and `save` has run. A second one does not."""
    waiting = list[int]()

    def hold(number: int, frame: Any) -> None:
        if waiting:
            raise KeyboardInterrupt
        waiting.append(number)
        threading.Thread(target=_log.warning, args=[notice]).start()  # logging is not reentrant

    with _handling((signal.SIGINT, *_ENDINGS), hold):
        yield
        if waiting:
            save()
    if waiting:
        signal.raise_signal(waiting[0])


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so. Only the main thread hears any."""
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
