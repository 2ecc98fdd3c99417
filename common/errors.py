"""The error for a user's mistake, and telling a fault in their code from a bug in ours."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from unicodedata import category

_MAX_MESSAGE = 1200


class UsageError(ValueError):
    """Bad input. The message is one line that names the cause; the command prints only that."""

    def __init__(self, message: str) -> None:
        # It may quote a path or a name of any length, and a terminal obeys control characters.
        if len(message) > _MAX_MESSAGE:
            message = f"{message[: _MAX_MESSAGE // 2]}...{message[3 - _MAX_MESSAGE // 2 :]}"
        super().__init__("".join(map(_visible, " ".join(message.splitlines()))))


class RulesError(UsageError):
    """A fault in a game's own rules, for which no player is to blame."""


def _visible(letter: str) -> str:
    return letter if letter.isprintable() or category(letter) == "Zs" else ascii(letter)[1:-1]


def unknown(what: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among the `known` ones."""
    known = list(known)
    close = get_close_matches(str(name)[:80], known, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    choices = f"choose from {', '.join(known)}" if known else "there are none"
    return UsageError(f"unknown {what} {name!r:.80}{hint}; {choices}")


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put the place, such as a file, in front of any mistake's cause."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def is_users_code(module: str, file: str) -> bool:
    """Whether a module is neither ours nor an installed library's."""
    is_installed = file.startswith((sysconfig.get_path("stdlib"), "<")) or "-packages" in file
    return not is_installed and module.partition(".")[0] != __name__.partition(".")[0]


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The calls in a traceback that are in users' own files, the innermost last."""
    return [
        traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users_code(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)
    ]


def as_usage_error(error: Exception) -> UsageError | None:
    """One line for an error that a user can mend, such as their policy's; else `None`."""
    if isinstance(error, UsageError):
        return error
    places = [f"{frame.filename}, line {frame.lineno}:" for frame in users_frames(error)]
    if not places and not isinstance(error, OSError | MemoryError):
        return None
    cause = " ".join([*places[-1:], *traceback.format_exception_only(error)])
    return UsageError(" ".join(cause.split()))
