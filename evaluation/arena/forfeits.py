"""A policy's fault, as a line for the standings and a traceback for its log."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...common.errors import RulesError, UsageError, users_frames
from ...common.imports import BrokenCode

LOG_BYTES = 16_000  # of a traceback, and of what an entry prints in one game
_MAX_REASON = 300


class Forfeit(Exception):
    """`has_crashed` means that its process died, which may be no fault of the policy's."""

    def __init__(self, reason: str, trace: str = "", has_crashed: bool = False) -> None:
        super().__init__(reason, trace, has_crashed)
        self.reason, self.trace, self.has_crashed = reason, trace, has_crashed

    @classmethod
    def of(cls, error: BaseException) -> "Forfeit":
        is_ours = isinstance(error, UsageError)
        reason = str(error) if is_ours else f"raised {type(error).__name__}: {error}"
        reason = str(UsageError(" ".join(reason.split())[:_MAX_REASON]))
        cause = error.__cause__ or error if isinstance(error, BrokenCode) else error
        frames, told = users_frames(cause), traceback.TracebackException.from_exception(cause)
        if frames or isinstance(cause, SyntaxError):
            told.stack = traceback.StackSummary.from_list(frames)
        if frames:
            reason += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
        trace = "".join(told.format()) if frames or not isinstance(cause, UsageError) else ""
        return cls(reason, trace[-LOG_BYTES:])


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (KeyboardInterrupt, RulesError):
        raise
    except BaseException as error:
        raise Forfeit.of(error) from error
