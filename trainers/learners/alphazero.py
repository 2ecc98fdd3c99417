"""AlphaZero (Silver et al., 2018) with Gumbel search: the network learns what its search found.

    loss = -sum_a pi'(a | s_t) log pi(a | s_t) + value_weight * (V(s_t) - G_t)^2

pi' is the search's improved policy. G is the lambda-return of the search's own values and,
with two players, the game's result; with one, its rewards. Each position is shown in a random
orientation. Under `ownership_weight`, a CNN also learns how the board will look at the end, as
KataGo does (Wu, 2019).
"""

from typing import Any

import numpy as np
from torch import Tensor

from gridplay import Learner, UsageError, rollout
from gridplay.learners import (
    AlphaZeroSettings,
    EpsilonGreedy,
    Metrics,
    Minibatch,
    NetworkPolicy,
    ReplayBuffer,
    Rollout,
    Samples,
    SearchPolicy,
    Symmetries,
    adam,
    entropy,
    gae,
    minimize,
    set_rates,
)

SEARCH_SETTINGS = ("simulations", "considered", "settle_nodes")


class AlphaZero(Learner):
    """Self-play by a Gumbel tree search, whose findings train the network that guides it."""

    Settings = AlphaZeroSettings
    presets = "alphazero"
    simulations = 100  # of the search that the finished run plays by

    def setup(self) -> None:
        settings, game, built = self.settings, self.game, self.agent.architecture
        if game is None:
            raise UsageError("alphazero searches, so it needs the rules of one of gridplay's games")
        if game.players == 2 and not self.both_seats:
            raise UsageError("alphazero learns by self-play, so opponent must be none")
        observation = str(self.observation)  # the trainer has refused wrappers that change it
        if settings.ownership_weight and (
            (built.kind, observation) != ("cnn", "board") or built.hidden < built.shape[0]
        ):
            raise UsageError("ownership_weight needs a CNN on board, with a channel for each plane")
        self.require_memory_to_learn(settings.segment_steps, settings.minibatch)
        self.optimizer = adam(self.agent)
        if self.has_one_player:
            self.return_moments = self.agent.return_moments  # one array, saved with the learner
        self._symmetries = (
            Symmetries(game, observation, self.device) if settings.symmetries else None
        )

        network = NetworkPolicy(self.agent, reads=observation, gamma=settings.gamma)
        options = {name: getattr(settings, name) for name in SEARCH_SETTINGS}
        options["temperature"] = self.temperature
        self.policy = SearchPolicy(network, **options)  # whose strength is measured
        self.search = SearchPolicy(network, **options)
        self.player = EpsilonGreedy(self.search, self.random_shares, settings.candidate_share)
        if settings.reuse_tree:
            self.search.keep_trees(game, settings.num_envs)

        self.buffer = None
        if settings.buffer_size is not None:
            row = self.example_position()
            row |= {"policies": row["masks"].astype(np.float16), "returns": np.zeros(1, np.float32)}
            if settings.ownership_weight:
                row |= {"last_boards": row["observations"], "ended": np.zeros(1, bool)}
            self.buffer = ReplayBuffer(settings.buffer_size, row, "lower buffer_size")

    @property
    def temperature(self) -> float:
        """The search corrects only the few moves that it tries, so among many it must be low."""
        has_few_actions = self.agent.architecture.num_actions <= 64
        return self.settings.temperature or (1.3 if has_few_actions else 1.05)

    def random_shares(self) -> np.ndarray:
        """For each env. Each has an opening of its own length, which is all random."""
        openings = np.arange(self.envs.num_envs) % (self.settings.opening_moves + 1)
        return np.where(self.episode_lengths < openings, 1.0, self.settings.random_share)

    def collect(self, seeds: list[int] | None) -> Rollout:
        self.search.clear_trees()  # or a checkpoint would have to hold them
        return rollout(self.envs, self.player, steps=self.settings.segment_steps, seed=seeds)

    def update(self, played: Rollout) -> dict[str, Any]:
        settings, columns = self.settings, self.targets(played)
        if self.has_one_player:
            self.agent.track_returns(columns["returns"])
        if self.buffer is None:
            return self.optimize(Samples(self.agent, **columns), settings.epochs)
        self.buffer.add(columns)
        count = settings.epochs * played.steps
        rows = self.buffer.draw_recent(count, settings.window, played.steps)
        drawn = Samples(self.agent, **{name: self.buffer.take(name, rows) for name in columns})
        return self.optimize(drawn, epochs=1) | {"train/buffer_rows": len(self.buffer)}

    def targets(self, played: Rollout) -> dict[str, Any]:
        """The positions of a segment, and what is to be learned of each."""
        columns = self.positions(played.flat_observations, played.flat_masks)
        columns["policies"] = played.extras["policies"][played.valid]
        columns["returns"] = self.returns(played)
        if self.settings.ownership_weight:
            rows = last_rows(played)
            columns |= {"last_boards": columns["observations"][rows], "ended": rows >= 0}
        return columns

    def returns(self, played: Rollout) -> np.ndarray:
        """G_t, for the player to move. None is carried back through a random move."""
        rewards, (mean, std) = played.rewards, self.agent.value_units
        if not self.has_one_player:
            rewards = np.zeros(played.valid.shape)
            rewards[played.terminated | played.truncated] = [each.score for each in played.episodes]
            rewards *= 1 - 2 * played.players
        values = played.extras["values"][played.valid]
        lasts = self.positions(played.bootstrap_observations, played.bootstrap_masks)
        beyond = Samples(self.agent, **lasts).predict(self.agent.state_values).cpu().numpy()
        gamma, lam = self.settings.gamma, self.settings.gae_lambda
        strayed = played.extras["strayed"]
        return values + gae(played, rewards, values, mean + std * beyond, gamma, lam, strayed)

    def optimize(self, samples: Samples, epochs: int) -> Metrics:
        """Minibatch steps on `loss`."""
        settings = self.settings
        rates = settings.learning_rate * self.decay, settings.value_learning_rate * self.decay
        set_rates(self.optimizer, *rates)
        schedule = settings.minibatch, epochs
        return minimize(self.loss, samples, self.optimizer, *schedule, settings.max_gradient_norm)

    def loss(self, batch: Minibatch) -> tuple[Tensor, Metrics]:
        """The mean over a minibatch of the columns that `targets` gave, and what to log."""
        settings, weight = self.settings, self.settings.ownership_weight
        boards = [batch.observations, batch.last_boards] if weight else [batch.observations]
        masks, policies = batch.masks, batch.policies
        if self._symmetries:
            boards, (masks, policies) = self._symmetries.apply(boards, [masks, policies])
        features = list[Tensor]()
        if weight:
            with self.agent.actor.tower.register_forward_hook(
                lambda *call: features.append(call[2])
            ):
                log_policy, values = self.agent(boards[0], masks)
        else:
            log_policy, values = self.agent(boards[0], masks)

        policy_loss = -(policies * log_policy).sum(-1).mean()
        mean, std = self.agent.value_units
        value_loss = (values - (batch.returns - mean) / std).square().mean()
        total = policy_loss + settings.value_weight * value_loss
        metrics = {"loss/policy": policy_loss, "loss/value": value_loss}
        if weight:
            metrics["loss/ownership"] = ownership_loss(features[0], boards[1], batch.ended)
            total = total + weight * metrics["loss/ownership"]
        return total, metrics | {"train/entropy": entropy(log_policy.detach()).mean()}


def ownership_loss(features: Tensor, last_boards: Tensor, is_known: Tensor) -> Tensor:
    """The squared error, summed over the planes and averaged over the cells.

    The tower's first channels are the forecast, one for each plane, so it needs no more weights.
    """
    errors = features[:, : last_boards.shape[1]] - last_boards.float()
    return (errors.square().sum(1).mean((1, 2)) * is_known).mean()


def last_rows(played: Rollout) -> np.ndarray:
    """For each valid step, the flat row of its player's last turn in that game; -1 if unseen."""
    rows, envs = played.valid.cumsum().reshape(played.valid.shape) - 1, played.valid.shape[1]
    found, last = np.empty_like(rows), np.full((2, envs), -1)
    will_end, everyone = np.zeros(envs, bool), np.arange(envs)
    for time in reversed(range(len(rows))):
        is_over = played.terminated[time] | played.truncated[time]
        last[:, is_over], will_end[is_over] = -1, played.terminated[time, is_over]
        movers = played.players[time], everyone
        is_last = will_end & played.valid[time] & (last[movers] < 0)
        last[movers] = found[time] = np.where(is_last, rows[time], last[movers])
    return found[played.valid]
