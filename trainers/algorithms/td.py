"""Temporal-difference learning of afterstate values, with exact targets (see policies/backups.py).

Each step is learned towards the mean over every outcome of chance, so the games need not follow
chance's own odds. An agent that seldom dies learns little from safe positions; under `risk`, an
outcome is therefore drawn in proportion to its probability times U^focus, which keeps play in
danger. The targets of a segment all come from the weights that played it.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...common.errors import UsageError
from ...envs.core.state import records_of
from ...policies.backups import back_up
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import Turn, with_random_moves
from ...rollouts.drivers import NativeDriver, driver_of
from ...rollouts.loop import Episode, play
from ...rollouts.transitions import Inputs
from ..learner import Learner
from .descent import Adam, Metrics, descend, require_memory_to_learn
from .settings import TdSettings

_FIRST_SAFETY = 6.0  # minus the log of the risk that an untrained network sees everywhere


@dataclass
class Segment:
    observations: np.ndarray  # for a scorer, only the row of the action that was played
    actions: np.ndarray  # within those observations
    targets: np.ndarray
    episodes: list[Episode]
    steps: int
    is_segment = True


class _Exploring(NetworkPolicy):
    """Plays greedily but for some random moves, and gives what it saw as extras."""

    random_fraction = 0.0

    def act(self, turn: Turn) -> Any:
        actions = with_random_moves(super().act(turn), turn, self.random_fraction)
        rows = np.arange(len(actions))
        return actions, {
            "seen": turn.inputs[rows, actions, None] if self.agent.by_rows else turn.inputs
        }


class Td(Learner):
    Settings = TdSettings

    def setup(self) -> None:
        settings, game = self.settings, self.game
        if game is None or game.players != 1 or not game.num_outcomes:
            raise UsageError(
                "td learns only one-player games that list their num_outcomes; try dqn"
            )
        if not isinstance(driver := driver_of(self.envs), NativeDriver) or not self.observation:
            raise UsageError("td steps the bare game, so it takes no wrappers")
        require_memory_to_learn(self, settings.segment_steps, "lower num_envs", settings.minibatch)
        self.adam, self._batch = Adam(self.agent), driver.batch
        if settings.objective == "risk":
            self._begin_as_safe()
        self.policy = self._player = _Exploring(self.agent)
        self._player.reads, self._player.random_fraction = self.observation, settings.random_share

    @torch.no_grad()
    def _begin_as_safe(self) -> None:
        """Too low a risk is put right in a few segments; too high a one falls only by gamma."""
        if self.agent.architecture.kind in ("mlp", "scorer"):
            last = self.agent.actor[-1]
            if not (last.weight.any() or last.bias.any()):
                last.bias += _FIRST_SAFETY

    def collect(self, seeds: list[int] | None) -> Segment:
        driver, self._targets = driver_of(self.envs), list[np.ndarray]()
        if seeds is not None:
            driver.reset(seeds)
        loop = play(driver, [self.policy], step=self._steer)
        steps = list(islice(loop, self.settings.segment_steps))
        seen = np.concatenate([step.extras["seen"] for step in steps])
        actions = np.concatenate([step.actions for step in steps]) * (not self.agent.by_rows)
        episodes = [episode for step in steps for episode in step.episodes]
        return Segment(seen, actions, np.concatenate(self._targets), episodes, len(actions))

    def update(self, played: Segment) -> dict[str, Any]:
        settings, agent = self.settings, self.agent
        masks = np.ones(
            (played.steps, 1 if agent.by_rows else agent.architecture.num_actions), bool
        )
        steps = Inputs(None, played.observations, masks, agent)
        actions, targets = self.tensor(played.actions, torch.int64), self.tensor(played.targets)
        # Huber's loss would find the median of the returns, and not their mean.
        distance = (
            nn.functional.huber_loss if settings.objective == "risk" else nn.functional.mse_loss
        )

        def loss(rows: Tensor) -> tuple[Tensor, Metrics]:
            values = agent.logits(*steps.inputs(rows)).gather(1, actions[rows, None])[:, 0]
            mean = distance(values, targets[rows])
            return mean, {"loss/value": mean}

        metrics = descend(self, steps, loss, settings.epochs, settings.minibatch)
        return metrics | {"train/mean_value": played.targets.mean()}

    def _steer(self, games: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        settings, states = self.settings, self._batch.states.take(games)
        backup = back_up(self._player, states, actions, settings.objective, settings.gamma)
        self._targets.append(backup.values)
        odds, rewards, following = backup.outcomes
        weights = odds * backup.terms**settings.focus if settings.objective == "risk" else odds
        chosen = (
            np.arange(len(games)),
            torch.multinomial(torch.from_numpy(weights), 1)[:, 0].numpy(),
        )
        places = (odds > 0).cumsum().reshape(odds.shape)[chosen] - 1
        return rewards[chosen], *self._batch.step_to(games, records_of(following)[places])
