"""The one description of a network. Nothing here imports torch.

An `Architecture` is what a checkpoint stores. The torch module is built from it (kinds.py), and the
ONNX graph is that module's. Its `Layers` also lay out the compiled forward pass (compiled.py).
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ...common.errors import UsageError, unknown
from ...common.options import whole_number
from .inputs import as_inputs

MAX_HIDDEN, MAX_LAYERS = 8192, 16

# The kinds of network, with the axes of the observations that each can read; `None` is any number.
KINDS = {"mlp": None, "scorer": 2, "cnn": 3, "board_scorer": 4, "custom": None}

_MAX_SIDE, _MAX_AXES, _MAX_PER_CELL = 2**31, 32, 2**14
_MAX_CATEGORY = 2**24  # which a float32 still holds exactly


@dataclass(frozen=True)
class Layers:
    """An MLP with ReLUs. It reads a row of some categories, and then `numbers` plain numbers.

    The first layer standardises the numbers, and adds an embedding of each category.
    """

    numbers: int
    widths: tuple[int, ...]  # of each layer's outputs
    categories: tuple[int, ...] = ()  # how many values each has

    @property
    def weights(self) -> int:
        """How many it has, beside its biases and embeddings."""
        return sum(before * after for before, after in pairwise((self.numbers, *self.widths)))

    def shapes(self) -> list[dict[str, tuple[int, ...]]]:
        """Of each layer's tensors, by their names in torch."""
        shapes: list[dict[str, tuple[int, ...]]] = [
            {"weight": (after, before), "bias": (after,)}
            for before, after in pairwise((self.numbers, *self.widths))
        ]
        shapes[0] |= {"shift": (self.numbers,), "scale": (self.numbers,)}
        if self.categories:
            shapes[0]["table"] = sum(self.categories), self.widths[0]
        return shapes


@dataclass(frozen=True)
class Architecture:
    """Enough to build an `Agent` again."""

    kind: str  # one of KINDS; "custom" is a user's own module
    shape: tuple[int, ...]
    num_actions: int
    hidden: int
    layers: int
    critic_hidden: int = 64
    follows_policy: bool = False  # a scorer's critic weighs the rows by the policy, not equally
    per_cell: int = 0  # a CNN's actions for each cell; 0 if its actions are not cells
    own_critic: bool = False  # a user's module gives the values too
    categories: tuple[int, ...] = ()  # a scorer embeds a row's first entries, of so many values
    objective: str = ""  # "return" or "risk", if the logits are action values, with no critic
    keys: tuple[str, ...] = ()  # of a Dict observation, in the order in which they are flattened
    channels_last: bool = False  # a CNN reads `[height, width, channels]`
    scales_planes: bool = False  # a CNN's inputs, such as pixels, need not lie near 1

    @property
    def actor_layers(self) -> Layers | None:
        """`None` unless the actor is an MLP: of the whole observation, or of each action's row."""
        hidden = (self.hidden,) * self.layers
        if self.kind == "mlp":
            return Layers(math.prod(self.shape), (*hidden, self.num_actions))
        if self.kind != "scorer":
            return None
        if self.categories:  # the embeddings do most of the work, so what follows them is narrow
            hidden = (*hidden[:1], *(max(1, width // 4) for width in hidden[1:]))
        return Layers(self.shape[-1] - len(self.categories), (*hidden, 1), self.categories)

    @property
    def critic_layers(self) -> Layers:
        """The critic reads a *summary*: the mean row, pooled channels, or the whole observation."""
        summaries = {"scorer": self.shape[-1], "cnn": 2 * self.hidden, "board_scorer": self.hidden}
        numbers = summaries.get(self.kind, math.prod(self.shape))
        return Layers(numbers, (self.critic_hidden, self.critic_hidden, 1))

    def inputs(self, space: spaces.Space[Any] | None, observations: Any) -> np.ndarray:
        """A batch of an env's own observations, as the one array that the network reads."""
        return as_inputs(space, observations, self.shape, self.keys)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Checked, since it decides how much memory is taken, and what kernels read."""
        lists = {name: tuple(stored.get(name, ())) for name in ("categories", "keys")}
        read = cls(**stored | lists | {"shape": tuple(stored["shape"])})
        if read.kind not in KINDS:
            raise unknown("kind of network", read.kind, KINDS)
        if not 0 < len(read.shape) == (KINDS[read.kind] or min(len(read.shape), _MAX_AXES)):
            raise UsageError(f"a {read.kind} cannot read observations of {len(read.shape)} axes")
        if not all(isinstance(key, str) for key in read.keys):
            raise UsageError("keys must be text")
        for side in read.shape:
            whole_number("shape", side, 1, _MAX_SIDE)
        for size in read.categories:
            whole_number("categories", size, 1, _MAX_CATEGORY)
        if len(read.categories) >= read.shape[-1]:
            raise UsageError("it has more categories than inputs")
        if read.objective not in ("", "return", "risk"):
            raise unknown("objective", read.objective, ["return", "risk"])
        whole_number("num_actions", read.num_actions, 1, _MAX_SIDE)
        whole_number("per_cell", read.per_cell, 0, _MAX_PER_CELL)
        whole_number("hidden", read.hidden, 1, MAX_HIDDEN)
        whole_number("critic_hidden", read.critic_hidden, 1, MAX_HIDDEN)
        whole_number("layers", read.layers, 0, MAX_LAYERS)
        for name in ("follows_policy", "own_critic", "channels_last", "scales_planes"):
            if not isinstance(getattr(read, name), bool):
                raise UsageError(f"{name} must be true or false")
        return read
