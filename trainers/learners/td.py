"""Temporal-difference learning of afterstate values, with the exact targets of `back_up`.

Each step is learned towards the mean over every outcome of chance, so the games need not follow
chance's own odds. An agent that seldom dies learns little from safe positions; under `risk`, an
outcome is therefore drawn in proportion to its probability times U^focus, which keeps play in
danger. The targets of a segment all come from the weights that played it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gridplay import Learner, UsageError
from gridplay.learners import (
    EpsilonGreedy,
    Metrics,
    Minibatch,
    NetworkPolicy,
    Rollout,
    States,
    TDSettings,
    adam,
    back_up,
    minimize,
    set_rates,
    steered_rollout,
)

FIRST_SAFETY = 6.0  # minus the log of the risk that an untrained network sees everywhere


class TD(Learner):
    """Afterstate values by temporal differences, with targets that are exact over chance."""

    Settings = TDSettings
    presets = "td"
    simulations = 0  # its values can guide a search

    def setup(self) -> None:
        settings, game = self.settings, self.game
        if game is None or game.players != 1 or not game.num_outcomes:
            raise UsageError(
                "td learns only one-player games that list their num_outcomes; try dqn"
            )
        if not self.is_bare:
            raise UsageError("td steps the bare game, so it takes no wrappers")
        self.require_memory_to_learn(settings.segment_steps, settings.minibatch)
        self.optimizer = adam(self.agent)
        self.greedy = NetworkPolicy(self.agent, reads=str(self.observation))
        self.policy = EpsilonGreedy(NetworkPolicy(self.agent), settings.random_share)
        # Tables of patterns would take up the fall, and those never seen would look the safest.
        if settings.objective == "risk" and self.agent.architecture.kind in ("mlp", "scorer"):
            self.begin_as_safe(self.agent.actor[-1])

    @torch.no_grad()
    def begin_as_safe(self, output: nn.Linear) -> None:
        """Too low a risk is put right in a few segments; too high a one falls only by gamma."""
        if not (output.weight.any() or output.bias.any()):
            output.bias.fill_(FIRST_SAFETY)

    def collect(self, seeds: list[int] | None) -> Rollout:
        settings, targets = self.settings, []

        def steer(states: States, actions: np.ndarray) -> Any:
            backup = back_up(self.greedy, states, actions, settings.objective, settings.gamma)
            targets.append(backup.values)
            weights = self.outcome_weights(backup.outcomes.probabilities, backup.terms)
            return backup.outcomes, torch.multinomial(torch.from_numpy(weights), 1)[:, 0].numpy()

        played = steered_rollout(self.envs, self.policy, steer, settings.segment_steps, seeds)
        played.extras["targets"] = np.stack(targets)
        return played

    def outcome_weights(self, probabilities: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """`[games, outcomes]`: each outcome happens in proportion to its weight."""
        is_risk = self.settings.objective == "risk"
        return probabilities * terms**self.settings.focus if is_risk else probabilities

    def update(self, played: Rollout) -> dict[str, Any]:
        settings, steps = self.settings, self.transitions(played)
        steps.add(targets=played.extras["targets"][played.valid])
        set_rates(self.optimizer, settings.learning_rate * self.decay)
        metrics = minimize(self.loss, steps, self.optimizer, settings.minibatch, settings.epochs)
        return metrics | {"train/mean_value": played.extras["targets"].mean()}

    def loss(self, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """Only a risk gets Huber's loss, which would find the median of returns, not their mean."""
        is_risk = self.settings.objective == "risk"
        distance = nn.functional.huber_loss if is_risk else nn.functional.mse_loss
        values = self.agent.action_values(batch.observations, batch.masks, batch.actions)
        error = distance(values, batch.targets)
        return error, {"loss/value": error}
