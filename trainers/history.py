"""A run's earlier weights, and the scores that say which of them are the best."""

import math
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from ..common.folders import make_folder
from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..envs.core.batch import STEP_LIMIT
from ..envs.task import Task, is_nobody
from ..evaluation.episodes import play_episodes
from ..evaluation.tasks import capped
from ..policies.networks.checkpoint import Checkpoint
from ..policies.policy import Policy
from ..policies.run_files import history_file
from .algorithms.settings import Settings

GREEDY_SCORE, CAPPED = "eval/greedy_score", "eval/capped_fraction"


class Validation:
    """Scores a policy as `eval` would, always on the same seeds, which nothing else uses."""

    def __init__(self, task: Task, settings: Settings) -> None:
        if task.has_seats:
            opponent = task.options.get("opponent", "random")
            if is_nobody(opponent):
                task = task.with_options(opponent="random", seat="random")
            else:  # it may remember the games that training has under way
                task = task.with_options(opponent=deepcopy(opponent))
        self._task = capped(task)
        self._seeds = game_seeds(settings.seed, Stream.VALIDATION, settings.eval_games)

    def metrics(self, policy: Policy) -> dict[str, float]:
        episodes = play_episodes(self._task, policy, self._seeds, Pool(workers=0)).episodes
        return {
            GREEDY_SCORE: fmean(episode.score for episode in episodes),
            CAPPED: fmean(episode.end == STEP_LIMIT for episode in episodes),
        }


class History:
    def __init__(self, run: Path) -> None:
        self._run, best = run, history_file(run, "best")
        score = Checkpoint.load(best).score if best.exists() else None
        self._best_score = -math.inf if score is None else score

    def add(self, checkpoint: Checkpoint) -> None:
        self._save(checkpoint, checkpoint.progress.steps)

    def offer(self, checkpoint: Checkpoint, score: float) -> None:
        """Of equal scores, the later weights are kept."""
        if score >= self._best_score:
            self._best_score = score
            self._save(replace(checkpoint, score=score), "best")

    def _save(self, checkpoint: Checkpoint, name: int | str) -> None:
        make_folder((path := history_file(self._run, name)).parent)
        checkpoint.for_playing().save(path)
