"""What a sweep's runs are scored on, and the scores that their folders keep."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...common.options import plain_values
from ...envs.task import Task, merge_options
from ...evaluation.tasks import common_options, rules_of, task_for
from ...policies.policy import Policy
from ...policies.runs.run import Run
from ..runs.config import Config, storable
from ..runs.folders import SCORE_FILE
from .plans import Point, SweepPlan, read_json, run_folder, write_json

FORMAT_VERSION = 3


class Score(NamedTuple):
    """A run's mean evaluation, the bounds that are known for a score, and the run's steps."""

    mean: float
    least: float | None
    most: float | None
    steps: int | None


def scoring_tasks(plan: SweepPlan, configs: Mapping[Path, Config]) -> dict[Path, Task]:
    """By each run's folder within the sweep's.

    All play one game, whatever boards their presets train on, unless the grid itself varies it.
    """
    own = {run: _own_task(plan, config) for run, config in configs.items()}
    groups = defaultdict[str, list[Path]](list)
    for point, seed in plan.trials:
        run = run_folder(point, seed)
        groups[repr(_varied_rules(plan, point, own[run]))].append(run)
    tasks: dict[Path, Task] = {}
    for runs in groups.values():
        common = common_options([own[run] for run in runs])
        tasks |= {run: own[run].with_options(**common) for run in runs}
    return tasks


def played_under(task: Task) -> dict[str, Any]:
    return plain_values(storable(rules_of(task.checked())))


def save_score(run: Path, plan: SweepPlan, task: Task, score: Score) -> None:
    values = plan.scoring | {"played_under": played_under(task)} | score._asdict()
    write_json(run / SCORE_FILE, values, FORMAT_VERSION)


def stored_score(run: Path, plan: SweepPlan, task: Task) -> Score | None:
    """`None` unless the run's last weights have been scored just as this plan asks."""
    stored = read_json(run / SCORE_FILE, FORMAT_VERSION) if (run / SCORE_FILE).exists() else {}
    score, wanted = Score(*(as_number(stored.get(name)) for name in Score._fields)), plan.scoring
    if Run(run).has_checkpoint() and score.mean is not None:  # else it cannot be scored again
        wanted |= {"steps": Run(run).steps, "played_under": played_under(task)}
    if score.mean is None or any(stored.get(name) != value for name, value in wanted.items()):
        return None
    # Before format 3, the bounds might be only the lowest and highest score that was seen.
    return score if score.steps is not None else score._replace(least=None, most=None)


def _own_task(plan: SweepPlan, config: Config) -> Task:
    stand_in = Policy()
    stand_in.training_task, stand_in.env_options = config.task, config.task.options
    return task_for(config.task.bare.but(options=plan.scoring["env"]), stand_in, True)


def _varied_rules(plan: SweepPlan, point: Point, task: Task) -> dict[str, Any]:
    varied = {name[4:]: value for name, value in point.items() if name.startswith("env.")}
    return rules_of(task.but(options=merge_options(varied, plan.eval_env)))


def as_number(value: Any) -> Any:
    return value if isinstance(value, int | float) and abs(value) < 1e100 else None
