"""Running a sweep: every unfinished run of its plan, and then the table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from ...common.errors import UsageError
from ...common.files import write_csv
from ...common.folders import claimed, fresh_folder, is_free, keep, locked
from ...common.intervals import mean_interval
from ...common.options import describe_options
from ...common.paths import shareable
from ...common.workers.pool import Pool
from ...common.workers.processes import Lost, one_torch_thread
from ...envs.task import Task
from ...policies.runs.run import Run
from ...rollouts.environments import loaded, warm_up
from ..agents.networks import device_of
from ..runs.config import Config, read_config
from .curves import Style, plot_runs
from .jobs import Report, Trials, read_files, write_files
from .plans import (
    PLAN,
    SWEEP,
    Point,
    SweepPlan,
    lay_out,
    read_plan,
    run_folder,
    write_json,
    write_plan,
)
from .scores import Score, played_under, save_score, scoring_tasks, stored_score
from .tables import Sweep

CURVES = "curves.png"
_CHARTED, _RESULTS_VERSION = 12, 2

OnProgress = Callable[[float, int, int], None]  # the fraction done, runs finished, and runs in all


@dataclass(frozen=True)
class Row:
    """One point of the grid. `scores` has each of the `runs`' mean evaluation."""

    settings: Point
    mean: float
    ci95: tuple[float, float] | None  # over the seeds, if there are several
    scores: list[float]
    runs: list[str]
    env: dict[str, Any]  # the options that they were scored under


@dataclass(frozen=True)
class SweepResult:
    sweep: str
    game: str
    episodes: int
    rows: list[Row]  # best first, among those that played the same game
    failed: dict[str, str]  # why, for each run that has no score


def start_sweep(out: Path | None, plan: SweepPlan, configs: Mapping[Path, Config]) -> Path:
    """Write the plan into `out`, or into a new folder under `runs/`."""
    tasks = scoring_tasks(plan, configs)
    runs = [run for run, _ in _loaded((None, configs[run], tasks[run]) for run in configs)]
    named = {
        path: replace(config, digests=run.digests)
        for (path, config), run in zip(configs.items(), runs, strict=True)
    }
    folder = out or fresh_folder(runs[0].task.name, "sweep")
    grows = (folder / PLAN).exists() and not is_free(folder, SWEEP)
    with (locked if grows else claimed)(folder, SWEEP):
        write_plan(folder, plan, named)
    return folder


def finish_sweep(folder: Path, pool: Pool, trust: bool, on_progress: OnProgress) -> SweepResult:
    plan = read_plan(folder, trust)
    with locked(folder, SWEEP):
        lay_out(folder, plan)
        runs = (run_folder(*trial) for trial in plan.trials)
        configs = {run: read_config(Run(folder / run), trust) for run in runs}
        tasks = scoring_tasks(plan, configs)
        trials = {folder / run: (config, tasks[run]) for run, config in configs.items()}
        scores = {path: stored_score(path, plan, task) for path, (_, task) in trials.items()}
        failed = _run_unscored(plan, trials, scores, pool, on_progress)
        if not (rows := _rows(folder, plan, tasks, scores)):
            raise UsageError(f"every run failed: {next(iter(failed.values()))}")
        keep(folder)
        game = next(iter(tasks.values())).label
        result = SweepResult(str(folder), game, plan.eval_episodes, rows, failed)
        _save_reports(folder, result)
    return result


@one_torch_thread()
def _loaded(runs: Iterable[tuple[Run | None, Config, Task]]) -> list[tuple[Config, Task]]:
    """Each run's config and the task that scores it, with all that a worker would have to find.

    This finds a mistake now and not after hours of training, and compiles once for all workers.
    """
    known: dict[str, Task] = {}

    def ready(task: Task, trust: bool) -> Task:
        if (key := repr(task)) not in known:
            known[key] = loaded(task, trust)
            warm_up(known[key], [])
        return known[key]

    return [
        (
            replace(config, task=ready(config.task, config.trust)).loaded(run),
            ready(task, config.trust),
        )
        for run, config, task in runs
    ]


def _run_unscored(
    plan: SweepPlan,
    trials: Mapping[Path, tuple[Config, Task]],
    scores: dict[Path, Score | None],
    pool: Pool,
    on_progress: OnProgress,
) -> dict[str, str]:
    """Fills in the `scores`, and returns why the other runs failed."""
    paths = [path for path in trials if scores[path] is None]
    fractions, failed = dict.fromkeys(trials, 1.0) | dict.fromkeys(paths, 0.0), {}
    finished = len(trials) - len(paths)

    def take(index: int, report: Report) -> None:
        if report.files:
            if not report.error:
                keep(paths[index])
            write_files(paths[index], report.files)
        fractions[paths[index]] = report.fraction_done
        on_progress(fmean(fractions.values()), finished, len(trials))

    def job_at(index: int) -> object:
        return index, paths[index] if pool.ray is None else read_files(paths[index])

    runs = _loaded((Run(path), *trials[path]) for path in paths)
    setup = partial(Trials, runs, plan)
    device = _device_for([config for config, _ in runs], pool)
    with closing(pool.run(setup, job_at, len(paths), take, device=device)) as reports:
        for index, result in reports:
            report = (
                Report(1.0, error=f"it {result.reason}") if isinstance(result, Lost) else result
            )
            finished += 1
            take(index, report)
            scores[path := paths[index]] = report.score
            if report.score is None:
                failed[str(path)] = report.error
            else:
                save_score(path, plan, trials[path][1], report.score)
    return dict(sorted(failed.items()))


def _device_for(configs: Sequence[Config], pool: Pool) -> str:
    """That any run will use. A GPU takes only a few workers, where the CPU takes one a core."""
    kinds = {repr((c.task, c.network, replace(c.settings, seed=0))): c for c in configs}.values()
    devices = {config.settings.device if pool.ray else device_of(config) for config in kinds}
    return min(devices, key=("cuda", "mps", "auto", "cpu").index, default="cpu")


def _rows(
    folder: Path, plan: SweepPlan, tasks: Mapping[Path, Task], scores: Mapping[Path, Score | None]
) -> list[Row]:
    rows = []
    for point in plan.points:
        runs = [run_folder(point, seed) for seed in plan.training_seeds]
        scored = {str(folder / run): own for run in runs if (own := scores[folder / run])}
        if scored:
            means, lows, highs, _ = map(list, zip(*scored.values(), strict=True))
            bounds = None if None in lows else min(lows), None if None in highs else max(highs)
            found = fmean(means), mean_interval(means, bounds), means, list(scored)
            rows.append(Row(point, *found, played_under(tasks[runs[0]])))
    games = [row.env for row in rows]
    return sorted(rows, key=lambda row: (games.index(row.env), -row.mean))


def _save_reports(folder: Path, result: SweepResult) -> None:
    """Their runs are named from the sweep's own folder on, if that is given whole."""

    def short(run: str) -> str:
        return str(Path(run).relative_to(folder.parent)) if folder.is_absolute() else run

    rows = [replace(row, runs=list(map(short, row.runs))) for row in result.rows]
    failed = {short(run): cause for run, cause in result.failed.items()}
    shared = shareable(asdict(replace(result, rows=rows, failed=failed)))
    write_json(folder / "results.json", shared, _RESULTS_VERSION)
    head = [*rows[0].settings, "seeds", "mean", "low", "high"]
    table = [
        [*row.settings.values(), len(row.scores), row.mean, *(row.ci95 or ("", ""))] for row in rows
    ]
    if any(row.env != rows[0].env for row in rows):
        head.append("env")
        table = [[*own, describe_options(row.env)] for own, row in zip(table, rows, strict=True)]
    write_csv(folder / "results.csv", shareable([head, *table]))
    tidy = Sweep(folder).table()
    write_csv(folder / "metrics.csv", shareable([list(tidy), *zip(*tidy.values(), strict=True)]))
    best = result.rows[:_CHARTED]
    labels = [describe_options(row.settings) for row in best if row.settings]
    with suppress(UsageError):  # runs too short to finish an episode have no curve
        plot_runs([run for row in best for run in row.runs], folder / CURVES, Style(), labels)
