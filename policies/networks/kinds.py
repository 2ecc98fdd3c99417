"""The built-in networks, each in a shape that suits a kind of observation."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from ...envs.core.game import Game
from .agent import Agent
from .architecture import Architecture, Layers
from .distributions import ILLEGAL
from .images import Image
from .layers import HEAD_CHANNELS, ConvStack, PatchEncoder, StandardisingLinear, mlp, zeroed
from .lines.network import Lines


class Mlp(Agent):
    """From the whole observation to a logit for each action. It may read patterns of planes."""

    orders: Tensor

    def __init__(self, architecture: Architecture, actor: nn.Module) -> None:
        super().__init__(architecture, actor)
        self.shares_trunk = architecture.critic_reads_actor
        if architecture.action_orders:
            orders = torch.tensor(architecture.action_orders)
            self.register_buffer("orders", orders, persistent=False)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        summary = rows = self._rows(observations)
        if self.shares_trunk:
            logits, summary = _outputs_and_features(self.actor, rows)
        else:
            logits = self.actor(rows)
        if orders := self.architecture.action_orders:
            is_one_hot = rows.shape[1] != len(self.architecture.choices)
            turning = rows[:, : len(orders)].argmax(1) if is_one_hot else rows[:, 0].long()
            logits = logits.gather(1, self.orders.index_select(0, turning))
        return logits, summary

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        return (
            super().summary(observations, masks) if self.shares_trunk else observations.flatten(1)
        )

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        yield self.actor[0], self._rows(observations)
        if not self.shares_trunk:  # whose features will soon be others
            yield from super()._first_layers(observations, masks)

    def _rows(self, observations: Tensor) -> Tensor:
        is_last = self.architecture.channels_last
        return (observations.permute(0, 3, 1, 2) if is_last else observations).flatten(1)


class Scorer(Agent):
    """One small network applied to each action's row of features, some of them categories."""

    by_rows = True

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        is_linear = not (self.architecture.layers or self.architecture.categories)
        if is_linear or masks.shape[1] == 1:  # cheaper than picking out the legal rows
            return self.actor(observations).squeeze(-1)
        return _on_legal_rows(self.actor, observations, masks).squeeze(-1)

    def summary(self, observations: Tensor, masks: Tensor) -> Tensor:
        if self.architecture.follows_policy:
            return self.logits_and_summary(observations, masks)[1]
        return observations.sum(1) / masks.sum(-1, keepdim=True).clamp(min=1)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.logits(observations, masks)
        return logits, self.summary_from(logits, observations, masks)

    def summary_from(self, logits: Tensor, observations: Tensor, masks: Tensor) -> Tensor:
        if self.architecture.follows_policy:
            return _expected_row(logits, masks, observations)
        return self.summary(observations, masks)

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        super().calibrate(observations, masks)
        means = self.summary(observations, masks)
        # To a linear scorer, only differences between one position's actions matter.
        std = (observations - means.unsqueeze(1))[masks].std(dim=0, correction=0)
        std = torch.where(std > 1e-5, std, observations[masks].std(dim=0, correction=0))
        self.actor[0].calibrate(observations[masks], std)

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        if self.recurrence:  # it has an output for each action
            return super().fits(shape, num_actions)
        return shape == (num_actions, self.architecture.shape[-1])


class PatternScorer(Agent):
    """Tables of the patterns in the board that each action would leave, and then an MLP."""

    by_rows = True

    def logits(self, observations: Tensor, masks: Tensor) -> Tensor:
        return _on_legal_rows(self.actor, observations.flatten(2), masks).squeeze(-1)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        both = _on_legal_rows(self._logit_and_features, observations.flatten(2), masks)
        return both[..., 0], _expected_row(both[..., 0], masks, both[..., 1:])

    def _logit_and_features(self, boards: Tensor) -> Tensor:
        return torch.cat(_outputs_and_features(self.actor, boards), 1)

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Patterns need no scaling, and the critic's inputs will soon be others."""
        yield from ()


class _Convolutional(Agent):
    """The critic reads the actor's own features, which are most of the work."""

    by_cells = True

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        """Our games' planes are scaled already."""
        yield from ()


class Cnn(_Convolutional):
    """Convolutions over the board. Where actions are cells, it plays any size of board."""

    def __init__(self, architecture: Architecture) -> None:
        (planes, height, width), channels = architecture.planes_shape, architecture.hidden
        parts: dict[str, nn.Module] = {"tower": ConvStack(planes, channels, architecture.layers)}
        if architecture.per_cell:
            parts["cells"] = zeroed(nn.Linear(channels, architecture.per_cell))
        else:
            parts["cells"] = nn.Linear(channels, HEAD_CHANNELS)
            parts["head"] = mlp(Layers.dense(HEAD_CHANNELS * height * width, architecture.outputs))
        super().__init__(architecture, nn.ModuleDict(parts))
        if architecture.scales_planes:
            self.actor.register_buffer("scale", torch.ones(planes, 1, 1))

    def calibrate(self, observations: Tensor, masks: Tensor) -> None:
        if self.architecture.scales_planes:
            largest = self._channels_first(observations).abs().amax((0, 2, 3)).clamp(min=1)
            self.actor.scale.copy_(largest[:, None, None])

    def prepare(self, game: Game) -> None:
        if self.architecture.per_cell:
            _, height, width = game.layout("board")[1]
            places = game.action_places()
            if len(places) and places[:, 2].max() < self.architecture.per_cell:
                cells = places[:, 0] * width + places[:, 1]
                outputs = cells * self.architecture.per_cell + places[:, 2]
                order = torch.tensor(outputs, dtype=torch.int64, device=self.device)
                name = _order_name(height, width, game.num_actions)
                self.register_buffer(name, order, persistent=False)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        planes = self._channels_first(observations)
        if self.architecture.scales_planes:
            planes = planes / self.actor.scale
        features = self.actor.tower(planes).permute(0, 2, 3, 1).flatten(1, 2)
        summary = torch.cat([features.mean(1), features.amax(1)], 1)
        outputs = self.actor.cells(features).flatten(1)
        if not self.architecture.per_cell:
            return self.actor.head(outputs), summary
        order = getattr(self, _order_name(*observations.shape[2:], masks.shape[1]))
        return outputs[:, order], summary

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        if not self.architecture.per_cell:
            return super().fits(shape, num_actions)
        is_prepared = hasattr(self, _order_name(*shape[1:], num_actions))
        is_free = not self.recurrence or super().fits(shape, num_actions)
        return is_prepared and is_free and shape[0] == self.architecture.shape[0]

    def _channels_first(self, observations: Tensor) -> Tensor:
        return observations.permute(0, 3, 1, 2) if self.architecture.channels_last else observations


class PatchCnn(_Convolutional):
    """A hidden layer reads the features of one image. A board's patches are its cells."""

    def __init__(self, architecture: Architecture) -> None:
        built = architecture
        image = Image(0, built.shape, built.channels_last, built.patch)
        actor = PatchEncoder(image, built.hidden, built.layers)
        actor.trunk = nn.Linear(actor.features, built.later_hidden)
        actor.head = zeroed(nn.Linear(built.later_hidden, built.outputs))
        super().__init__(built, actor)

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        summary = self.actor.trunk(self.actor(observations)).relu_()
        return self.actor.head(summary), summary

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        yield self.actor.patches, self.actor.cut(observations).flatten(0, 2)


class Parts(Agent):
    """Each image in an observation has a CNN, all else has one layer, and another joins them."""

    def __init__(self, architecture: Architecture) -> None:
        built = architecture
        images = [PatchEncoder(image, built.channels, built.layers) for image in built.images]
        ends = [0, *(end for image in built.images for end in (image.first, image.end))]
        spans = zip(ends[::2], [*ends[1::2], math.prod(built.shape)], strict=True)
        gaps = [slice(first, end) for first, end in spans if first < end]
        others = sum(gap.stop - gap.start for gap in gaps)
        parts: dict[str, nn.Module] = {"images": nn.ModuleList(images)}
        parts |= {"others": StandardisingLinear(others, built.hidden)} if gaps else {}
        features = sum(each.features for each in images) + built.hidden * bool(gaps)
        parts["trunk"] = nn.Linear(features, built.later_hidden)
        parts["head"] = zeroed(nn.Linear(built.later_hidden, built.outputs))
        super().__init__(built, nn.ModuleDict(parts))
        self._gaps = gaps

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        features = [encoder(images) for encoder, images in self._images(observations)]
        if self._gaps:
            features.append(self.actor.others(self._others(observations)).relu_())
        summary = self.actor.trunk(torch.cat(features, 1)).relu_()
        return self.actor.head(summary), summary

    def _first_layers(self, observations: Tensor, masks: Tensor) -> Iterator[tuple[Any, Tensor]]:
        for encoder, images in self._images(observations):
            yield encoder.patches, encoder.cut(images).flatten(0, 2)
        if self._gaps:
            yield self.actor.others, self._others(observations)

    def _images(self, observations: Tensor) -> Iterator[tuple[PatchEncoder, Tensor]]:
        rows = observations.flatten(1)
        for encoder in self.actor.images:
            image = encoder.image
            yield encoder, rows[:, image.first : image.end].unflatten(1, image.shape)

    def _others(self, observations: Tensor) -> Tensor:
        rows = torch.cat([observations[:, gap] for gap in self._gaps], 1)
        return rows.to(self.actor.trunk.bias.dtype)


class BoardScorer(_Convolutional):
    """Convolutions over the board that each action would leave, summed to one score."""

    by_rows = True

    def __init__(self, architecture: Architecture) -> None:
        channels = architecture.hidden
        stack = ConvStack(architecture.shape[1], channels, architecture.layers, upright=True)
        parts = {"tower": stack, "head": zeroed(nn.Linear(channels, 1))}
        super().__init__(architecture, nn.ModuleDict(parts))

    def logits_and_summary(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        rows = _on_legal_rows(self._totals, observations, masks)
        logits = self.actor.head(rows).squeeze(-1)
        cells = observations.shape[-2] * observations.shape[-1]
        return logits, _expected_row(logits, masks, rows) / cells**0.5

    def _totals(self, boards: Tensor) -> Tensor:
        return self.actor.tower(boards).permute(0, 2, 3, 1).sum((1, 2))

    def fits(self, shape: tuple[int, ...], num_actions: int) -> bool:
        if self.recurrence and num_actions != self.architecture.num_actions:
            return False
        return len(shape) == 4 and shape[:2] == (num_actions, self.architecture.shape[1])


def make_agent(architecture: Architecture) -> Agent:
    """Of any built-in kind, with new weights."""
    if layers := architecture.actor_layers:
        scorers = {"scorer": Scorer, "pattern_scorer": PatternScorer}
        return scorers.get(architecture.kind, Mlp)(architecture, mlp(layers))
    others = {
        "cnn": Cnn,
        "patch_cnn": PatchCnn,
        "board_scorer": BoardScorer,
        "parts": Parts,
        "lines": Lines,
    }
    return others[architecture.kind](architecture)


def _outputs_and_features(actor: nn.Sequential, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The features are the last hidden layer's, or with none, the outputs themselves."""
    *trunk, head = actor
    for layer in trunk:
        rows = layer(rows)
    outputs = head(rows)
    return outputs, rows if trunk else outputs


def _order_name(*sizes: int) -> str:
    """Of the buffer that finds each action among a CNN's outputs, by height, width and actions."""
    return "order_" + "_".join(str(int(size)) for size in sizes)


def _on_legal_rows(layers: Callable[[Tensor], Tensor], rows: Tensor, masks: Tensor) -> Tensor:
    """`[B, actions, ...] -> [B, actions, features]`, with zeros for the illegal actions.

    Only the CPU skips those: counting them would stall a GPU, and break a compiled graph.
    """
    rows = rows.flatten(0, 1)
    if not rows.is_cpu or torch.compiler.is_compiling():
        return layers(rows).unflatten(0, masks.shape) * masks.unsqueeze(-1)
    legal = masks.flatten().nonzero().squeeze(1)
    outputs = layers(rows.index_select(0, legal))
    padded = outputs.new_zeros((len(rows), outputs.shape[1])).index_copy(0, legal, outputs)
    return padded.unflatten(0, masks.shape)


def _expected_row(logits: Tensor, masks: Tensor, rows: Tensor) -> Tensor:
    """The mean of `[B, actions, features]` under the policy, which it passes no gradient to."""
    probabilities = logits.detach().masked_fill(~masks, ILLEGAL).softmax(-1)
    return torch.bmm(probabilities.unsqueeze(1), rows).squeeze(1)
