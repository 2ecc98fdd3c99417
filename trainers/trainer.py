"""The one trainer: it repeats a learner's `collect` and `update`, and keeps the run's folder."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..common.folders import keep
from ..common.interrupts import deferring_interrupts
from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..envs.task import LIMIT, SEATING, Task
from ..envs.wrappers.effects import Effect
from ..envs.wrappers.stack import WrapperStack
from ..policies.networks.agent import Agent
from ..policies.networks.custom import Custom
from ..policies.networks.inputs import input_space
from ..policies.networks.policy import NetworkPolicy
from ..policies.networks.seeding import seeded
from ..policies.policy import OBSERVATION, Policy
from ..policies.runs.checkpoint import Checkpoint, under
from ..policies.runs.events import SCORE, SPEED
from ..policies.runs.metadata import Progress, RunMetadata
from ..policies.runs.packing import packed
from ..policies.runs.playing import RunOptions, policy_of
from ..policies.runs.run import Run, folder_spec
from ..rollouts.environments import loaded, make_envs
from ..rollouts.rollout import Rollout
from ..rollouts.steppers import stepper_of
from .agents.devices import as_floats, choose_device, faster_device
from .agents.networks import calibration_steps, games_observation, new_agent
from .learners.learner import Experience
from .learners.state_dicts import from_format_4
from .runs.config import Config, storable
from .runs.folders import SCORE_FILE, note_versions
from .runs.history import AGAINST_BEST, GREEDY_SCORE, History
from .runs.metrics import MetricWriter
from .runs.monitor import Monitor
from .runs.resuming import fraction_done, is_due
from .runs.saved_envs import can_save_games, restore_envs, save_envs
from .runs.updates import Controls, OnUpdate, Update, tell
from .runs.warm_start import take_weights, take_wrappers
from .selfplay.actors import segments
from .selfplay.opponents import OpponentPool

_TRACKED_STEPS = 256  # of each update's, that running statistics see
_STOPPING = "finishing this update, to save it; interrupt again to stop at once"


class Trainer:
    """`ready` is the `config`, loaded. Until the `stack` closes, the envs stay open."""

    def __init__(
        self, config: Config, ready: Config, saved: Checkpoint | None, stack: ExitStack
    ) -> None:
        self.config, self.settings, self._stack = config, config.settings, stack
        self.task = ready.task.with_defaults({LIMIT: self.settings.episode_steps})
        self.progress, self._has_games = Progress(), False
        self._segments: Iterator[Experience] | None = None  # from actors
        self._device = choose_device(self.settings.device.replace("auto", "cpu"))
        self._is_whole = True  # a checkpoint made now would resume as the last update left the run
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        with self._turn(0):
            self._set_up(ready, saved)
            self.checkpoint()  # state that cannot be saved fails before a folder is made
            if saved is not None:
                self._restore(saved)

    def train(self, run: Run, on_update: OnUpdate | None) -> Run:
        """Until the budget is spent, or `on_update` stops it."""
        note_versions(run.path)
        self._run, self._log, self._history = run, MetricWriter(run.path), History(run)
        self._log.begin(self.config, self.progress.steps)
        self._save()
        if self._done < 1:
            (run.path / SCORE_FILE).unlink(
                missing_ok=True
            )  # a sweep's, of weights that will change
        controls = Controls(
            self._copy_policy, lambda own: self._log.add_metrics(own, self.progress.steps)
        )
        while self._done < 1 and not controls.is_stopped:
            with deferring_interrupts(_STOPPING, self._save_latest), self._saving_on_error():
                metrics = self._advance()
                if on_update is not None:
                    counts = self._done, self.progress.steps, self.progress.episodes
                    tell(on_update, Update(run.path, *counts, metrics), controls)
        self._save_latest()
        with self._turn(self.progress.updates + 1):
            self._monitor.draw_results(run, self.config)
        self.agent.cpu()
        run.progress, run.policy = self.progress, self._policy()
        if self.settings.network != "custom":
            vars(run.policy)["_spec"] = folder_spec(run)
        return run

    def _advance(self) -> dict[str, float]:
        """One update, with its logs, and a checkpoint if that is due."""
        settings, before, now = self.settings, replace(self.progress), self.progress
        with self._turn(before.updates + 1):
            metrics = self.learn_once()
            metrics |= self._monitor.measure(self._run, self._log, before, now)
        self._log.add_metrics(metrics, now.steps)
        is_kept = is_due(settings.checkpoint_every, settings, before, now)
        is_late = time.monotonic() - self._saved_at >= settings.checkpoint_seconds
        if is_late or is_kept or GREEDY_SCORE in metrics or self._done >= 1:
            self._save(is_kept, metrics)
        return metrics

    def learn_once(self) -> dict[str, float]:
        """Collect, and update the agent."""
        started, progress, settings = time.perf_counter(), self.progress, self.settings
        self.learner.fraction_done = self._done
        if settings.decay_steps is not None:
            self.learner.fraction_done = min(1.0, progress.steps / settings.decay_steps)
        self._is_whole = not self._saves_games
        experience = self._collect()
        self._is_whole = False
        self._require_plain_wrappers()
        # There are no steps if every env spent the segment on an autoreset.
        metrics = self._update(experience) if experience.steps else {}
        if self._pool:
            self._pool.record(experience.episodes)
            if (progress.updates + 1) % self.learner.settings.pool_updates == 0:
                self._pool.add_agent()
        seconds = time.perf_counter() - started
        progress.add_update(experience.steps, len(experience.episodes), seconds)
        self._is_whole = True
        return _episode_metrics(experience) | metrics | {SPEED: experience.steps / seconds}

    def _collect(self) -> Experience:
        if self._segments is not None:
            return next(self._segments)
        settings, update = self.settings, self.progress.updates + 1
        seeds = self.task.seeds(settings.seed, Stream.TRAINING, settings.num_envs, update)
        experience = self.learner.collect(None if self._has_games else seeds)
        self._has_games = getattr(experience, "is_segment", False)
        return experience

    def _update(self, experience: Experience) -> dict[str, float]:
        self.agent.is_learning = True
        try:
            metrics = as_floats(self.learner.update(experience))
        finally:
            self.agent.is_learning = False
        for tag, value in metrics.items():
            if not math.isfinite(value):
                raise _diverged(f"{tag} is {value}")
        if isinstance(experience, Rollout):
            self._track_statistics(experience)
        return metrics

    def _track_statistics(self, played: Rollout) -> None:
        """Only between updates, so that the agent learns from each segment as it played it.

        A warm start keeps its source's scales, which its weights were fitted to.
        """
        agent, settings = self.agent, self.settings
        is_running = settings.standardise and settings.running_statistics and not settings.init
        is_running &= not agent.architecture.is_sparse
        if not (is_running or isinstance(agent, Custom)):
            return
        rows = torch.randperm(played.steps)[:_TRACKED_STEPS].numpy()
        seen = agent.architecture.inputs(self._space, row_of(played.flat_observations, rows))
        inputs = agent.as_floats(torch.as_tensor(seen, device=agent.device))
        if isinstance(agent, Custom):
            agent.track_statistics(inputs)
        if is_running:
            total = calibration_steps(settings) + self.progress.steps + played.steps
            masks = self.learner.tensor(played.flat_masks[rows], torch.bool)
            agent.track_inputs(inputs, masks, played.steps / total)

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

    @property
    def _done(self) -> float:
        return fraction_done(self.settings, self.progress)

    # Setting up

    def _set_up(self, ready: Config, saved: Checkpoint | None) -> None:
        settings, source = self.settings, ready.source if saved is None else None
        self._open_envs(self.task)
        self.game, is_self_play = self.stepper.game, self.stepper.both_seats
        self._is_self_play = is_self_play
        agent = new_agent(ready, self.stepper.envs, self._wrappers, saved)
        if source is not None:
            take_weights(agent, self._reads(), source, str(settings.init))
        if settings.device == "auto":
            self._device = choose_device(faster_device(agent, settings.num_envs, settings.threads))
        self.agent = agent.to(self._device)
        size = getattr(settings, "opponent_pool", 0)
        if size and not is_self_play:
            raise UsageError("opponent_pool is self-play: it needs two seats, and opponent=none")
        self._pool = OpponentPool(agent, size, settings.num_envs) if size else None
        self._require_plain_wrappers()
        # The agent also meets itself as an opponent in an outside game, which need not be
        # zero-sum, and if it has a memory, which is each seat's own.
        if self._pool or (is_self_play and (self.game is None or agent.recurrence)):
            rival = self._pool or NetworkPolicy(agent, greedy=False)
            self._open_envs(self.task.with_options(opponent=rival, seat="random"))
            self.stepper.reset(0)
        if source is not None:
            take_wrappers(self.stepper.envs, source, str(settings.init))
        observation = games_observation(self.stepper, self._wrappers)
        with self._turn(0):  # `auto` has only now found its device
            self.learner = ready.learner.load()(agent, settings, self.stepper.envs, observation)
        self_play, greedy = self.task if is_self_play else None, lambda: self._policy(simulations=0)
        self._monitor = Monitor(ready, self_play, self.game, self.learner, greedy)

    def _open_envs(self, task: Task) -> None:
        envs = self._stack.enter_context(closing(make_envs(task, self.settings.num_envs)))
        self.stepper, self._space = stepper_of(envs), envs.single_observation_space
        self._wrappers = WrapperStack(envs, self.task.own_wrappers, self.stepper.game is not None)

    def _require_plain_wrappers(self) -> None:
        """For whoever plays beneath them. A wrapper may show what it does only in time."""
        if self.settings.self_play_only and self.game is not None:
            why, effect = "alphazero searches the bare game", Effect.REWARD
        elif self._pool and not self.task.is_aec:
            why, effect = "the past selves of an opponent_pool play the bare game", Effect.NONE
        elif self._is_self_play and self.agent.recurrence and not self.task.is_aec:
            why, effect = (
                "in self-play with memory, the other seat plays the bare game",
                Effect.NONE,
            )
        else:
            return
        for name in self._wrappers.names(Effect.AGENT | effect):
            raise UsageError(f"{why}, so it cannot train under {name}")

    def use_actors(self, pool: Pool) -> None:
        """Let workers play from now on. The games that were under way here are dropped."""
        if not self.settings.self_play_only:
            raise UsageError("only alphazero plays on workers; a sweep shares out whole runs")
        played = segments(self.learner, loaded(self.task), pool, self.progress.updates)
        self._segments, self._has_games = self._stack.enter_context(closing(played)), False

    # The agent, as it will be played

    def _policy(self, agent: Agent | None = None, **options: Any) -> Policy:
        """As the run's folder would give it, with these options. It shares the weights."""
        known = self.config.task, self._metadata(), self.settings.gamma
        return policy_of(self.agent if agent is None else agent, *known, RunOptions(**options))

    def _copy_policy(self) -> Policy:
        return self._policy(deepcopy(self.agent).cpu())

    def _metadata(self) -> RunMetadata:
        """As the wrappers are now. A search cannot go by a critic of other rewards."""
        simulations = None if self._wrappers.names(Effect.REWARD) else self.learner.simulations
        options = None
        if self.game is not None and not self.task.native:  # so that the run can play it bare
            given = {k: v for k, v in self.stepper.batches[0].given.items() if k != "render_mode"}
            given |= {k: v for k, v in self.task.options.items() if k in SEATING}
            options = storable(Task(type(self.game), given).checked().options)
        wrappers = self._wrappers.of_agent()
        return RunMetadata(self.task.name, options, self._reads(), simulations, wrappers)

    def _reads(self) -> str | None:
        if not all(each.is_portable for each in self._wrappers.of_agent()):
            return None
        return self.stepper.batches[0].options.observation if self.game else OBSERVATION

    # Checkpoints

    def checkpoint(self) -> Checkpoint:
        tensors = save_envs(self.stepper, self._wrappers, self._saves_games)
        for name, part in {"agent.": self.agent, **self._parts()}.items():
            tensors |= {name + key: value for key, value in part.state_dict().items()}
        if isinstance(self.agent, Custom):  # a function that builds the module is given them again
            space = input_space(self._space)
            tensors["bounds"] = torch.tensor(np.stack([space.low, space.high]))
        state = packed(self.learner, "learner", tensors, self._device)
        return Checkpoint(self.agent.architecture, self.progress, tensors, self._metadata(), state)

    def _restore(self, saved: Checkpoint) -> None:
        self.progress = saved.progress
        try:
            state = saved.learners_state()
            state = from_format_4(state, self.learner) if saved.version <= 4 else state
            self.learner.load_state_dict(state)
            for name, part in self._parts().items():
                part.load_state_dict(under(name, saved.tensors))
            self._has_games = restore_envs(self.stepper, self._wrappers, saved.tensors)
            if self.agent.recurrence:  # it goes on from what it remembered
                self.stepper.seated = [self.learner.policy]
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(f"the checkpoint is damaged, or another learner's: {error}") from None

    def _parts(self) -> dict[str, Any]:
        """What else a checkpoint holds, by the start of its tensors' names."""
        parts = {"pool.": self._pool, "ladder.": self._monitor.ladder}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def _saves_games(self) -> bool:
        return self._has_games and can_save_games(self.task)

    def _save(self, is_kept: bool = False, metrics: Mapping[str, float] | None = None) -> None:
        """The history first: after a kill in between, resuming repeats the update and mends it."""
        checkpoint = self.checkpoint()
        if name := checkpoint.diverged_tensor():  # the last step can do it, with a finite loss
            raise _diverged(f"{name} is not finite")
        if self.progress.updates:
            keep(self._run.path)
        if is_kept:
            self._history.add(checkpoint)
        if metrics and GREEDY_SCORE in metrics:
            self._history.offer(checkpoint, metrics[GREEDY_SCORE], metrics.get(AGAINST_BEST))
        checkpoint.save(self._run.checkpoint_file())
        self._saved_at, self._saved_updates = time.monotonic(), self.progress.updates

    def _save_latest(self) -> None:
        if self._is_whole and self._saved_updates < self.progress.updates:
            self._save()

    @contextmanager
    def _saving_on_error(self) -> Iterator[None]:
        """Whatever ends the run, what it has learned is saved if it can be."""
        try:
            yield
        except BaseException:
            with suppress(UsageError):  # the first error is the one to tell of
                self._save_latest()
            raise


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
