"""Running a sweep: every unfinished run of its plan, and then the table."""

from collections.abc import Callable, Iterable, Mapping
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
from ...common.workers.pool import Pool
from ...common.workers.processes import Lost, one_torch_thread
from ...envs.task import Task
from ...evaluation.tasks import task_for
from ...policies.policy import Policy
from ...rollouts.environments import loaded, warm_up
from ..config import Config, read_config
from .curves import Style, plot_runs
from .jobs import Report, Score, Trials, read_files, write_files
from .plans import (
    FORMAT_VERSION,
    PLAN,
    SWEEP,
    Plan,
    Point,
    lay_out,
    read_json,
    read_plan,
    run_folder,
    write_json,
    write_plan,
)

SCORE_FILE, CURVES = "score.json", "curves.png"
_CHARTED, _RESULTS_VERSION = 12, 1

OnProgress = Callable[[float, int, int], None]  # the fraction done, runs finished, and runs in all


@dataclass(frozen=True)
class Row:
    """One point of the grid. `scores` has each of the `runs`' mean evaluation."""

    settings: Point
    mean: float
    ci95: tuple[float, float] | None  # over the seeds, if there are several
    scores: list[float]
    runs: list[str]


@dataclass(frozen=True)
class SweepResult:
    sweep: str
    game: str
    episodes: int
    rows: list[Row]  # best first
    failed: dict[str, str]  # why, for each run that has no score


def start_sweep(out: Path | None, plan: Plan, configs: Mapping[Path, Config]) -> Path:
    """Write the plan into `out`, or into a new folder under `runs/`."""
    runs = [config for config, _ in _loaded(plan, [(None, each) for each in configs.values()])]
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
        paths = [folder / run_folder(*trial) for trial in plan.trials]
        configs = [read_config(path, trust) for path in paths]
        failed = _run_unscored(plan, dict(zip(paths, configs, strict=True)), pool, on_progress)
        if not (rows := _rows(folder, plan)):
            raise UsageError(f"every run failed: {next(iter(failed.values()))}")
        keep(folder)
        result = SweepResult(str(folder), configs[0].task.label, plan.eval_episodes, rows, failed)
        _save_reports(folder, result)
    return result


@one_torch_thread()
def _loaded(plan: Plan, configs: Iterable[tuple[Path | None, Config]]) -> list[tuple[Config, Task]]:
    """Each run's config and the task that scores it, with all that a worker would have to find.

    This finds a mistake now and not after hours of training, and compiles once for all workers.
    """
    tasks: dict[str, tuple[Task, Task]] = {}
    runs = []
    for folder, config in configs:
        if (key := repr(config.task)) not in tasks:
            trained = loaded(config.task, config.trust)
            bare = trained.but(options=plan.scoring["env"], wrappers=(), vector_wrappers=())
            stand_in = Policy()
            stand_in.training_task, stand_in.env_options = trained, trained.options
            tasks[key] = trained, loaded(task_for(bare, stand_in, True), config.trust)
            for task in tasks[key]:
                warm_up(task, [])
        runs.append((replace(config, task=tasks[key][0]).loaded(folder), tasks[key][1]))
    return runs


def _run_unscored(
    plan: Plan, configs: Mapping[Path, Config], pool: Pool, on_progress: OnProgress
) -> dict[str, str]:
    paths = [path for path in configs if _stored_score(path, plan) is None]
    fractions, failed = dict.fromkeys(configs, 1.0) | dict.fromkeys(paths, 0.0), {}
    finished = len(configs) - len(paths)

    def take(index: int, report: Report) -> None:
        if report.files:
            if not report.error:
                keep(paths[index])
            write_files(paths[index], report.files)
        fractions[paths[index]] = report.fraction_done
        on_progress(fmean(fractions.values()), finished, len(configs))

    def job_at(index: int) -> object:
        return index, paths[index] if pool.ray is None else read_files(paths[index])

    runs = _loaded(plan, [(path, configs[path]) for path in paths])
    setup = partial(Trials, runs, plan)
    devices = {config.settings.device for config in configs.values()}
    device = min(devices, key=("cuda", "mps", "auto", "cpu").index)
    with closing(pool.run(setup, job_at, len(paths), take, device=device)) as reports:
        for index, result in reports:
            report = (
                Report(1.0, error=f"it {result.reason}") if isinstance(result, Lost) else result
            )
            finished += 1
            take(index, report)
            if report.score is None:
                failed[str(paths[index])] = report.error
            else:
                stored = plan.scoring | report.score._asdict()
                write_json(paths[index] / SCORE_FILE, stored, FORMAT_VERSION)
    return dict(sorted(failed.items()))


def _stored_score(run: Path, plan: Plan) -> Score | None:
    """`None` unless the run has been scored just as this plan asks."""
    stored = read_json(run / SCORE_FILE) if (run / SCORE_FILE).exists() else {}
    is_current = all(stored.get(name) == value for name, value in plan.scoring.items())
    score = Score(*(_as_number(stored.get(name)) for name in Score._fields))
    return score if is_current and score.mean is not None else None


def _as_number(value: Any) -> Any:
    return value if isinstance(value, int | float) and abs(value) < 1e100 else None


def _rows(folder: Path, plan: Plan) -> list[Row]:
    rows = []
    for point in plan.points:
        paths = [folder / run_folder(point, seed) for seed in plan.training_seeds]
        scored = {str(p): score for p in paths if (score := _stored_score(p, plan)) is not None}
        if scored:
            means, lows, highs = map(list, zip(*scored.values(), strict=True))
            bounds = None if None in lows else min(lows), None if None in highs else max(highs)
            rows.append(Row(point, fmean(means), mean_interval(means, bounds), means, list(scored)))
    return sorted(rows, key=lambda row: -row.mean)


def _save_reports(folder: Path, result: SweepResult) -> None:
    write_json(folder / "results.json", asdict(result), _RESULTS_VERSION)
    head = [*result.rows[0].settings, "seeds", "mean", "low", "high"]
    table = [
        [*row.settings.values(), len(row.scores), row.mean, *(row.ci95 or ("", ""))]
        for row in result.rows
    ]
    write_csv(folder / "results.csv", [head, *table])
    best = result.rows[:_CHARTED]
    labels = [describe_options(row.settings) for row in best if row.settings]
    with suppress(UsageError):  # runs too short to finish an episode have no curve
        plot_runs([run for row in best for run in row.runs], folder / CURVES, Style(), labels)
