"""A run's earlier weights, and the scores that say which of them are the best."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from statistics import fmean

from ...common.folders import make_folder
from ...common.seeds import Stream
from ...common.workers.pool import Pool
from ...envs.core.batch import STEP_LIMIT
from ...envs.task import Task, is_nobody
from ...evaluation.episodes import play_episodes
from ...evaluation.tasks import capped
from ...evaluation.wrappers import adds_wrappers
from ...policies.policy import Policy
from ...policies.runs.checkpoint import Checkpoint
from ...policies.runs.run import Run
from ..learners.settings import Settings
from ..selfplay.strength import head_to_head

GREEDY_SCORE, CAPPED = "eval/greedy_score", "eval/capped_fraction"
AGAINST_BEST = "eval/against_best"


class Validation:
    """Scores a policy as `eval` would, always on the same seeds, which nothing else uses."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._training_task, self._settings = task, settings
        self._is_self_play = task.has_seats and is_nobody(task.options.get("opponent", "random"))
        if self._is_self_play:
            task = task.with_options(opponent="random", seat="random")
        elif task.has_seats:  # the opponent may remember the games that training has under way
            task = task.with_options(opponent=deepcopy(task.options.get("opponent", "random")))
        self._task = capped(task)
        self._seeds = task.seeds(settings.seed, Stream.VALIDATION, settings.eval_games)

    def metrics(self, policy: Policy, best: Callable[[], Policy | None]) -> dict[str, float]:
        """Self-play soon wins every game against `random`, so it also meets the `best` so far."""
        task = self._task if adds_wrappers(policy) else self._task.bare
        episodes = play_episodes(task, policy, self._seeds, Pool(workers=0)).episodes
        metrics = {
            GREEDY_SCORE: fmean(episode.score for episode in episodes),
            CAPPED: fmean(episode.end == STEP_LIMIT for episode in episodes),
        }
        if self._is_self_play and (rival := best()) is not None:
            both_seats = capped(self._training_task)
            metrics[AGAINST_BEST] = head_to_head(both_seats, self._settings, policy, rival)
        return metrics


class History:
    def __init__(self, run: Run) -> None:
        self._run = run
        score = run.read_checkpoint("best").score if run.has_checkpoint("best") else None
        self._best_score = -math.inf if score is None else score

    def add(self, checkpoint: Checkpoint) -> None:
        self._save(checkpoint, checkpoint.progress.steps)

    def offer(self, checkpoint: Checkpoint, score: float, against_best: float | None) -> None:
        """A match with the best decides, if there was one. Of equals, the later are kept."""
        if score >= self._best_score if against_best is None else against_best >= 0.5:
            self._best_score = score
            self._save(replace(checkpoint, score=score), "best")

    def _save(self, checkpoint: Checkpoint, name: int | str) -> None:
        make_folder((path := self._run.checkpoint_file(name)).parent)
        checkpoint.for_playing().save(path)
