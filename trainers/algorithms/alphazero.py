"""AlphaZero (Silver et al., 2018) with Gumbel search: the network learns what its search found.

    loss = -sum_a pi'(a | s_t) log pi(a | s_t) + value_weight * (V(s_t) - G_t)^2

pi' is the search's improved policy. G is the lambda-return of the search's own values and the
game's result, whatever the env's reward. Each position is shown in a random orientation.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ...common.errors import UsageError
from ...common.limits import require_memory
from ...envs.core.rectangles import turnings_of
from ...policies.networks.agent import entropies
from ...policies.networks.policy import NetworkPolicy
from ...policies.policy import STATE, Extras, Policy, Turn, with_random_moves
from ...policies.search.guided import GuidedSearch
from ...policies.search.gumbel import Trees
from ...policies.search.subtrees import ROOM
from ...rollouts.drivers import driver_of
from ...rollouts.replay_buffer import Arrays, ReplayBuffer
from ...rollouts.rollout import Rollout, rollout
from ...rollouts.transitions import Inputs, Transitions
from ..learner import Learner
from .descent import Adam, Metrics, descend, predict, require_memory_to_learn
from .ownership import forecasts, last_rows, ownership_loss
from .returns import lambda_returns
from .settings import AlphaZeroSettings


class _SelfPlay(Policy):
    """Plays by a search but for some random moves, and gives what the search found as extras."""

    reads = STATE

    def __init__(self, search: GuidedSearch, random_fraction: float) -> None:
        self.search, self.random_fraction = search, random_fraction
        self.trees: Trees | None = None  # one a game, if they are reused

    def act(self, turn: Turn) -> tuple[np.ndarray, Extras]:
        if self.trees is None:
            found = self.search.decide(turn.inputs, turn.rngs)
        else:
            found = self.search.go_on(turn.inputs, turn.rngs, self.trees)
        return with_random_moves(found.actions, turn, self.random_fraction), found._asdict()


class AlphaZero(Learner):
    Settings = AlphaZeroSettings
    simulations = GuidedSearch.simulations

    def setup(self) -> None:
        settings, game, network = self.settings, self.game, NetworkPolicy(self.agent)
        if game is None or game.players != 2 or game.chance:
            raise UsageError("alphazero learns only two-player games of gridplay's, without chance")
        if not self.both_seats:
            raise UsageError("alphazero learns by self-play, so opponent must be none")
        observation = str(self.observation)  # the trainer has refused wrappers that change it
        shape, kind = self.agent.architecture.shape, self.agent.architecture.kind
        if settings.ownership_weight and (
            (kind, observation) != ("cnn", "board") or settings.hidden < shape[0]
        ):
            raise UsageError("ownership_weight needs a CNN on board, with a channel for each plane")
        remedy = "lower num_envs or segment_steps"
        require_memory_to_learn(self, settings.segment_steps, remedy, settings.minibatch)
        self.adam, network.reads = Adam(self.agent, settings.max_gradient_norm), observation
        search = GuidedSearch(
            simulations=settings.simulations,
            considered=settings.considered,
            temperature=settings.temperature,
            noise=True,
            settle_nodes=settings.settle_nodes,
        )
        self.policy = search.guided_by(network)
        self._player = _SelfPlay(search, settings.random_share)
        if settings.reuse_tree:
            size = ROOM * settings.simulations
            needed = settings.num_envs * size * Trees.bytes_a_node(game)
            require_memory(needed, "reuse_tree", "lower num_envs or simulations")
            self._player.trees = Trees.of(game, settings.num_envs, size)
        is_turned = settings.symmetries and game.symmetric
        orders = turnings_of(game, observation) if is_turned else ()
        self._symmetries = [self.tensor(order, torch.int64) for order in orders]
        self.buffer = None
        if settings.buffer_size is not None:
            seen, masks = driver_of(self.envs).observe(np.zeros(1, np.int64))
            example = {
                "observations": seen,
                "masks": masks,
                "policies": masks,
                "returns": masks[0, :1],
            }
            if settings.ownership_weight:
                example |= {"last_boards": seen, "ended": masks[0, :1].view(bool)}
            self.buffer = ReplayBuffer(
                settings.buffer_size, self._rows(example), "lower buffer_size"
            )

    def collect(self, seeds: list[int] | None) -> Rollout:
        if self._player.trees is not None:
            self._player.trees.roots["used"] = 0  # or a checkpoint would have to hold them
        return rollout(self.envs, self._player, steps=self.settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        settings, steps = self.settings, self.transitions(played)
        fresh = {"observations": played.flat_observations, "masks": played.flat_masks}
        fresh |= {"policies": played.extras["policies"][played.valid]}
        fresh |= {"returns": self._returns(played, steps)}
        if settings.ownership_weight:
            rows = last_rows(played)
            fresh |= {"last_boards": played.flat_observations[rows], "ended": rows >= 0}
        if self.buffer is None:
            return self._learn(steps, fresh, settings.epochs)
        self.buffer.add(self._rows(fresh))
        rows = self.buffer.draw_recent(settings.epochs * len(steps), settings.window, len(steps))
        drawn = {name: self.buffer.take(name, rows) for name in fresh}
        inputs = Inputs(None, drawn["observations"], drawn["masks"], self.agent)
        return self._learn(inputs, drawn, 1) | {"train/buffer_rows": len(self.buffer)}

    def _learn(self, steps: Inputs, targets: Arrays, epochs: int) -> dict[str, Any]:
        settings = self.settings
        policies, returns = self.tensor(targets["policies"]), self.tensor(targets["returns"])
        if weight := settings.ownership_weight:
            last_boards, ended = self.tensor(targets["last_boards"]), self.tensor(targets["ended"])

        def loss(rows: Tensor) -> tuple[Tensor, Metrics]:
            (observations, masks), (boards, actions) = steps.inputs(rows), self._turnings(len(rows))
            log_policy, values = self.agent(boards(observations), actions(masks))
            policy_loss = -(actions(policies[rows]) * log_policy).sum(-1).mean()
            value_loss = (values - returns[rows]).square().mean()
            metrics = {"loss/policy": policy_loss, "loss/value": value_loss}
            metrics["train/entropy"] = entropies(log_policy.detach()).mean()
            total = policy_loss + settings.value_weight * value_loss
            if weight:
                error = ownership_loss(made.pop(), boards(last_boards[rows]), ended[rows])
                total, metrics["loss/ownership"] = total + weight * error, error
            return total, metrics

        with forecasts(self.agent) if weight else nullcontext(list[Tensor]()) as made:
            return descend(self, steps, loss, epochs, settings.minibatch)

    def _rows(self, arrays: Arrays) -> Arrays:
        """In the types that the buffer stores."""
        space = self.envs.single_observation_space
        seen = self.agent.architecture.inputs(space, arrays["observations"])
        return dict(arrays) | {
            "observations": seen.astype(bool) if isinstance(space, spaces.MultiBinary) else seen,
            "masks": arrays["masks"].view(bool),
            "policies": arrays["policies"].astype(np.float16),
            "returns": arrays["returns"].astype(np.float32),
        }

    def _returns(self, played: Rollout, steps: Transitions) -> np.ndarray:
        results, done = np.zeros(played.valid.shape), played.terminated | played.truncated
        results[done] = [episode.score for episode in played.episodes]
        results *= 1 - 2 * played.players
        values = played.extras["values"][played.valid]
        beyond = predict(self.agent, steps.bootstrap)[1].cpu().numpy()
        decays = self.settings.gamma, self.settings.gae_lambda
        strayed = played.actions != played.extras["actions"]
        return lambda_returns(played, results, values, beyond, *decays, strayed)

    def _turnings(self, count: int) -> list[Callable[[Tensor], Tensor]]:
        """A random symmetry for each row: what it does to observations, and to actions."""
        if not self._symmetries:
            return [torch.as_tensor] * 2
        chosen = torch.randint(len(self._symmetries[0]), (count,), device=self.device)
        return [partial(_reordered, order.index_select(0, chosen)) for order in self._symmetries]


def _reordered(orders: Tensor, rows: Tensor) -> Tensor:
    return rows.flatten(1).gather(1, orders).view(rows.shape)
