"""The parts that the built-in networks are made of."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ...common.errors import UsageError
from .architecture import Layers
from .encoders import LeadingCategories
from .images import Image
from .sparse import SPARSE_LAYERS

MAX_WEIGHTS = 200_000_000
HEAD_CHANNELS = 4  # of every cell, where a CNN's actions are not cells
_STD_FLOOR = 0.5  # of the median input's
_MOST_DEVIATIONS, _ROUNDING = 6, 1e-6
_EMBEDDING_STD = 0.03
_ROWS_TO_ONE = 10  # how slowly the plane of heights rises


class StandardisingLinear(nn.Linear):
    """A linear layer on `(x - shift) / scale`, folded into the weights since `x` is far larger."""

    shift: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("shift", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def calibrate(self, samples: Tensor, std: Tensor | None = None) -> None:
        std = samples.std(dim=0, correction=0) if std is None else std
        self.shift.copy_(samples.mean(dim=0))
        # An input that hardly varied so far would be blown up once it does.
        floor = std[std > 0].median().nan_to_num(1.0) * _STD_FLOOR
        self.scale.copy_(std.clamp(min=floor))

    def track(self, samples: Tensor, weight: float) -> None:
        """Make the shift and the scale a running mean and standard deviation.

        The scale also keeps these samples within a few units, so a rare input is not blown up.
        """
        shift, scale = self.shift, self.scale
        gap = (mean := samples.mean(0)) - shift
        deviations = samples - mean
        variance = (1 - weight) * (scale**2 + weight * gap**2) + weight * (deviations**2).mean(0)
        shift += weight * gap
        least = (samples - shift).abs_().amax(0) / _MOST_DEVIATIONS
        has_varied = least > _ROUNDING * shift.abs()
        scale.copy_(torch.where(has_varied, torch.maximum(variance.sqrt(), least), scale))

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight / self.scale
        return nn.functional.linear(input, weight, self.bias - weight @ self.shift)


class EmbeddingLinear(StandardisingLinear):
    """The first inputs are categories, from 0 to their `sizes`: each adds a row of a table.

    A category outside its range counts as 0.
    """

    limits: Tensor
    firsts: Tensor

    def __init__(self, sizes: tuple[int, ...], numbers: int, outputs: int) -> None:
        super().__init__(numbers, outputs)
        self.sizes, limits = sizes, torch.tensor(sizes)
        self.table = nn.Parameter(torch.randn(sum(sizes), outputs) * _EMBEDDING_STD)
        self.register_buffer("limits", limits, persistent=False)
        self.register_buffer("firsts", limits.cumsum(0) - limits, persistent=False)

    def calibrate(self, samples: Tensor, std: Tensor | None = None) -> None:
        super().calibrate(samples[:, len(self.sizes) :])

    def forward(self, input: Tensor) -> Tensor:
        categories, numbers = input[..., : len(self.sizes)], input[..., len(self.sizes) :]
        is_known = (categories > 0) & (categories < self.limits)
        entries = torch.where(is_known, categories, 0).long() + self.firsts
        rows = self.table.index_select(0, entries.flatten()).unflatten(0, entries.shape)
        return rows.sum(-2) + super().forward(numbers)


def mlp(layers: Layers) -> nn.Sequential:
    """The output starts at zero, which is a uniform policy."""
    encoder, width = layers.encoder, layers.widths[0]
    check_size(layers.weights + encoder.table_rows() * width)
    if layers.is_sparse:
        first = SPARSE_LAYERS[type(encoder)](encoder, layers.inputs, width)
    elif isinstance(encoder, LeadingCategories):
        first = EmbeddingLinear(tuple(map(int, encoder.sizes)), layers.numbers, width)
    else:
        first = StandardisingLinear(layers.numbers, width)
    modules: list[Any] = [first, nn.LayerNorm(width)] if layers.layer_norm else [first]
    for before, after in pairwise(layers.widths):
        activation = nn.Tanh() if layers.activation == "tanh" else nn.ReLU(inplace=True)
        modules += [activation, nn.Linear(before, after)]
    zeroed(modules[-1])
    return nn.Sequential(*modules)


class ConvStack(nn.Module):
    """3x3 convolutions, all but the first residual: `[B, planes, H, W] -> [B, channels, H, W]`.

    It adds a plane of ones, or the padding would look like empty cells. `upright` adds another,
    of each row's height.
    """

    def __init__(self, planes: int, channels: int, layers: int, upright: bool = False) -> None:
        super().__init__()
        if layers < 1:
            raise UsageError("a CNN needs layers of at least 1")
        check_size(9 * channels * (planes + channels * (layers - 1)))
        self.upright = upright
        self.stem = nn.Conv2d(planes + 1 + upright, channels, 3, padding=1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=1) for _ in range(layers - 1)
        )

    def forward(self, boards: Tensor) -> Tensor:
        added = [torch.ones_like(boards[:, :1])]
        if self.upright:
            heights = torch.arange(boards.shape[2], 0, -1, device=boards.device) / _ROWS_TO_ONE
            added.append(added[0] * heights[:, None])
        # Channels-last is quicker on the CPU. On MPS, torch 2.5 cannot differentiate it.
        layout = torch.channels_last if boards.is_cpu else torch.contiguous_format
        features = self.stem(
            torch.cat([boards, *added], 1).contiguous(memory_format=layout)
        ).relu_()
        for block in self.blocks:
            features = block(features).add_(features).relu_()
        return features


class PatchEncoder(nn.Module):
    """An image is cut into square patches, the cells of a small board, and convolutions follow.

    Its `features` are each channel's maximum, and a few channels of every cell.
    """

    places: Tensor

    def __init__(self, image: Image, channels: int, layers: int) -> None:
        super().__init__()
        (height, width, planes), self.image = image.picture_shape, image
        rows, columns = height // image.patch, width // image.patch
        self.features = channels + HEAD_CHANNELS * rows * columns
        self.patches = StandardisingLinear(planes * image.patch**2, channels)
        self.tower = ConvStack(channels + 2, channels, layers)
        self.cells = nn.Linear(channels, HEAD_CHANNELS)
        lines = torch.linspace(-1, 1, rows), torch.linspace(-1, 1, columns)
        places = torch.stack(torch.meshgrid(*lines, indexing="ij"), -1)
        self.register_buffer("places", places, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        cells = self.patches(self.cut(images)).relu_()
        cells = torch.cat([cells, torch.zeros_like(cells[..., :1]) + self.places], -1)
        features = self.tower(cells.permute(0, 3, 1, 2))
        maxima = nn.functional.max_pool2d(features, self.places.shape[:2]).flatten(1)
        return torch.cat([maxima, self.cells(features.permute(0, 2, 3, 1)).flatten(1)], 1)

    def cut(self, images: Tensor) -> Tensor:
        """`[B, rows, columns, values]`. A margin that fills no patch is left out."""
        (rows, columns, _), (_, shape, channels_last, patch) = self.places.shape, self.image
        if not channels_last:
            images = images.reshape(images.shape[0], -1, *shape[-2:]).permute(0, 2, 3, 1)
        elif len(shape) > 3:  # stacked frames
            images = images.movedim(1, 3).flatten(3)
        images = images[:, : rows * patch, : columns * patch]
        squares = images.unflatten(2, (columns, patch)).unflatten(1, (rows, patch)).transpose(2, 3)
        return squares.flatten(3).to(self.places.dtype)


def zeroed(layer: nn.Module) -> nn.Module:
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer


def check_size(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise UsageError(f"the network would have more than {MAX_WEIGHTS:,} weights")
