"""Temporal-difference learning of afterstate values.

Where the game lists the outcomes of chance, each step is learned towards the exact mean over them,
by `back_up`, so the games need not follow chance's own odds. An agent that seldom dies learns
little from safe positions; under `risk`, an outcome is therefore drawn in proportion to its
probability times U^focus, which keeps play in danger.

In any other game, each step is learned towards the one outcome that happened. Either way, the
targets of a segment all come from the weights that played it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gridplay import Learner, Turn, UsageError, rollout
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
    gae,
    minimize,
    set_rates,
    steered_rollout,
)

FIRST_SAFETY = 6.0  # minus the log of the risk that an untrained network sees everywhere


class Greedy(NetworkPolicy):
    """Its extras are the `"values"` of the actions that it chooses."""

    def act(self, turn: Turn) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        scores = np.where(turn.masks, self.scores(turn.inputs, turn.masks), -np.inf)
        return scores.argmax(axis=1), {"values": scores.max(axis=1)}


class TD(Learner):
    """Afterstate values by temporal differences, exact over chance where the game lists it."""

    Settings = TDSettings
    presets = "td"

    def setup(self) -> None:
        settings, game = self.settings, self.game
        if game is None:
            raise UsageError("td learns only gridplay's games; try dqn")
        self._is_exact = self.has_one_player and game.num_outcomes > 0
        if settings.objective == "risk" and not self._is_exact:
            raise UsageError("td learns a risk only in a one-player game that has num_outcomes")
        if not self.is_bare:
            raise UsageError("td steps the bare game, so it takes no wrappers")
        self.require_memory_to_learn(settings.segment_steps, settings.minibatch)
        self.simulations = 0 if self.has_one_player else None  # its values can guide a search
        self.optimizer = adam(self.agent)
        self.greedy = NetworkPolicy(self.agent, reads=str(self.observation))
        self.policy = EpsilonGreedy(Greedy(self.agent), settings.random_share)
        # Tables of patterns would take up the fall, and those never seen would look the safest.
        if settings.objective == "risk" and self.agent.architecture.kind in ("mlp", "scorer"):
            self.begin_as_safe(self.agent.actor[-1])

    @torch.no_grad()
    def begin_as_safe(self, output: nn.Linear) -> None:
        """Too low a risk is put right in a few segments; too high a one falls only by gamma."""
        if not (output.weight.any() or output.bias.any()):
            output.bias.fill_(FIRST_SAFETY)

    def collect(self, seeds: list[int] | None) -> Rollout:
        return self.collect_exact(seeds) if self._is_exact else self.collect_sampled(seeds)

    def collect_sampled(self, seeds: list[int] | None) -> Rollout:
        """The target is r + gamma * max_a' Q(s', a'), and the next step has found that maximum."""
        played = rollout(self.envs, self.policy, steps=self.settings.segment_steps, seed=seeds)
        targets, masks = played.extras.pop("values"), played.bootstrap_masks
        beyond = np.where(masks, self.greedy.scores(played.bootstrap_observations, masks), -np.inf)
        values = targets[played.valid], beyond.max(axis=1)
        targets[played.valid] += gae(played, played.rewards, *values, self.settings.gamma, lam=0)
        played.extras["targets"] = targets
        return played

    def collect_exact(self, seeds: list[int] | None) -> Rollout:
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
