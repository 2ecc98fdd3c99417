"""Telling a fault in a user's own code from a bug in ours."""

import sysconfig
import traceback

from .errors import UsageError


def is_users_code(module: str, file: str) -> bool:
    """Whether a module is neither ours nor an installed library's."""
    is_installed = file.startswith((sysconfig.get_path("stdlib"), "<")) or "-packages" in file
    return not is_installed and module.partition(".")[0] != __name__.partition(".")[0]


def as_usage_error(error: Exception) -> UsageError | None:
    """One line for an error that a user can mend, such as their policy's; else `None`."""
    if isinstance(error, UsageError):
        return error
    places = [
        f"{frame.f_code.co_filename}, line {line}:"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users_code(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)
    ]
    if not places and not isinstance(error, OSError | MemoryError):
        return None
    cause = " ".join([*places[-1:], *traceback.format_exception_only(error)])
    return UsageError(" ".join(cause.split()))
