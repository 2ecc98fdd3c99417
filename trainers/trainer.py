"""The cycle that every learner goes through: collect, update, log, checkpoint."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..common.options import describe_options
from ..common.seeds import Stream, game_seeds
from ..envs.rendering.picture import Scene
from ..envs.task import LIMIT, SEATING, Task
from ..evaluation.replays.recording import filmstrip, record, save_gif
from ..policies.networks.checkpoint import Checkpoint, Origin, Progress
from ..policies.networks.custom import Custom
from ..policies.networks.inputs import as_inputs, input_space
from ..policies.networks.policy import NetworkPolicy
from ..policies.run_files import CHECKPOINT
from ..policies.runs import RunOptions, policy_of
from ..rollouts.drivers import driver_of
from ..rollouts.environments import make_envs
from ..rollouts.rollout import Rollout
from .config import Config, storable
from .devices import as_floats, choose_device
from .events import SCORE, SPEED, STRENGTH
from .folders import ANIMATION, CURVE, Run, holding, new_folder
from .learner import Experience
from .metrics import MetricWriter, save_curve
from .networks import new_agent
from .states import learners_state, packed
from .strength import measure_strength, rivals_of
from .unfinished import can_save_games, restore_games, save_games

_PICTURES = 5  # in TensorBoard, over a whole run
_RECORDED_STEPS = 200
_TESTS = 10  # of strength, over a whole run of self-play
_TRACKED_STEPS = 256  # that a user's normalising layers see after an update


@dataclass(frozen=True)
class Update:
    """What `train`'s `on_update` is told."""

    path: Path
    share_done: float
    steps: int
    episodes: int
    figures: Mapping[str, float]  # the metrics, by their TensorBoard tags


OnUpdate = Callable[[Update], None]


def train_run(
    config: Config, path: Path | None, on_update: OnUpdate | None, resume: bool = False
) -> Run:
    """A new run gets its folder only once it is known to work; a resumed one locks it at once."""
    with ExitStack() as stack:
        saved = None
        if resume and path is not None:
            stack.enter_context(holding(path, new=None))
            saved = Checkpoint.load(path / CHECKPOINT) if (path / CHECKPOINT).exists() else None
        trainer = Trainer(config, saved, stack)
        path = path or new_folder(config.task.name, config.algo)
        if not resume:
            stack.enter_context(holding(path, new=config))
        return trainer.run(path, on_update)


class Trainer:
    """Until the `stack` closes, torch's threads and generator are the run's own."""

    def __init__(self, config: Config, saved: Checkpoint | None, stack: ExitStack) -> None:
        self.config, self._loaded = config, config.loaded()
        self.settings = settings = config.settings
        self.task = task = self._loaded.task.with_defaults({LIMIT: settings.episode_steps})
        self.progress, self._has_games = Progress(), False
        self._device = choose_device(settings.device)
        stack.enter_context(torch.random.fork_rng(devices=[]))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(settings.threads)
        envs = stack.enter_context(closing(make_envs(task, settings.num_envs)))
        self.game, is_self_play = driver_of(envs).game, driver_of(envs).both_seats
        self._has_rivals = is_self_play and settings.strength_games > 0
        self._seed_torch(0)
        agent, reads = new_agent(self._loaded, envs, saved)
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
        progress = self.progress
        with closing(MetricWriter(path)) as log:
            log.begin(self.config, progress.steps)
            saved_at = self._save(path)
            while (before := self._fraction_done()) < 1:
                metrics = self.learn_once()
                done = self._fraction_done()
                if self._has_rivals and (before == 0 or int(done * _TESTS) > int(before * _TESTS)):
                    metrics |= measure_strength(self.task, self.settings, self.learner.policy)
                log.add_metrics(metrics, progress.steps)
                if self.game and int(done * _PICTURES) > int(before * _PICTURES):
                    log.add_picture("play", filmstrip(self._record()), progress.steps)
                if done >= 1 or time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                    saved_at = self._save(path)
                if on_update is not None:
                    on_update(Update(path, done, progress.steps, progress.episodes, metrics))
        self._draw_results(path)
        policy = policy_of(self.agent.cpu(), self.config.task, self.origin, RunOptions())
        if self.settings.network != "custom":
            vars(policy)["_spec"] = str(path)
        return Run(path, policy, progress.steps, progress.episodes, progress.seconds)

    def learn_once(self) -> dict[str, float]:
        """An update follows from its number and the checkpoint, which makes resuming exact."""
        started, progress, settings = time.perf_counter(), self.progress, self.settings
        self.learner.fraction_done = self._fraction_done()
        self._seed_torch(progress.updates + 1)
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

    def _fraction_done(self) -> float:
        steps, episodes = self.settings.steps or math.inf, self.settings.episodes or math.inf
        return min(1.0, max(self.progress.steps / steps, self.progress.episodes / episodes))

    def _seed_torch(self, update: int) -> None:
        # Seeding every kind of device would slow a small update by a few percent.
        generators = torch.default_generator if self._device.type == "cpu" else torch
        generators.manual_seed(game_seeds(self.settings.seed, Stream.NETWORK, 1, update)[0])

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

    def _save(self, path: Path) -> float:
        checkpoint = self._checkpoint()
        if name := checkpoint.diverged_tensor():  # the last step can do it, with a finite loss
            raise _diverged(f"{name} is not finite")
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
        policy = policy_of(self.agent, self.config.task, self.origin, RunOptions(simulations=0))
        return record(self._loaded.task, policy, self.settings.seed, _RECORDED_STEPS)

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
