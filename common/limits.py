"""The machine's cores and memory. Too large a job is refused before the system would kill it."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from .errors import UsageError

# Of a container, under either version of Linux's control groups.
_GROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@cache
def machine_bytes() -> float:
    """Infinite where the system does not say, as on Windows, which refuses by itself."""
    limits = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _GROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """No one thing may take more than half, since estimates are rough and much else is held."""
    if 2 * needed > machine_bytes():
        raise UsageError(
            f"{what} would take about {needed / 2**30:,.1f} GiB, and the limit is half of this "
            f"machine's {machine_bytes() / 2**30:,.1f} GiB: {remedy}"
        )
