"""A run's budget, and what may change when it goes on: that, its device, and how it is watched."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...common.errors import UsageError
from ...common.imports import is_out_of_reach
from ...policies.runs.metadata import Progress
from ...policies.runs.run import Run
from ..learners.settings import FREE_ON_RESUME, Settings
from .config import BUDGETS, Config, flattened, read_config, resolve_config

_log = logging.getLogger(__name__)


def resumed_config(run: Run, given: Mapping[str, Any], trust: bool) -> Config:
    config = resolve_config(given, file=run.config_file, trust=trust)
    before, now = flattened(read_config(run).as_table()), flattened(config.as_table())
    for name in [name for name in before | now if name not in (*FREE_ON_RESUME, *BUDGETS)]:
        is_module = name == "network" and config.network is not None and before[name] == "custom"
        if before.get(name) != now.get(name) and not (
            is_module or is_out_of_reach(before.get(name))
        ):
            raise UsageError(
                f"a resumed run keeps its own settings, so {name} cannot be changed; "
                "init starts a new run from its weights"
            )
    return config


def fraction_done(settings: Settings, progress: Progress) -> float:
    budgets = {name: budget for name in BUDGETS if (budget := getattr(settings, name))}
    return min(1.0, max(getattr(progress, name) / budget for name, budget in budgets.items()))


def is_due(every: int | None, settings: Settings, before: Progress, now: Progress) -> bool:
    """At the first update to reach each multiple of `every` steps, and at the last."""
    if every is None:
        return False
    return now.steps // every > before.steps // every or fraction_done(settings, now) >= 1


def extended(before: Settings, now: Settings, progress: Progress) -> Settings:
    """Under a new budget the rates keep to the old one's line, so that nothing jumps."""
    if all(getattr(before, name) == getattr(now, name) for name in BUDGETS) or not progress.steps:
        return now
    for name in BUDGETS:
        if 0 < (getattr(now, name) or 0) <= (made := getattr(progress, name)):
            raise UsageError(f"the run has made {made:,} {name}: {name} is the total, so give more")
    by_episodes = before.episodes and round(progress.steps / fraction_done(before, progress))
    decay_steps = before.decay_steps or by_episodes or before.steps
    _log.warning(
        "going on from %s steps; the learning rate stays at its last value from step %s on",
        f"{progress.steps:,}",
        f"{decay_steps:,}",
    )
    return replace(now, decay_steps=decay_steps)
