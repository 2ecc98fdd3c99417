"""Training in a run's folder: its logs, tests, checkpoints and pictures."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import Path

from ..common.errors import UsageError
from ..common.files import write_atomically
from ..common.folders import fresh_folder, keep, locked
from ..common.interrupts import deferring_interrupts
from ..common.options import describe_options
from ..common.workers.pool import Pool
from ..envs.rendering.picture import Scene
from ..evaluation.replays.recording import filmstrip, record, save_gif
from ..policies.networks.agent import Agent
from ..policies.networks.checkpoint import Checkpoint, Progress, under
from ..policies.networks.policy import NetworkPolicy
from ..policies.policy import Policy
from ..policies.run_files import CHECKPOINT, CONFIG, history_file
from ..policies.runs import folder_spec
from .config import Config, storable
from .devices import within_memory
from .events import SCORE, STRENGTH
from .folders import ANIMATION, CURVE, RUN, SCORE_FILE, Run, new_run, note_versions
from .history import AGAINST_BEST, GREEDY_SCORE, History
from .metrics import MetricWriter, save_curve
from .resuming import extended, fraction_done
from .strength import measure_strength, rivals_of
from .trainer import Trainer, diverged
from .updates import Controls, OnUpdate, Update, tell

_NO_METRICS: Mapping[str, float] = {}
_PICTURES = 5  # in TensorBoard, over a whole run
_RECORDED_STEPS = 200
_TESTS = 10  # of strength, over a whole run of self-play
_STOPPING = "finishing this update, to save it; interrupt again to stop at once"


@within_memory()
def start_run(
    config: Config, path: Path | None, on_update: OnUpdate | None, actors: Pool | None = None
) -> Run:
    """A new run gets its folder only once it is known to work."""
    with ExitStack() as stack:
        trainer = Trainer(config, ready := config.loaded(), None, stack)
        if actors is not None:
            trainer.share_play(actors, stack)
        text = replace(config, digests=ready.digests).to_toml()
        path = path or fresh_folder(config.task.name, config.algo)
        stack.enter_context(new_run(path, text))
        return _Runner(trainer, path).run(on_update)


@within_memory()
def resume_run(
    config: Config,
    path: Path,
    on_update: OnUpdate | None,
    stored: Config | None = None,
    actors: Pool | None = None,
) -> Run:
    """Where `config` may differ from the `stored` one, the run's own file follows it."""
    with ExitStack() as stack:
        stack.enter_context(locked(path, RUN))
        saved = Checkpoint.load(path / CHECKPOINT) if (path / CHECKPOINT).exists() else None
        if stored is not None and saved is not None:
            settings = extended(stored.settings, config.settings, saved.progress)
            config = replace(config, settings=settings)
        trainer = Trainer(config, config.loaded(path), saved, stack)
        if actors is not None:
            trainer.share_play(actors, stack)
        if stored is not None:
            kept = {name: getattr(stored.settings, name) for name in ("device", "network")}
            if (settings := replace(config.settings, **kept)) != stored.settings:
                text = replace(stored, settings=settings).to_toml()
                write_atomically(path / CONFIG, text.encode())
        return _Runner(trainer, path).run(on_update)


class _Runner:
    def __init__(self, trainer: Trainer, path: Path) -> None:
        note_versions(path)
        self._trainer, self._path = trainer, path
        self._settings, self._progress = trainer.settings, trainer.progress
        self._log, self._history = MetricWriter(path), History(path)

    def run(self, on_update: OnUpdate | None) -> Run:
        trainer, path, progress = self._trainer, self._path, self._progress
        self._log.begin(trainer.config, progress.steps)
        self._save()
        if self._done(progress) < 1:
            (path / SCORE_FILE).unlink(missing_ok=True)  # a sweep's, of weights that will change
        controls = Controls(trainer.copy_policy, self._add_metrics)
        while self._done(progress) < 1 and not controls.is_stopped:
            with deferring_interrupts(_STOPPING, self._save_latest):
                self._advance(on_update, controls)
        self._save_latest()
        with trainer.turn(progress.updates + 1):
            self._draw_results()
        trainer.agent.cpu()
        policy = trainer.policy()
        if self._settings.network != "custom":
            vars(policy)["_spec"] = folder_spec(path)
        return Run(path, policy, progress.steps, progress.episodes, progress.seconds)

    def _advance(self, on_update: OnUpdate | None, controls: Controls) -> None:
        """Whatever ends the run here, what it has learned is saved if it can be."""
        progress = self._progress
        try:
            metrics = self._update()
            if on_update is not None:
                counts = self._done(progress), progress.steps, progress.episodes
                tell(on_update, Update(self._path, *counts, metrics), controls)
        except BaseException:
            with suppress(UsageError):  # the first error is the one to tell of
                self._save_latest()
            raise

    def _save_latest(self) -> None:
        if self._trainer.is_whole and self._saved_updates < self._progress.updates:
            self._save()

    def _update(self) -> dict[str, float]:
        before = replace(self._progress)
        with self._trainer.turn(before.updates + 1):
            metrics = self._trainer.learn_once() | self._watch(before)
        self._add_metrics(metrics)
        is_kept = self._is_due(self._settings.checkpoint_every, before)
        is_late = time.monotonic() - self._saved_at >= self._settings.checkpoint_seconds
        if is_late or is_kept or GREEDY_SCORE in metrics or self._done(self._progress) >= 1:
            self._save(is_kept, metrics)
        return metrics

    def _watch(self, before: Progress) -> dict[str, float]:
        """The tests and pictures that have fallen due since `before`."""
        trainer, then, now = self._trainer, self._done(before), self._done(self._progress)
        metrics: dict[str, float] = {}
        if trainer.has_rivals and (then == 0 or int(now * _TESTS) > int(then * _TESTS)):
            player = self._under_wrappers(trainer.learner.policy)
            metrics |= measure_strength(trainer.task, self._settings, player)
        if trainer.ladder and self._is_due(self._settings.checkpoint_every, before):
            metrics |= trainer.ladder.rate(self._progress.steps, self._policy_at)
        if trainer.validation and self._is_due(self._settings.eval_every, before):
            metrics |= trainer.validation.metrics(trainer.policy(simulations=0), self._best_policy)
        if trainer.game and int(now * _PICTURES) > int(then * _PICTURES):
            self._log.add_picture("play", filmstrip(self._record()), self._progress.steps)
        return metrics

    def _policy_at(self, steps: int) -> Policy | None:
        """The bare network of a kept checkpoint, or of the one to come, drawing its moves."""
        agent = self._trainer.agent if steps == self._progress.steps else self._kept_agent(steps)
        return None if agent is None else self._under_wrappers(NetworkPolicy(agent, greedy=False))

    def _best_policy(self) -> Policy | None:
        agent = self._kept_agent("best")
        return None if agent is None else self._under_wrappers(NetworkPolicy(agent))

    def _kept_agent(self, which: int | str) -> Agent | None:
        if not (file := history_file(self._path, which)).is_file():
            return None
        agent = deepcopy(self._trainer.agent)
        agent.load_state_dict(under("agent.", Checkpoint.load(file).tensors))
        return agent

    def _under_wrappers(self, policy: Policy) -> Policy:
        """A policy of the learner's, for new envs, whose wrappers will take the present state."""
        if self._trainer.origin.wrappers:
            policy = copy(policy)
            policy.agent_wrappers = self._trainer.origin.wrappers
        return policy

    def _is_due(self, every: int | None, before: Progress) -> bool:
        """At the first update to reach each multiple, and at the last."""
        if every is None:
            return False
        now = self._progress
        return now.steps // every > before.steps // every or self._done(now) >= 1

    def _done(self, progress: Progress) -> float:
        return fraction_done(self._settings, progress)

    def _add_metrics(self, metrics: Mapping[str, float]) -> None:
        self._log.add_metrics(metrics, self._progress.steps)

    def _save(self, is_kept: bool = False, metrics: Mapping[str, float] = _NO_METRICS) -> None:
        """The history first: after a kill in between, resuming repeats the update and mends it."""
        checkpoint = self._trainer.checkpoint()
        if name := checkpoint.diverged_tensor():  # the last step can do it, with a finite loss
            raise diverged(f"{name} is not finite")
        if self._progress.updates:
            keep(self._path)
        if is_kept:
            self._history.add(checkpoint)
        if GREEDY_SCORE in metrics:
            self._history.offer(checkpoint, metrics[GREEDY_SCORE], metrics.get(AGAINST_BEST))
        checkpoint.save(self._path / CHECKPOINT)
        self._saved_at, self._saved_updates = time.monotonic(), self._progress.updates

    def _record(self) -> list[Scene]:
        task, policy = self._trainer.loaded.task, self._trainer.policy(simulations=0)
        return record(task, policy, self._settings.seed, _RECORDED_STEPS)

    def _draw_results(self) -> None:
        config, game = self._trainer.config, self._trainer.game
        task = config.task
        title = f"{config.algo} on {task.label} {describe_options(storable(task.options))}"
        tag, label = SCORE, f"{game.score_name if game else 'return'} a training episode"
        if self._trainer.has_rivals:
            rival = rivals_of(task.kind)[-1]
            tag, label = STRENGTH + rival, f"fraction of the points against {rival}"
        save_curve(self._path, self._path / CURVE, title, tag, label)
        if game:
            save_gif(self._record(), self._path / ANIMATION)
