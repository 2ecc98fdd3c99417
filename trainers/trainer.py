"""The cycle that every learner goes through: collect, update, log, checkpoint."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from ..common.errors import UsageError
from ..common.options import describe_options
from ..common.seeds import Stream, game_seeds
from ..envs.registry import find_name
from ..envs.rendering.picture import Scene
from ..evaluation.replays import recording
from ..policies.networks.checkpoint import Checkpoint, Progress
from ..policies.runs import RunOptions
from ..rollouts.drivers import driver_of
from ..rollouts.environments import has_own_limit, make_envs
from . import folders as runs
from . import metrics as figures
from . import strength
from .algorithms.learner import Experience, Learner, choose_device
from .config import Config
from .footprint import require_memory_for_run
from .networks import new_agent
from .unfinished import restore_games, save_games

_PICTURES = 5  # in TensorBoard, over a whole run
_RECORDED_STEPS = 200
_TESTS = 10  # of strength, over a whole run of self-play


@dataclass(frozen=True)
class Update:
    """What `train`'s `on_update` is told."""

    path: Path
    share_done: float
    steps: int
    episodes: int
    figures: Mapping[str, float]  # by their TensorBoard tags


OnUpdate = Callable[[Update], None]


class Trainer:
    """A context manager: inside it, torch's threads and generator are the run's own."""

    def __init__(self, config: Config, network: nn.Module | None, resumed: Path | None) -> None:
        if network is not None and not isinstance(network, nn.Module):
            raise UsageError(f"network must be a torch.nn.Module, not {type(network).__name__}")
        self.config, self.settings, self._network = config, config.settings, network
        self.progress, self._has_games = Progress(), False
        has_checkpoint = resumed is not None and (resumed / runs.CHECKPOINT).exists()
        self._saved = (
            Checkpoint.load(resumed / runs.CHECKPOINT) if resumed and has_checkpoint else None
        )

    def __enter__(self) -> Self:
        device = choose_device(self.settings.device)
        with ExitStack() as stack:
            stack.enter_context(torch.random.fork_rng(devices=[]))
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(self.settings.threads)
            envs = make_envs(self.config.game, self.settings.num_envs, self._env_options())
            self.envs = stack.enter_context(closing(envs))
            self.game = driver_of(self.envs).game
            self._seed_torch(0)
            saved = self._saved.architecture if self._saved else None
            agent = new_agent(self.config, self.envs, self._network, saved).to(device)
            self.learner: Learner[Any] = self.settings.learner_class()(agent, self.settings)
            self.learner.meet(self.game, self.config.observation, self.config.is_self_play)
            require_memory_for_run(self.learner, self.envs)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def run(self, path: Path, on_update: OnUpdate | None) -> runs.Run:
        self.restore()
        progress = self.progress
        with closing(figures.MetricWriter(path)) as log:
            log.begin(self.config, progress.steps)
            saved_at = self._save(path)
            while (before := self._share_done()) < 1:
                logged = self.learn_once()
                share = self._share_done()
                if before == 0 or int(share * _TESTS) > int(before * _TESTS):
                    logged |= self._strength()
                log.add_metrics(logged, progress.steps)
                if self.game and int(share * _PICTURES) > int(before * _PICTURES):
                    log.add_picture("play", recording.filmstrip(self._record()), progress.steps)
                if share >= 1 or time.monotonic() - saved_at >= self.settings.checkpoint_seconds:
                    saved_at = self._save(path)
                if on_update is not None:
                    on_update(Update(path, share, progress.steps, progress.episodes, logged))
        self._draw_results(path)
        policy = runs.policy_of(self.learner.agent.cpu().eval(), self.config)
        return runs.Run(path, policy, progress.steps, progress.episodes, progress.seconds)

    def learn_once(self) -> dict[str, float]:
        """An update follows from its number and the checkpoint, which makes resuming exact."""
        started, progress, settings = time.perf_counter(), self.progress, self.settings
        annealed = self.learner.anneal(self._share_done())
        self._seed_torch(progress.updates + 1)
        seeds = game_seeds(settings.seed, Stream.TRAINING, settings.num_envs, progress.updates + 1)
        self.learner.agent.eval()
        experience = self.learner.collect(self.envs, None if self._has_games else seeds)
        self._has_games = self.learner.keeps_games
        self.learner.agent.train()
        logged = self.learner.update(experience)
        for tag, value in logged.items():
            if not math.isfinite(value):
                raise _diverged(f"{tag} is {value}")
        steps, seconds = experience.steps, time.perf_counter() - started
        progress.updates += 1
        progress.steps += steps
        progress.episodes += len(experience.episodes)
        progress.seconds += seconds
        speed = {"train/steps_per_second": steps / seconds}
        return _episode_figures(experience) | logged | annealed | speed

    def _share_done(self) -> float:
        steps, episodes = self.settings.steps or math.inf, self.settings.episodes or math.inf
        return min(1.0, max(self.progress.steps / steps, self.progress.episodes / episodes))

    def _env_options(self) -> dict[str, object]:
        options, cap = dict(self.config.env), self.settings.episode_steps
        if find_name(self.config.game):
            return {"max_episode_steps": cap, **options, "mask_in_observation": False}
        # An outside env's own limit is part of its task.
        return options if has_own_limit(self.config.game) else {"max_episode_steps": cap, **options}

    def _seed_torch(self, update: int) -> None:
        torch.manual_seed(game_seeds(self.settings.seed, Stream.NETWORK, 1, update)[0])

    def _save(self, path: Path) -> float:
        tensors = self.learner.tensors()
        tensors |= save_games(driver_of(self.envs)) if self._has_games else {}
        checkpoint = Checkpoint(self.learner.agent.architecture, self.progress, tensors)
        if name := checkpoint.diverged_tensor():  # the last step can do it, with a finite loss
            raise _diverged(f"{name} is not finite")
        checkpoint.save(path / runs.CHECKPOINT)
        return time.monotonic()

    def restore(self) -> None:
        """Go on from the checkpoint, if the run has one."""
        if (checkpoint := self._saved) is None:
            return
        self.learner.restore(checkpoint.tensors)
        self.progress = checkpoint.progress
        self._has_games = restore_games(driver_of(self.envs), checkpoint.tensors)

    def _strength(self) -> dict[str, float]:
        if self.game is None or not self.config.is_self_play:
            return {}
        self.learner.agent.eval()
        return strength.measure_strength(self.config, self.game, self.learner.policy)

    def _record(self) -> list[Scene]:
        config = self.config
        policy = runs.policy_of(self.learner.agent.eval(), config, RunOptions(simulations=0))
        return recording.record(
            config.game, policy, config.env, self.settings.seed, _RECORDED_STEPS
        )

    def _draw_results(self, path: Path) -> None:
        config = self.config
        title = f"{config.algo} on {config.game} {describe_options(config.env)}"
        tag, label = (
            figures.SCORE,
            f"{self.game.score_name if self.game else 'return'} a training episode",
        )
        if self.game and config.is_self_play and self.settings.strength_games:
            rival = strength.rivals_of(self.game)[-1]
            tag, label = strength.TAG + rival, f"share of the points against {rival}"
        figures.save_curve(path, path / runs.CURVE, title, tag, label)
        if self.game:
            recording.save_gif(self._record(), path / runs.ANIMATION)


def _diverged(cause: str) -> UsageError:
    return UsageError(
        f"training diverged ({cause}); the last good checkpoint is kept. Try a lower learning_rate"
    )


def _episode_figures(experience: Experience) -> dict[str, float]:
    if not experience.episodes:
        return {}
    columns = [
        (episode.score, episode.total_reward, episode.steps) for episode in experience.episodes
    ]
    tags = (figures.SCORE, "episode/return", "episode/length")
    return dict(zip(tags, np.mean(columns, axis=0).tolist(), strict=True))
