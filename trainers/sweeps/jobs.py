"""A worker's part in a sweep: finish one run, and score it."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from ...common.errors import UsageError
from ...common.files import append_whole, write_atomically
from ...common.folders import make_folder
from ...common.workers.processes import Watch
from ...envs.task import Task
from ...evaluation.evaluate import evaluate
from ...policies.runs.events import EVAL_SCORE, EVENTS, HPARAMS
from ...policies.runs.run import CHECKPOINT, HISTORY, Run
from ..runs.config import Config
from ..runs.metrics import MetricWriter
from ..runs.updates import Update
from ..train import resume_run
from .plans import SweepPlan
from .scores import Score

_REPORT_SECONDS = 1.0

Files = dict[str, bytes]


@dataclass(frozen=True)
class Report:
    """How far a run has come. The last report has a `score`, or an `error`."""

    fraction_done: float
    files: Files = field(default_factory=dict)  # from another machine: those that have changed
    score: Score | None = None
    error: str = ""


@dataclass
class Trials:
    """A job is a run's place in `runs`, and its folder or, on another machine, its files."""

    runs: Sequence[tuple[Config, Task]]  # each one's config, and the task that scores it
    plan: SweepPlan
    watch: Watch

    def __call__(self, job: tuple[int, Path | Files]) -> Report:
        index, place = job
        self.watch.start(index)  # so a run that keeps ending its process fails alone
        torch.cuda.empty_cache()  # what the last run held, other workers may need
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
            run = resume_run(config, Run(folder), on_update)
            episodes, seed = self.plan.eval_episodes, self.plan.seed
            found = evaluate(task, run.policy, episodes, seed=seed, trust=True)
            MetricWriter(folder).add_metrics({EVAL_SCORE: found.mean}, run.steps)
        except UsageError as error:  # such as a learning rate that diverges
            return Report(1.0, changes.take(), error=str(error))
        return Report(1.0, changes.take(), Score(found.mean, *found.score_range, run.steps))


class _Changes:
    """Knows which files of a borrowed folder the driver has yet to see."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._seen = self._stamps()

    def has_new_checkpoint(self) -> bool:
        return self._stamps().get(CHECKPOINT) != self._seen.get(CHECKPOINT)

    def take(self) -> Files:
        seen, self._seen = self._seen, self._stamps()
        files = _files_in(self._folder).items()
        return {name: p.read_bytes() for name, p in files if seen.get(name) != self._seen[name]}

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stats = {name: path.stat() for name, path in _files_in(self._folder).items()}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}


def read_files(folder: Path) -> Files:
    return {name: path.read_bytes() for name, path in _files_in(folder).items()}


def write_files(folder: Path, files: Files) -> None:
    """The checkpoint last, so that the metrics and the history are never behind it."""
    for name in sorted(files, key=lambda name: name == CHECKPOINT):
        path = folder / (HISTORY if name.startswith(f"{HISTORY}/") else "") / Path(name).name
        make_folder(path.parent)
        # TensorBoard follows a file that it has open.
        if path.match(EVENTS) and path.name != HPARAMS and path.exists():
            append_whole(path, files[name][path.stat().st_size :])
        else:
            write_atomically(path, files[name])


def _files_in(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    paths = [*folder.glob("[!.]*"), *folder.glob(f"{HISTORY}/[!.]*")]
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
