"""The cycle that every learner goes through: collect, update, log, checkpoint."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..common.files import write_atomically
from ..common.folders import fresh_folder, keep, locked
from ..common.options import describe_options
from ..common.seeds import Stream, game_seeds
from ..envs.rendering.picture import Scene
from ..envs.task import LIMIT, SEATING, Task
from ..evaluation.replays.recording import filmstrip, record, save_gif
from ..policies.networks.checkpoint import Checkpoint, Origin, Progress
from ..policies.networks.custom import Custom
from ..policies.networks.inputs import as_inputs, input_space
from ..policies.networks.policy import NetworkPolicy
from ..policies.networks.seeding import seeded
from ..policies.policy import Policy
from ..policies.run_files import CHECKPOINT, CONFIG
from ..policies.runs import RunOptions, folder_spec, policy_of
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.rollout import Rollout
from .config import Config, storable
from .devices import as_floats, choose_device, within_memory
from .events import SCORE, SPEED, STRENGTH
from .folders import ANIMATION, CURVE, RUN, Run, new_run, note_versions
from .history import GREEDY_SCORE, History, Validation
from .learner import Experience
from .metrics import MetricWriter, save_curve
from .networks import new_agent
from .resuming import extended, fraction_done
from .states import learners_state, packed
from .strength import measure_strength, rivals_of
from .unfinished import can_save_games, restore_games, save_games
from .updates import Controls, OnUpdate, Update, tell
from .warm_start import take_weights

_PICTURES = 5  # in TensorBoard, over a whole run
_RECORDED_STEPS = 200
_TESTS = 10  # of strength, over a whole run of self-play
_TRACKED_STEPS = 256  # that a user's normalising layers see after an update


@within_memory()
def start_run(config: Config, path: Path | None, on_update: OnUpdate | None) -> Run:
    """A new run gets its folder only once it is known to work."""
    with ExitStack() as stack:
        trainer = Trainer(config, ready := config.loaded(), None, stack)
        text = replace(config, digests=ready.digests).to_toml()
        path = path or fresh_folder(config.task.name, config.algo)
        stack.enter_context(new_run(path, text))
        return trainer.run(path, on_update)


@within_memory()
def resume_run(
    config: Config, path: Path, on_update: OnUpdate | None, stored: Config | None = None
) -> Run:
    """Where `config` may differ from the `stored` one, the run's own file follows it."""
    with ExitStack() as stack:
        stack.enter_context(locked(path, RUN))
        saved = Checkpoint.load(path / CHECKPOINT) if (path / CHECKPOINT).exists() else None
        if stored is not None and saved is not None:
            settings = extended(stored.settings, config.settings, saved.progress)
            config = replace(config, settings=settings)
        trainer = Trainer(config, config.loaded(path), saved, stack)
        if stored is not None:
            kept = {name: getattr(stored.settings, name) for name in ("device", "network")}
            if (settings := replace(config.settings, **kept)) != stored.settings:
                write_atomically(
                    path / CONFIG, replace(stored, settings=settings).to_toml().encode()
                )
        return trainer.run(path, on_update)


class Trainer:
    """`ready` is the `config`, loaded. Until the `stack` closes, the envs stay open."""

    def __init__(
        self, config: Config, ready: Config, saved: Checkpoint | None, stack: ExitStack
    ) -> None:
        self.config, self._loaded = config, ready
        self.settings = settings = config.settings
        self.task = ready.task.with_defaults({LIMIT: settings.episode_steps})
        self.progress, self._has_games = Progress(), False
        self._device = choose_device(settings.device)
        self._validation = Validation(ready.task, settings) if settings.eval_every else None
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        with self._turn(0):
            self._set_up(saved, stack)

    def _set_up(self, saved: Checkpoint | None, stack: ExitStack) -> None:
        config, settings, task = self.config, self.settings, self.task
        envs = stack.enter_context(closing(make_envs(task, settings.num_envs)))
        self.game, is_self_play = driver_of(envs).game, driver_of(envs).both_seats
        self._has_rivals = is_self_play and settings.strength_games > 0
        agent, reads = new_agent(self._loaded, envs, saved)
        if self._loaded.source is not None and saved is None:
            take_weights(agent, reads, self._loaded.source, str(settings.init))
        self.agent = agent.to(self._device)
        if is_self_play and self.game is None:
            # An outside game need not be zero-sum, so the agent meets itself as an opponent.
            seated = task.with_options(opponent=NetworkPolicy(agent, False), seat="random")
            envs = stack.enter_context(closing(make_envs(seated, settings.num_envs)))
            driver_of(envs).reset(0)
        self.driver = driver_of(envs)
        self.learner = config.learner.load()(agent, settings, envs, reads if self.game else None)
        self.origin = Origin(task.name, self._options_within(), reads, self.learner.simulations)
        self._checkpoint()  # state that cannot be saved fails before a folder is made
        if saved is not None:
            self._restore(saved)

    def run(self, path: Path, on_update: OnUpdate | None) -> Run:
        progress, settings = self.progress, self.settings
        note_versions(path)
        log, history = MetricWriter(path), History(path)
        log.begin(self.config, progress.steps)
        saved_at = self._save(path)
        controls = Controls(self._copy_policy, lambda own: log.add_metrics(own, progress.steps))
        while fraction_done(settings, progress) < 1 and not controls.is_stopped:
            before = replace(progress)
            with self._turn(progress.updates + 1):
                metrics = self.learn_once()
                metrics |= self._watch(before, log)
            log.add_metrics(metrics, progress.steps)
            done, is_kept = (
                fraction_done(settings, progress),
                self._is_due("checkpoint_every", before),
            )
            is_late = time.monotonic() - saved_at >= settings.checkpoint_seconds
            if done >= 1 or is_late or is_kept or GREEDY_SCORE in metrics:
                saved_at = self._save(path, history, is_kept, metrics.get(GREEDY_SCORE))
            if on_update is not None:
                update = Update(path, done, progress.steps, progress.episodes, metrics)
                tell(on_update, update, controls)
        if controls.is_stopped:
            self._save(path)
        with self._turn(progress.updates + 1):
            self._draw_results(path)
        policy = policy_of(self.agent.cpu(), self.config.task, self.origin, RunOptions())
        if settings.network != "custom":
            vars(policy)["_spec"] = folder_spec(path)
        return Run(path, policy, progress.steps, progress.episodes, progress.seconds)

    def learn_once(self) -> dict[str, float]:
        started, progress, settings = time.perf_counter(), self.progress, self.settings
        self.learner.fraction_done = fraction_done(settings, progress)
        if settings.decay_steps is not None:
            self.learner.fraction_done = min(1.0, progress.steps / settings.decay_steps)
        seeds = game_seeds(settings.seed, Stream.TRAINING, settings.num_envs, progress.updates + 1)
        experience = self.learner.collect(None if self._has_games else seeds)
        self._has_games = isinstance(experience, Rollout) and experience.is_segment
        steps = experience.steps  # none, if every env spent the segment on an autoreset
        metrics = as_floats(self.learner.update(experience)) if steps else {}
        for tag, value in metrics.items():
            if not math.isfinite(value):
                raise _diverged(f"{tag} is {value}")
        if steps and isinstance(self.agent, Custom) and isinstance(experience, Rollout):
            seen = row_of(
                experience.flat_observations, torch.randperm(steps)[:_TRACKED_STEPS].numpy()
            )
            space, shape = self.driver.envs.single_observation_space, self.agent.architecture.shape
            self.agent.track_statistics(self.learner.tensor(as_inputs(space, seen, shape)))
        seconds = time.perf_counter() - started
        progress.updates += 1
        progress.steps += steps
        progress.episodes += len(experience.episodes)
        progress.seconds += seconds
        return _episode_metrics(experience) | metrics | {SPEED: steps / seconds}

    @contextmanager
    def _turn(self, update: int) -> Iterator[None]:
        """An update follows from its number and the checkpoint, which makes resuming exact.

        It does so whatever the caller, or a run on another thread, has done to torch.
        """
        seed = game_seeds(self.settings.seed, Stream.NETWORK, 1, update)[0]
        with seeded(seed, self._device), torch.inference_mode(False), torch.enable_grad():
            if torch.get_num_threads() != self.settings.threads:
                torch.set_num_threads(self.settings.threads)
            yield

    def _watch(self, before: Progress, log: MetricWriter) -> dict[str, float]:
        """The tests and pictures that have fallen due since `before`."""
        then, now = (fraction_done(self.settings, each) for each in (before, self.progress))
        metrics: dict[str, float] = {}
        if self._has_rivals and (then == 0 or int(now * _TESTS) > int(then * _TESTS)):
            metrics |= measure_strength(self.task, self.settings, self.learner.policy)
        if self._validation and self._is_due("eval_every", before):
            metrics |= self._validation.metrics(self._greedy_policy())
        if self.game and int(now * _PICTURES) > int(then * _PICTURES):
            log.add_picture("play", filmstrip(self._record()), self.progress.steps)
        return metrics

    def _is_due(self, setting: str, before: Progress) -> bool:
        """At the first update to reach each multiple of the setting, and at the last."""
        if (every := getattr(self.settings, setting)) is None:
            return False
        is_last = fraction_done(self.settings, self.progress) >= 1
        return is_last or self.progress.steps // every > before.steps // every

    def _greedy_policy(self) -> Policy:
        return policy_of(self.agent, self.config.task, self.origin, RunOptions(simulations=0))

    def _copy_policy(self) -> Policy:
        return policy_of(deepcopy(self.agent).cpu(), self.config.task, self.origin, RunOptions())

    def _options_within(self) -> dict[str, Any] | None:
        """Of our game inside a user's env, so that the run can play it bare."""
        if self.game is None or self.task.native:
            return None
        seating = {k: v for k, v in self.task.options.items() if k in SEATING}
        given = {k: v for k, v in self.driver.batches[0].given.items() if k != "render_mode"}
        return storable(Task(type(self.game), given | seating).checked().options)

    def _checkpoint(self) -> Checkpoint:
        tensors = {f"agent.{name}": value for name, value in self.agent.state_dict().items()}
        if isinstance(self.agent, Custom):  # a function that builds the module is given them again
            space = input_space(self.driver.envs.single_observation_space)
            tensors["bounds"] = torch.tensor(np.stack([space.low, space.high]))
        if self._has_games and can_save_games(self.task):
            tensors |= save_games(self.driver)
        state = packed(self.learner, "learner", tensors)
        return Checkpoint(self.agent.architecture, self.progress, tensors, self.origin, state)

    def _save(
        self,
        path: Path,
        history: History | None = None,
        is_kept: bool = False,
        score: float | None = None,
    ) -> float:
        """The history first: after a kill in between, resuming repeats the update and mends it."""
        checkpoint = self._checkpoint()
        if name := checkpoint.diverged_tensor():  # the last step can do it, with a finite loss
            raise _diverged(f"{name} is not finite")
        if self.progress.updates:
            keep(path)
        if history and is_kept:
            history.add(checkpoint)
        if history and score is not None:
            history.offer(checkpoint, score)
        checkpoint.save(path / CHECKPOINT)
        return time.monotonic()

    def _restore(self, saved: Checkpoint) -> None:
        self.progress = saved.progress
        try:
            self.learner.load_state_dict(learners_state(saved))
            self._has_games = restore_games(self.driver, saved.tensors)
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(f"the checkpoint is damaged, or another learner's: {error}") from None

    def _record(self) -> list[Scene]:
        return record(self._loaded.task, self._greedy_policy(), self.settings.seed, _RECORDED_STEPS)

    def _draw_results(self, path: Path) -> None:
        task = self.config.task
        title = f"{self.config.algo} on {task.label} {describe_options(storable(task.options))}"
        tag, label = SCORE, f"{self.game.score_name if self.game else 'return'} a training episode"
        if self._has_rivals:
            rival = rivals_of(task.kind)[-1]
            tag, label = STRENGTH + rival, f"fraction of the points against {rival}"
        save_curve(path, path / CURVE, title, tag, label)
        if self.game:
            save_gif(self._record(), path / ANIMATION)


def _diverged(cause: str) -> UsageError:
    return UsageError(
        f"training diverged ({cause}); the last good checkpoint is kept. Try a lower learning_rate"
    )


def _episode_metrics(experience: Experience) -> dict[str, float]:
    if not experience.episodes:
        return {}
    columns = [(each.score, each.total_reward, each.steps) for each in experience.episodes]
    tags = (SCORE, "episode/return", "episode/length")
    return dict(zip(tags, np.mean(columns, axis=0).tolist(), strict=True))
