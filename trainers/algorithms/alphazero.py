"""AlphaZero (Silver et al., 2018) with Gumbel search: the network learns what its search found.

    loss = -sum_a pi'(a | s_t) log pi(a | s_t) + value_weight * (V(s_t) - G_t)^2

pi' is the search's improved policy. G is the lambda-return of the search's own values and the
game's result, whatever reward the env pays. Each position is shown in a random orientation.
"""

import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError
from ...envs.core.batch import random_actions
from ...envs.core.game import Game
from ...envs.core.symmetries import Symmetries, symmetries_of
from ...policies.networks.agent import Agent, entropies
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import STATE, Policy, Turn
from ...policies.search.guided import GuidedSearch, SearchResults
from ...rollouts.drivers import Envs
from ...rollouts.rollout import Rollout, rollout
from .returns import lambda_returns
from .segments import SegmentLearner
from .settings import AlphaZeroSettings


class _Notetaker(Policy):
    """Plays by a search but for some random moves, and keeps what the search found."""

    reads = STATE

    def __init__(self, search: GuidedSearch, random_share: float) -> None:
        self.search, self.random_share, self.notes = search, random_share, list[SearchResults]()

    def act(self, turn: Turn) -> np.ndarray:
        self.notes.append(self.search.decide(turn.inputs, turn.rngs))
        strays = turn.seeds / 2.0**64 < self.random_share
        return np.where(strays, random_actions(turn.masks, turn.rngs), self.notes[-1].actions)


class AlphaZero(SegmentLearner):
    settings: AlphaZeroSettings

    def __init__(self, agent: Agent, settings: AlphaZeroSettings) -> None:
        super().__init__(agent, settings)
        self._symmetries: Symmetries | None = None

    def meet(self, game: Game | None, observation: str, is_self_play: bool) -> None:
        if game is None or game.players != 2 or game.chance:
            raise UsageError("alphazero learns only two-player games without chance")
        if not is_self_play:
            raise UsageError("alphazero learns by self-play, so opponent must be none")
        super().meet(game, observation, is_self_play)
        settings, network = self.settings, NetworkPolicy(self.agent)
        network.reads = observation
        search = GuidedSearch(
            simulations=settings.simulations,
            considered=settings.considered,
            temperature=settings.temperature,
            noise=True,
        )
        self.policy = search.guided_by(network)
        self._player = _Notetaker(search, settings.random_share)
        if settings.symmetries and game.symmetric and observation == "board":
            self._symmetries = symmetries_of(game)

    def collect(self, envs: Envs, seeds: list[int] | None) -> Rollout:
        self._player.notes.clear()
        return rollout(envs, self._player, steps=self.settings.segment_steps, seed=seeds)

    def update(self, rollout: Rollout) -> dict[str, float]:
        settings = self.settings
        found = SearchResults(*map(np.concatenate, zip(*self._player.notes, strict=True)))
        policies, returns = self.tensor(found.policies), self.tensor(self._returns(rollout, found))

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            observations, masks, targets = self._turned(*self.inputs(rollout, rows), policies[rows])
            log_policy, values = self.agent(observations, masks)
            policy_loss = -(targets * log_policy).sum(-1).mean()
            value_loss = (values - returns[rows]).square().mean()
            figures = {"loss/policy": policy_loss, "loss/value": value_loss}
            figures["train/entropy"] = entropies(log_policy.detach()).mean()
            return policy_loss + settings.value_weight * value_loss, figures

        figures = self.fit(rollout, loss, settings.epochs, settings.minibatch)
        return {name: float(value) for name, value in figures.items()}

    def _returns(self, rollout: Rollout, found: SearchResults) -> np.ndarray:
        results, done = np.zeros(rollout.valid.shape), rollout.terminated | rollout.truncated
        results[done] = [episode.score for episode in rollout.episodes]
        results *= 1 - 2 * rollout.players
        beyond = self.assess(rollout.bootstrap_observations, rollout.bootstrap_masks)[1]
        decays = (self.settings.gamma, self.settings.gae_lambda)
        strayed = rollout.actions != found.actions.reshape(results.shape)
        return lambda_returns(
            rollout, results, found.values, beyond.cpu().numpy(), *decays, strayed
        )

    def _turned(self, boards: Tensor, masks: Tensor, policies: Tensor) -> tuple[Tensor, ...]:
        if self._symmetries is None:
            return boards, masks, policies
        chosen = torch.randint(len(self._symmetries.cells), (len(boards),)).numpy()
        cells, actions = (self.tensor(order[chosen], torch.int64) for order in self._symmetries)
        turned = boards.flatten(2).take_along_dim(cells[:, None], 2).view(boards.shape)
        return turned, masks.gather(1, actions), policies.gather(1, actions)
