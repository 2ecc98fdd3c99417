"""Which of some sweeps' settings is best, over their seeds and over the tasks that they played."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from ...common.aggregates import Estimate, Strata, stratified_improvement, stratified_iqm
from ...common.charts import chart
from ...common.errors import UsageError
from ...common.options import describe_options
from ...envs.rendering.colours import BLUE, SKY
from .tables import Sweep, Trial

MAX_COMPARED = 12  # of the best settings, each with each

_Scores = dict[str, dict[str, list[float]]]  # of the runs, by their setting and their task


@dataclass(frozen=True)
class Setting:
    name: str
    runs: int
    iqm: float
    ci95: tuple[float, float] | None


@dataclass(frozen=True)
class Improvement:
    """The `probability` that a run of the `first` setting beats a run of the `second`."""

    first: str
    second: str
    probability: float
    ci95: tuple[float, float] | None


@dataclass(frozen=True)
class Comparison:
    tasks: list[str]  # of several, each is scaled so that its runs score from 0 to 1
    settings: list[Setting]  # best first
    improvements: list[Improvement]
    unscored: list[str]  # the runs that failed, or have yet to finish


def compare(sweeps: Sequence[Sweep]) -> Comparison:
    trials = [list(sweep.trials()) for sweep in sweeps]
    scores = _scores([[each for each in own if each.score is not None] for own in trials])
    if not (tasks := list(dict.fromkeys(task for own in scores.values() for task in own))):
        raise UsageError("no run has been scored yet: finish the sweep with --resume")
    strata = _strata(scores, tasks)
    means: dict[str, Estimate] = {name: stratified_iqm(own) for name, own in strata.items()}
    names = sorted(means, key=lambda name: -means[name].value)
    return Comparison(
        tasks,
        [Setting(name, sum(map(len, strata[name])), *means[name]) for name in names],
        [
            Improvement(first, second, *stratified_improvement(strata[first], strata[second]))
            for first, second in combinations(names[:MAX_COMPARED], 2)
        ],
        [str(each.run.path) for own in trials for each in own if each.score is None],
    )


def _scores(sweeps: list[list[Trial]]) -> _Scores:
    scores: _Scores = defaultdict(dict)
    configs = {each.run.path: each.run.config for own in sweeps for each in own}
    has_learners = len({config["algo"] for config in configs.values()}) > 1
    for trials in sweeps:
        games = [configs[each.run.path]["game"] for each in trials]
        tasks = [
            f"{game} {describe_options(each.played_under or {})}".strip()
            for game, each in zip(games, trials, strict=True)
        ]
        of_the_task, own = _task_options(trials, tasks), defaultdict[tuple[str, str], list](list)
        for each, task in zip(trials, tasks, strict=True):
            point = {name: value for name, value in each.point.items() if name not in of_the_task}
            if has_learners or not point:
                point = {"algo": configs[each.run.path]["algo"]} | point
            own[describe_options(dict(sorted(point.items()))), task].append(each.score)
        for (setting, task), values in own.items():
            if scores[setting].setdefault(task, values) is not values:
                raise UsageError(
                    f"two sweeps ran {setting} on {task}: put what differs into one sweep's --grid"
                )
    return scores


def _task_options(trials: list[Trial], tasks: list[str]) -> set[str]:
    """The env options in the grid that tell the tasks apart, and are therefore no settings."""
    names = {name for each in trials for name in each.point if name.startswith("env.")}
    pairs = list(zip(trials, tasks, strict=True))
    kinds = {name: {(each.point[name], task) for each, task in pairs} for name in names}
    return {name for name, own in kinds.items() if 1 < len(own) == len(set(tasks))}


def _strata(scores: _Scores, tasks: list[str]) -> dict[str, Strata]:
    strata: dict[str, list[np.ndarray]] = {setting: [] for setting in scores}
    for task in tasks:
        for setting in (setting for setting, own in scores.items() if task not in own):
            raise UsageError(f"{setting} has no score on {task}; every setting needs every task")
        everyone = np.concatenate([own[task] for own in scores.values()])
        low, span = (everyone.min(), np.ptp(everyone) or 1) if tasks[1:] else (0, 1)
        for setting, own in scores.items():
            strata[setting].append((np.array(own[task]) - low) / span)
    return dict(strata)


def draw_comparison(comparison: Comparison, out: Path) -> None:
    settings, (task, *others) = comparison.settings[:MAX_COMPARED][::-1], comparison.tasks
    title = f"{1 + len(others)} tasks, each scaled from 0 to 1" if others else task
    with chart(out, title, height=1.3 + 0.35 * len(settings)) as axes:
        for place, setting in enumerate(settings):
            low, high = setting.ci95 or (setting.iqm, setting.iqm)
            axes.barh(place, high - low, 0.6, low, color=SKY)
            axes.vlines(setting.iqm, place - 0.3, place + 0.3, color=BLUE, linewidth=2)
        axes.use_sticky_edges = False
        axes.set_yticks(range(len(settings)), [setting.name for setting in settings])
        axes.set_xlabel("interquartile mean score, with its 95% interval")
        axes.grid(axis="x", alpha=0.3)
        axes.set_axisbelow(True)
