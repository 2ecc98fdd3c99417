"""The one description of a network. Nothing here imports torch.

An `Architecture` is what a checkpoint stores. The torch module is built from it (kinds.py), and the
ONNX graph is that module's. Its `Layers` also lay out the compiled forward pass (compiled.py).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ...common.errors import UsageError, unknown
from ...common.options import whole_number
from ...envs.jit.vectors import padded
from .encoders import MAX_SIDE, Choices, Encoder, LeadingCategories, NoTable, Patterns, SetEntries
from .inputs import as_choices, as_inputs

MAX_HIDDEN, MAX_LAYERS = 8192, 16

# The kinds of network, with the axes of the observations that each can read; `None` is any number.
KINDS = {
    "mlp": None,
    "scorer": 2,
    "patterns": 3,
    "pattern_scorer": 4,
    "cnn": 3,
    "board_scorer": 4,
    "patch_cnn": 3,
    "custom": None,
}

_MAX_SIDE, _MAX_AXES, _MAX_PER_CELL = 2**31, 32, 2**14
_MAX_CATEGORY = 2**24  # which a float32 still holds exactly
# A run's cells and a window's side. The first whose tables have no more than so many rows is taken.
_PATTERN_SIZES, _PATTERN_ROWS = ((10, 3), (8, 3), (8, 2), (6, 2), (4, 2)), 2**16
_MAX_PATTERN_CELLS = 2**16
_FLAGS = (
    *("follows_policy", "own_critic", "channels_last", "scales_planes"),
    *("sparse", "shared_trunk", "layer_norm"),
)


@dataclass(frozen=True)
class Layers:
    """An MLP with ReLUs, which reads a row of so many `inputs`.

    The first layer adds up the rows of a table that its `encoder` selects, and a linear map of the
    last `numbers` inputs, which it standardises.
    """

    inputs: int
    numbers: int
    widths: tuple[int, ...]  # of each layer's outputs
    encoder: Encoder = NoTable()  # noqa: RUF009 (it is an empty tuple)
    layer_norm: bool = False  # after the first layer

    @classmethod
    def dense(cls, inputs: int, *widths: int) -> Self:
        return cls(inputs, inputs, widths)

    @property
    def is_sparse(self) -> bool:
        return self.numbers == 0 < self.inputs

    @property
    def weights(self) -> int:
        """How many it has, beside its biases and its table."""
        return sum(before * after for before, after in pairwise((self.numbers, *self.widths)))

    def shapes(self) -> list[dict[str, tuple[int, ...]]]:
        """Of the tensors of each layer that has any, by their names in torch."""
        shapes: list[dict[str, tuple[int, ...]]] = [
            {"weight": (after, before), "bias": (after,)}
            for before, after in pairwise((self.numbers, *self.widths))
        ]
        rows, width = self.encoder.table_rows(), self.widths[0]
        if self.is_sparse:
            shapes[0] = {"table": (rows, padded(width)), "bias": (width,), "gain": ()}
        else:
            shapes[0] |= {"shift": (self.numbers,), "scale": (self.numbers,)}
            shapes[0] |= {"table": (rows, width)} if rows else {}
        if self.layer_norm:
            shapes.insert(1, {"weight": (width,), "bias": (width,)})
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
    channels_last: bool = False  # its planes come as `[height, width, channels]`
    scales_planes: bool = False  # a CNN's inputs, such as pixels, need not lie near 1
    sparse: bool = False  # an MLP's first layer visits only the entries that are set
    choices: tuple[int, ...] = ()  # its inputs are one-hots of these sizes, kept as the choices
    action_orders: tuple[tuple[int, ...], ...] = ()  # as a `View`'s, by the first choice
    later_hidden: int = 0  # the width of the hidden layers after the first; 0 is the kind's own
    shared_trunk: bool = False  # an MLP's critic is one linear map of its last hidden layer
    layer_norm: bool = False
    patch: int = 0  # the side of the squares that an image is cut into

    @cached_property
    def actor_layers(self) -> Layers | None:
        """`None` unless the actor is an MLP: of the whole observation, or of each action's row."""
        if self.kind not in ("mlp", "scorer", "patterns", "pattern_scorer"):
            return None
        by_rows = self.kind.endswith("scorer")
        inputs = numbers = math.prod(self.shape[by_rows:])
        encoder: Encoder = NoTable()
        if self.kind.startswith("pattern"):
            encoder, numbers = self._patterns(), 0
        elif self.choices:
            encoder, inputs, numbers = Choices.of(self.choices), len(self.choices), 0
        elif self.sparse:
            encoder, numbers = SetEntries(inputs), 0
        elif self.categories:
            encoder, numbers = LeadingCategories.of(self.categories), inputs - len(self.categories)
        # A scorer's tables do most of its work, so what follows them is narrow.
        later = max(1, self.hidden // 4) if by_rows and encoder.table_rows() else self.hidden
        hidden = (self.hidden, *[self.later_hidden or later] * self.layers)[: self.layers]
        widths = (*hidden, 1 if by_rows else self.num_actions)
        return Layers(inputs, numbers, widths, encoder, self.layer_norm and self.layers > 0)

    @cached_property
    def critic_layers(self) -> Layers:
        """The critic reads a *summary*: the observation, its mean row, or the actor's features."""
        actor, widths = self.actor_layers, (self.critic_hidden, self.critic_hidden, 1)
        if actor and self.critic_reads_actor:
            features = actor.widths[max(0, len(actor.widths) - 2)]
            return Layers.dense(features, *((1,) if self.shared_trunk else widths))
        if actor and self.kind == "mlp":
            return replace(actor, widths=widths, layer_norm=self.layer_norm)
        if self.kind == "patch_cnn":
            return Layers.dense(self.later_hidden, 1)
        summaries = {"scorer": self.shape[-1], "cnn": 2 * self.hidden, "board_scorer": self.hidden}
        return Layers.dense(summaries.get(self.kind, math.prod(self.shape)), *widths)

    @property
    def critic_reads_actor(self) -> bool:
        """Of an MLP: whether its summary is its actor's last hidden layer."""
        return self.shared_trunk or self.kind.startswith("pattern")

    @property
    def reads_compact(self) -> bool:
        """Whether it is quicker on an observation's own whole numbers than on floats."""
        return self.sparse or self.kind in ("patterns", "pattern_scorer", "patch_cnn")

    def _patterns(self) -> Patterns:
        """A scorer of boards need not know where a pattern lies, and learns sooner if it cannot."""
        first, second, third = self.shape[-3:]
        shape = (third, first, second) if self.channels_last else (first, second, third)
        if max(shape[1:]) > MAX_SIDE or math.prod(shape) > _MAX_PATTERN_CELLS:
            limits = f"{MAX_SIDE} cells a side, and {_MAX_PATTERN_CELLS:,} in all"
            raise UsageError(f"network=patterns reads planes of up to {limits}")
        for run, side in _PATTERN_SIZES:
            patterns = Patterns.of(shape, run, side, self.kind == "pattern_scorer")
            if patterns.rows <= _PATTERN_ROWS:
                break
        return patterns

    def inputs(self, space: spaces.Space[Any] | None, observations: Any) -> np.ndarray:
        """A batch of an env's own observations, as the one array that the network reads."""
        if self.choices:
            return as_choices(space, observations, self.choices, self.keys)
        return as_inputs(space, observations, self.shape, self.keys, is_binary=self.is_binary)

    @property
    def is_binary(self) -> bool:
        return (self.sparse and not self.choices) or self.kind.startswith("pattern")

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Checked, since it decides how much memory is taken, and what kernels read."""
        lists = {name: tuple(stored.get(name, ())) for name in ("categories", "keys", "choices")}
        lists["action_orders"] = tuple(map(tuple, stored.get("action_orders", ())))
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
        whole_number("later_hidden", read.later_hidden, int(read.kind == "patch_cnn"), MAX_HIDDEN)
        whole_number("patch", read.patch, int(read.kind == "patch_cnn"), max(read.shape))
        for name in _FLAGS:
            if not isinstance(getattr(read, name), bool):
                raise UsageError(f"{name} must be true or false")
        read._check_choices()
        return read

    def _check_choices(self) -> None:
        for size in self.choices:
            whole_number("choices", size, 1, _MAX_CATEGORY)
        if self.choices and not (self.sparse and self.shape == (sum(self.choices),)):
            raise UsageError("its choices do not make up its inputs")
        if self.sparse and self.kind != "mlp":
            raise UsageError(f"a {self.kind} cannot be sparse")
        if self.action_orders and self.choices[:1] != (len(self.action_orders),):
            raise UsageError("it needs an order of the actions for each value of its first choice")
        for order in self.action_orders:
            if len(order) != self.num_actions or sorted(order) != list(range(len(order))):
                raise UsageError("each of its action_orders must list every action once")
