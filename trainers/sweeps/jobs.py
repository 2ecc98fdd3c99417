"""A worker's part in a sweep: finish one run, and score it."""

import time
from collections.abc import Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ...common.errors import UsageError
from ...common.files import write_atomically
from ...common.workers.processes import Watch
from ...envs.task import Task
from ...evaluation.evaluate import evaluate
from ...policies.run_files import CHECKPOINT
from ..config import Config
from ..metrics import MetricWriter
from ..trainer import Update, train_run
from .plans import Plan

EVAL_SCORE = "eval/score"
_REPORT_SECONDS = 1.0

Files = dict[str, bytes]


@dataclass(frozen=True)
class Report:
    """How far a run has come. The last report has a `score`, or an `error`."""

    fraction_done: float
    files: Files = field(default_factory=dict)  # from another machine: those that have changed
    score: float | None = None
    error: str = ""


@dataclass
class Trials:
    """A job is a run's place in `runs`, and its folder or, on another machine, its files."""

    runs: Sequence[tuple[Config, Task]]  # each one's config, and the task that scores it
    plan: Plan
    watch: Watch

    def __call__(self, job: tuple[int, Path | Files]) -> Report:
        index, place = job
        run = deepcopy(self.runs[index])  # an opponent may remember
        if isinstance(place, Path):
            return self._finish(*run, place, _Changes(None))
        with TemporaryDirectory(prefix="gridplay-") as name:
            write_files(folder := Path(name), place)
            return self._finish(*run, folder, _Changes(folder))

    def _finish(self, config: Config, task: Task, folder: Path, changes: "_Changes") -> Report:
        reported_at = 0.0

        def on_update(update: Update) -> None:
            nonlocal reported_at
            files = changes.take() if changes.has_new_checkpoint() else {}
            if files or time.monotonic() - reported_at > _REPORT_SECONDS:
                reported_at = time.monotonic()
                self.watch.report(Report(update.share_done, files))

        try:
            run = train_run(config, folder, on_update, resume=True)
            episodes, seed = self.plan.eval_episodes, self.plan.seed
            score = evaluate(task, run.policy, episodes, seed=seed, trust=True).mean
            with closing(MetricWriter(folder)) as writer:
                writer.add_metrics({EVAL_SCORE: score}, run.steps)
        except UsageError as error:  # such as a learning rate that diverges
            return Report(1.0, changes.take(), error=str(error))
        return Report(1.0, changes.take(), score)


class _Changes:
    """Knows which files of a borrowed folder the driver has yet to see."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._seen = self._stamps()

    def has_new_checkpoint(self) -> bool:
        return self._stamps().get(CHECKPOINT) != self._seen.get(CHECKPOINT)

    def take(self) -> Files:
        seen, self._seen = self._seen, self._stamps()
        paths = _files_in(self._folder)
        return {p.name: p.read_bytes() for p in paths if seen.get(p.name) != self._seen[p.name]}

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stats = {path.name: path.stat() for path in _files_in(self._folder)}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}


def read_files(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in _files_in(folder)}


def write_files(folder: Path, files: Files) -> None:
    """The checkpoint last, so that the metrics are never behind it."""
    for name in sorted(files, key=lambda name: name == CHECKPOINT):
        write_atomically(folder / Path(name).name, files[name])


def _files_in(folder: Path | None) -> list[Path]:
    return [path for path in folder.glob("[!.]*") if path.is_file()] if folder else []
