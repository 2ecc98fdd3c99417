"""A policy's fault, as a line for the standings and a traceback for its log."""

import re
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...common.errors import RulesError, UsageError, users_frames
from ...common.imports import BrokenCode
from ...common.paths import without_folders

LOG_BYTES = 16_000  # of a traceback, and of what an entry prints in one game
_MAX_REASON = 300


class Forfeit(Exception):
    """`has_crashed` means that its process died, which may be no fault of the policy's."""

    def __init__(self, reason: str, trace: str = "", has_crashed: bool = False) -> None:
        reason, trace = without_folders(reason), without_folders(trace)
        super().__init__(reason, trace, has_crashed)
        self.reason, self.trace, self.has_crashed = reason, trace, has_crashed

    @classmethod
    def of(cls, error: BaseException) -> "Forfeit":
        is_ours = isinstance(error, UsageError)
        reason = str(error) if is_ours else f"raised {type(error).__name__}: {error}"
        reason = str(UsageError(without_folders(" ".join(reason.split()))[:_MAX_REASON]))
        cause = error.__cause__ or error if isinstance(error, BrokenCode) else error
        frames, told = users_frames(cause), traceback.TracebackException.from_exception(cause)
        if frames or isinstance(cause, SyntaxError):
            told.stack = traceback.StackSummary.from_list(frames)
        if frames:
            reason += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
        trace = "".join(told.format()) if frames or not isinstance(cause, UsageError) else ""
        if len(trace) > LOG_BYTES:  # half a line would not show that it is code, or a path
            trace = trace[-LOG_BYTES:].partition("\n")[2]
        return cls(reason, trace)


def without_source(trace: str) -> str:
    """For all but its author. Python indents the lines of code deeper than their places."""
    return re.sub(r"(?m)^(?:[ |]*\|)? {4}.*\n?", "", trace)


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (KeyboardInterrupt, RulesError):
        raise
    except BaseException as error:
        raise Forfeit.of(error) from error
