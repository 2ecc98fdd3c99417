"""The error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """Bad input. The message is one line that names the cause; the command prints only that."""


def unknown(what: str, name: object, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among the `known` ones."""
    known = list(known)
    close = get_close_matches(str(name)[:80], known, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    choices = f"choose from {', '.join(known)}" if known else "there are none"
    return UsageError(f"unknown {what} {name!r:.80}{hint}; {choices}")
