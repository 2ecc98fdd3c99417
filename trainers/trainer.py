"""The cycle that every learner goes through, collect and update, and its state as a checkpoint."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from ..common.arrays import row_of
from ..common.errors import UsageError
from ..common.seeds import Stream, game_seeds
from ..common.workers.pool import Pool
from ..envs.task import LIMIT, SEATING, Task
from ..envs.wrappers.effects import Effect
from ..envs.wrappers.stack import WrapperStack
from ..policies.networks.checkpoint import WRAPPERS, Checkpoint, Origin, Progress, under
from ..policies.networks.custom import Custom
from ..policies.networks.inputs import input_space
from ..policies.networks.packing import as_tensors, from_tensors, packed
from ..policies.networks.policy import NetworkPolicy
from ..policies.networks.seeding import seeded
from ..policies.policy import OBSERVATION, Policy
from ..policies.runs import RunOptions, policy_of
from ..rollouts.drivers import Envs, driver_of
from ..rollouts.environments import loaded, make_envs
from ..rollouts.rollout import Rollout
from .actors import segments
from .config import Config, storable
from .devices import as_floats, choose_device, faster_device
from .events import SCORE, SPEED
from .history import Validation
from .ladder import Ladder
from .learner import Experience
from .networks import games_observation, new_agent
from .opponents import OpponentPool
from .resuming import fraction_done
from .states import learners_state
from .unfinished import can_save_games, restore_games, save_games
from .warm_start import take_weights, take_wrappers

_TRACKED_STEPS = 256  # that a user's normalising layers see after an update
_TRAINING_WRAPPERS = f"{WRAPPERS}.training"


class Trainer:
    """`ready` is the `config`, loaded. Until the `stack` closes, the envs stay open."""

    def __init__(
        self, config: Config, ready: Config, saved: Checkpoint | None, stack: ExitStack
    ) -> None:
        self.config, self.loaded = config, ready
        self.settings = settings = config.settings
        self.task = ready.task.with_defaults({LIMIT: settings.episode_steps})
        self.progress, self._has_games = Progress(), False
        self._segments: Iterator[Experience] | None = None  # from actors
        self._device = choose_device("cpu" if settings.device == "auto" else settings.device)
        self.is_whole = True  # a checkpoint made now would resume as the last update left the run
        self.validation = Validation(ready.task, settings) if settings.eval_every else None
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        with self.turn(0):
            self._set_up(saved, stack)

    def _set_up(self, saved: Checkpoint | None, stack: ExitStack) -> None:
        config, settings, task = self.config, self.settings, self.task
        envs = stack.enter_context(closing(make_envs(task, settings.num_envs)))
        self.game, is_self_play = driver_of(envs).game, driver_of(envs).both_seats
        self.has_rivals = is_self_play and settings.strength_games > 0
        self.ladder = Ladder(task, settings) if self.has_rivals else None
        self.driver, self._wrappers = driver_of(envs), self._watch(envs)
        agent = new_agent(self.loaded, envs, self._wrappers, saved)
        source = self.loaded.source if saved is None else None
        if source is not None:
            take_weights(agent, self._reads(), source, str(settings.init))
        if settings.device == "auto":
            self._device = choose_device(faster_device(agent, settings.num_envs, settings.threads))
        self.agent = agent.to(self._device)
        self._pool = None
        if size := getattr(settings, "opponent_pool", 0):
            if not is_self_play:
                raise UsageError(
                    "opponent_pool is self-play: it needs two seats, and opponent=none"
                )
            self._pool = OpponentPool(agent, size, settings.num_envs)
        # An outside game need not be zero-sum, so there too the agent meets itself as an opponent.
        self._require_plain_wrappers()
        if self._pool or (is_self_play and self.game is None):
            rival = self._pool or NetworkPolicy(agent, greedy=False)
            seated = task.with_options(opponent=rival, seat="random")
            envs = stack.enter_context(closing(make_envs(seated, settings.num_envs)))
            self.driver, self._wrappers = driver_of(envs), self._watch(envs)
            self.driver.reset(0)
        if source is not None:
            take_wrappers(envs, source, str(settings.init))
        observation = games_observation(self.driver, self._wrappers)
        with seeded(self._seed(0), self._device):  # `auto` has only now found its device
            self.learner = config.learner.load()(agent, settings, envs, observation)
        self.checkpoint()  # state that cannot be saved fails before a folder is made
        if saved is not None:
            self._restore(saved)

    def _watch(self, envs: Envs) -> WrapperStack:
        return WrapperStack(envs, self.task.own_wrappers, self.game is not None)

    def _require_plain_wrappers(self) -> None:
        """For whoever plays beneath them. A wrapper may show what it does only in time."""
        if self.settings.self_play_only and self.game is not None:
            why, effect = "alphazero searches the bare game for its result", Effect.REWARD
        elif self._pool and not self.task.is_aec:
            why, effect = "the past selves of an opponent_pool play the bare game", Effect.NONE
        else:
            return
        for name in self._wrappers.names(Effect.AGENT | effect):
            raise UsageError(f"{why}, so it cannot train under {name}")

    def share_play(self, pool: Pool, stack: ExitStack) -> None:
        """Let actors play from now on. The games that were under way here are dropped."""
        if not self.settings.self_play_only:
            raise UsageError("only alphazero plays on workers; a sweep shares out whole runs")
        played = segments(self.learner, loaded(self.task), pool, self.progress.updates)
        self._segments, self._has_games = stack.enter_context(closing(played)), False

    def learn_once(self) -> dict[str, float]:
        started, progress, settings = time.perf_counter(), self.progress, self.settings
        self.learner.fraction_done = fraction_done(settings, progress)
        if settings.decay_steps is not None:
            self.learner.fraction_done = min(1.0, progress.steps / settings.decay_steps)
        seeds = self.task.seeds(
            settings.seed, Stream.TRAINING, settings.num_envs, progress.updates + 1
        )
        self.is_whole = not self._saves_games
        if self._segments is None:
            experience = self.learner.collect(None if self._has_games else seeds)
            self._has_games = getattr(experience, "is_segment", False)
        else:
            experience = next(self._segments)
        steps = experience.steps  # none, if every env spent the segment on an autoreset
        self.is_whole = False
        self._require_plain_wrappers()
        metrics = as_floats(self._update(experience)) if steps else {}
        for tag, value in metrics.items():
            if not math.isfinite(value):
                raise diverged(f"{tag} is {value}")
        if steps and isinstance(self.agent, Custom) and isinstance(experience, Rollout):
            rows = torch.randperm(steps)[:_TRACKED_STEPS].numpy()
            seen = row_of(experience.flat_observations, rows)
            inputs = self.agent.architecture.inputs(self.driver.envs.single_observation_space, seen)
            self.agent.track_statistics(self.learner.tensor(inputs))
        if self._pool:
            self._pool.record(experience.episodes)
            if (progress.updates + 1) % self.learner.settings.pool_updates == 0:
                self._pool.add_agent()
        seconds = time.perf_counter() - started
        progress.updates += 1
        progress.steps += steps
        progress.episodes += len(experience.episodes)
        progress.seconds += seconds
        progress.last_steps, self.is_whole = steps, True
        return _episode_metrics(experience) | metrics | {SPEED: steps / seconds}

    def _update(self, experience: Experience) -> Mapping[str, Any]:
        self.agent.is_learning = True
        try:
            return self.learner.update(experience)
        finally:
            self.agent.is_learning = False

    @contextmanager
    def turn(self, update: int) -> Iterator[None]:
        """An update follows from its number and the checkpoint, which makes resuming exact.

        It does so whatever the caller, or a run on another thread, has done to torch.
        """
        with (
            seeded(self._seed(update), self._device),
            torch.inference_mode(False),
            torch.enable_grad(),
        ):
            if torch.get_num_threads() != self.settings.threads:
                torch.set_num_threads(self.settings.threads)
            yield

    def _seed(self, update: int) -> int:
        return game_seeds(self.settings.seed, Stream.NETWORK, 1, update)[0]

    @property
    def origin(self) -> Origin:
        """As the wrappers are now. A search cannot go by a critic of other rewards."""
        simulations = None if self._wrappers.names(Effect.REWARD) else self.learner.simulations
        where = self.task.name, self._options_within()
        return Origin(*where, self._reads(), simulations, self._wrappers.of_agent())

    def _reads(self) -> str | None:
        if not all(each.is_portable for each in self._wrappers.of_agent()):
            return None
        return self.driver.batches[0].options.observation if self.game else OBSERVATION

    def policy(self, **options: Any) -> Policy:
        """As the run's folder would give it, with these options. It shares the agent."""
        return policy_of(self.agent, self.config.task, self.origin, RunOptions(**options))

    def copy_policy(self) -> Policy:
        return policy_of(deepcopy(self.agent).cpu(), self.config.task, self.origin, RunOptions())

    def _options_within(self) -> dict[str, Any] | None:
        """Of our game inside a user's env, so that the run can play it bare."""
        if self.game is None or self.task.native:
            return None
        seating = {k: v for k, v in self.task.options.items() if k in SEATING}
        given = {k: v for k, v in self.driver.batches[0].given.items() if k != "render_mode"}
        return storable(Task(type(self.game), given | seating).checked().options)

    def checkpoint(self) -> Checkpoint:
        tensors = {f"agent.{name}": value for name, value in self.agent.state_dict().items()}
        if isinstance(self.agent, Custom):  # a function that builds the module is given them again
            space = input_space(self.driver.envs.single_observation_space)
            tensors["bounds"] = torch.tensor(np.stack([space.low, space.high]))
        if self._saves_games:
            tensors |= save_games(self.driver)
        if wrapped := self._wrappers.state_dict():
            if self._saves_games and self._wrappers.names(Effect.OBSERVATION):
                wrapped["observations"] = self.driver.observe(np.arange(self.driver.size))[0]
            tensors |= as_tensors(wrapped, _TRAINING_WRAPPERS)
        for name, part in self._parts().items():
            tensors |= {name + key: value for key, value in part.state_dict().items()}
        state = packed(self.learner, "learner", tensors, self._device)
        return Checkpoint(self.agent.architecture, self.progress, tensors, self.origin, state)

    @property
    def _saves_games(self) -> bool:
        return self._has_games and can_save_games(self.task)

    def _parts(self) -> dict[str, Any]:
        """What else a checkpoint holds, by the start of its tensors' names."""
        parts = {"pool.": self._pool, "ladder.": self.ladder}
        return {name: part for name, part in parts.items() if part is not None}

    def _restore(self, saved: Checkpoint) -> None:
        self.progress = saved.progress
        try:
            self.learner.load_state_dict(learners_state(saved))
            for name, part in self._parts().items():
                part.load_state_dict(under(name, saved.tensors))
            self._has_games = restore_games(self.driver, saved.tensors)
            if _TRAINING_WRAPPERS in saved.tensors:
                wrapped = from_tensors(saved.tensors, _TRAINING_WRAPPERS)
                self._wrappers.load_state_dict(wrapped)
                if "observations" in wrapped:
                    self.driver.show(wrapped["observations"])
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UsageError(f"the checkpoint is damaged, or another learner's: {error}") from None


def device_of(config: Config) -> str:
    """The name of the one that a run of this loaded config will train on."""
    settings = config.settings
    if settings.device != "auto" or not torch.cuda.device_count():
        return settings.device.replace("auto", "cpu")
    with closing(make_envs(config.task, settings.num_envs)) as envs, seeded(0):
        wrappers = WrapperStack(envs, config.task.own_wrappers, config.task.kind is not None)
        agent = new_agent(config, envs, wrappers, None)
    return faster_device(agent, settings.num_envs, settings.threads)


def diverged(cause: str) -> UsageError:
    return UsageError(
        f"training diverged ({cause}); the last good checkpoint is kept. Try a lower learning_rate"
    )


def _episode_metrics(experience: Experience) -> dict[str, float]:
    if not experience.episodes:
        return {}
    columns = [(each.score, each.total_reward, each.steps) for each in experience.episodes]
    tags = (SCORE, "episode/return", "episode/length")
    return dict(zip(tags, np.mean(columns, axis=0).tolist(), strict=True))
