"""A worker's part in a sweep: finish one run, and score it."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...common.errors import UsageError
from ...common.files import write_atomically
from ...common.workers.processes import Watch
from ...envs.registry import GAMES, Entry
from ...evaluation.evaluate import evaluate
from ...policies import specs
from ...policies.policy import Policy
from ..folders import CHECKPOINT, read_config
from ..metrics import MetricWriter
from ..train import train
from ..trainer import Update

EVAL_SCORE = "eval/score"
_REPORT_SECONDS = 1.0

Files = dict[str, bytes]


@dataclass(frozen=True)
class Report:
    """How far a run has come. The last report has a `score`, or an `error`."""

    share_done: float
    files: Files = field(default_factory=dict)  # from another machine: those that have changed
    score: float | None = None
    error: str = ""


class Trials:
    """A job is a run's folder or, on another machine, its files."""

    def __init__(
        self,
        scoring: Mapping[str, Any],
        opponents: Mapping[str, Policy],
        games: Mapping[str, Entry],
        watch: Watch,
    ) -> None:
        self._scoring, self._watch = scoring, watch
        specs.CARRIED.update(opponents)
        GAMES.update(games)  # a user's own is unknown to a worker that was not forked

    def __call__(self, job: Path | Files) -> Report:
        if isinstance(job, Path):
            return self._finish(job, _Courier(None))
        with TemporaryDirectory(prefix="gridplay-") as name:
            write_files(folder := Path(name), job)
            return self._finish(folder, _Courier(folder))

    def _finish(self, folder: Path, courier: "_Courier") -> Report:
        reported_at = 0.0

        def on_update(update: Update) -> None:
            nonlocal reported_at
            files = courier.changes() if courier.has_new_checkpoint() else {}
            if files or time.monotonic() - reported_at > _REPORT_SECONDS:
                reported_at = time.monotonic()
                self._watch.report(Report(update.share_done, files))

        try:  # the driver has checked what may be trusted
            run = train(resume=folder, trust=True, on_update=on_update)
            game = read_config(folder, trust=True).game
            score = evaluate(game, run.policy, trust=True, **self._scoring).mean
            with closing(MetricWriter(folder)) as log:
                log.add_metrics({EVAL_SCORE: score}, run.steps)
        except UsageError as error:  # such as a learning rate that diverges
            return Report(1.0, courier.changes(), error=str(error))
        return Report(1.0, courier.changes(), score)


class _Courier:
    """Knows which files of a borrowed folder the driver has yet to see."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._seen = self._stamps()

    def has_new_checkpoint(self) -> bool:
        return self._stamps().get(CHECKPOINT) != self._seen.get(CHECKPOINT)

    def changes(self) -> Files:
        seen, self._seen = self._seen, self._stamps()
        return {
            path.name: path.read_bytes()
            for path in _files_in(self._folder)
            if seen.get(path.name) != self._seen[path.name]
        }

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stats = {path.name: path.stat() for path in _files_in(self._folder)}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}


def read_files(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in _files_in(folder)}


def write_files(folder: Path, files: Files) -> None:
    """The checkpoint last, so that the logged figures are never behind it."""
    for name in sorted(files, key=lambda name: name == CHECKPOINT):
        write_atomically(folder / Path(name).name, files[name])


def _files_in(folder: Path | None) -> list[Path]:
    return [path for path in folder.glob("[!.]*") if path.is_file()] if folder else []
