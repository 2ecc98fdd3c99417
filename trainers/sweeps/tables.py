"""`Sweep`: a sweep's runs, and their curves and scores as tidy tables."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import unknown
from ...common.files import user_path
from ...policies.runs.events import EVAL_SCORE, SCORE, STRENGTH
from ...policies.runs.run import CONFIG, Run
from ..runs.folders import SCORE_FILE
from .plans import Point, read_json, read_plan, run_folder
from .scores import FORMAT_VERSION, as_number

Table = dict[str, list[Any]]  # columns by name


class Trial(NamedTuple):
    point: Point
    seed: int
    run: Run
    score: float | None  # of its last weights, unless it failed or has yet to finish
    played_under: Any  # the env options of that score


class Sweep:
    """A sweep's folder, as `open_sweep` gives it. `pandas.DataFrame` accepts its tables."""

    def __init__(self, path: Path) -> None:
        self.path, self._plan = path, read_plan(path, trust=True)  # nothing that it names is run

    def scores(self) -> Table:
        """A row for each run that has been scored: the grid's values, `seed` and `score`."""
        scored = [each for each in self.trials() if each.score is not None]
        rows = [(*self._values(each.point), each.seed, each.score) for each in scored]
        return _columns([*self._plan.grid, "seed", "score"], rows)

    def table(self, *tags: str) -> Table:
        """A row for each logged value: the grid's, `seed`, `tag`, `step`, `seconds` and `value`.

        Unless `tags` are named, it has the learning curves, and each run's score as `eval/score`.
        """
        rows, known = [], set[str]()
        for point, seed, run, score, _ in self.trials():
            logged, head = run.all_metrics(), (*self._values(point), seed)
            logged.pop(EVAL_SCORE, None)  # it may be of earlier weights
            if score is not None:
                last = {"step": run.steps, "seconds": run.seconds, "value": score}
                logged[EVAL_SCORE] = {name: np.array([each]) for name, each in last.items()}
            known |= logged.keys()
            for tag in filter(logged.__contains__, tags or filter(_is_a_score, logged)):
                columns = (logged[tag][name].tolist() for name in ("step", "seconds", "value"))
                rows += [(*head, tag, *each) for each in zip(*columns, strict=True)]
        for tag in set(tags) - known:
            raise unknown("tag", tag, sorted(known))
        return _columns([*self._plan.grid, "seed", "tag", "step", "seconds", "value"], rows)

    def trials(self) -> Iterator[Trial]:
        """Each run that has a folder, with its `point` of the grid, its `seed` and its `score`."""
        for point in self._plan.points:
            for seed in self._plan.training_seeds:
                if ((folder := self.path / run_folder(point, seed)) / CONFIG).exists():
                    file = folder / SCORE_FILE
                    stored = read_json(file, FORMAT_VERSION) if file.exists() else {}
                    if any(stored.get(k) != v for k, v in self._plan.scoring.items()):
                        stored = {}  # the sweep has since been asked to score otherwise
                    played = stored.get("played_under", stored.get("env"))
                    yield Trial(point, seed, Run(folder), as_number(stored.get("mean")), played)

    def _values(self, point: Point) -> list[Any]:
        """As numbers, where all of a setting's values are."""
        return [_numbers(self._plan.grid[name]).get(text, text) for name, text in point.items()]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"Sweep({str(self.path)!r})"


def open_sweep(path: str | os.PathLike[str]) -> Sweep:
    """The sweep in a folder, whether or not it has finished. No code that it names is run.

    Args:
        path: The sweep's folder.
    """
    return Sweep(user_path(path))


def _is_a_score(tag: str) -> bool:
    return tag == SCORE or tag.startswith((STRENGTH, "eval/"))


def _numbers(texts: list[str]) -> dict[str, float]:
    try:
        return {text: int(text) if text.isdecimal() else float(text) for text in texts}
    except ValueError:
        return {}


def _columns(names: list[str], rows: list[tuple[Any, ...]]) -> Table:
    """The grid may have a setting with one of the other columns' names."""
    names = [f"{name}_" * (name in names[at + 1 :]) or name for at, name in enumerate(names)]
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}
