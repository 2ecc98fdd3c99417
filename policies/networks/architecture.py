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
from ...envs.jit.lanes import VECTOR
from ...envs.jit.vectors import padded
from ..actions import MULTI_BINARY, ActionLayout
from .encoders import MAX_SIDE, Choices, Encoder, LeadingCategories, NoTable, Patterns, SetEntries
from .images import Image
from .inputs import as_choices, as_inputs

MAX_HIDDEN, MAX_LAYERS = 8192, 16

# The kinds of network, with the axes of the observations that each can read; `None` is any number.
KINDS = {
    "mlp": None,
    "scorer": 2,
    "patterns": 3,
    "pattern_scorer": 4,
    "lines": 3,
    "cnn": 3,
    "board_scorer": 4,
    "patch_cnn": 3,
    "parts": None,
    "custom": None,
}

_BINARY_KINDS = ("patterns", "pattern_scorer", "lines")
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
    """An MLP, which reads a row of so many `inputs`.

    The first layer adds up the rows of a table that its `encoder` selects, and a linear map of the
    last `numbers` inputs, which it standardises.
    """

    inputs: int
    numbers: int
    widths: tuple[int, ...]  # of each layer's outputs
    encoder: Encoder = NoTable()  # noqa: RUF009 (it is an empty tuple)
    layer_norm: bool = False  # after the first layer
    activation: str = "relu"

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
    activation: str = "relu"  # of an MLP or a scorer, and of any critic
    patch: int = 0  # the side of the squares that an image is cut into
    images: tuple[Image, ...] = ()  # among the parts of its observation
    channels: int = 0  # of the CNN that reads each of those
    actions: ActionLayout | None = None  # unless `Discrete`; `num_actions` is a mask's width
    recurrent: str = ""  # "gru" or "lstm", if it has a memory
    recurrent_hidden: int = 0

    @property
    def outputs(self) -> int:
        """Of the actor. A bit has two columns in a mask, and one logit."""
        is_bits = self.actions is not None and self.actions.kind == MULTI_BINARY
        return self.num_actions // 2 if is_bits else self.num_actions

    @property
    def memory_size(self) -> int:
        """The numbers that it carries from one step to the next."""
        return self.recurrent_hidden * (2 if self.recurrent == "lstm" else 1)

    @property
    def planes_shape(self) -> tuple[int, int, int]:
        """Of the last three axes: the planes, the height and the width."""
        first, second, third = self.shape[-3:]
        return (third, first, second) if self.channels_last else (first, second, third)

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
        widths = (*hidden, 1 if by_rows else self.outputs)
        has_norm = self.layer_norm and self.layers > 0
        return Layers(inputs, numbers, widths, encoder, has_norm, self.activation)

    @cached_property
    def critic_layers(self) -> Layers:
        """The critic reads the summary, or else a memory's inputs and its output."""
        actor, widths = self.actor_layers, (self.critic_hidden, self.critic_hidden, 1)
        if actor and self.kind == "mlp" and not (self.critic_reads_actor or self.recurrent):
            return replace(actor, widths=widths, layer_norm=self.layer_norm)
        is_linear = (actor and self.shared_trunk) or self.kind in ("patch_cnn", "parts")
        own = widths[-1:] if is_linear and not self.recurrent else widths
        inputs = 2 * self.recurrent_hidden or self.summary_size
        return Layers(inputs, inputs, own, activation=self.activation)

    @property
    def query_layers(self) -> Layers:
        """Of `lines`: from the summary to a weight for each feature, and the shared logit."""
        return Layers.dense(self.summary_size, self.critic_hidden, self.hidden + 1)

    @property
    def summary_size(self) -> int:
        """A *summary* is the observation, the mean of its rows, or the actor's own features."""
        if (actor := self.actor_layers) and self.critic_reads_actor:
            return actor.widths[max(0, len(actor.widths) - 2)]
        sizes = {"scorer": self.shape[-1], "board_scorer": self.hidden}
        sizes |= dict.fromkeys(("cnn", "lines"), 2 * self.hidden)
        sizes |= dict.fromkeys(("patch_cnn", "parts"), self.later_hidden)
        return sizes.get(self.kind, math.prod(self.shape))

    @property
    def critic_reads_actor(self) -> bool:
        """Of an MLP: whether its summary is its actor's last hidden layer."""
        is_remembered = self.sparse and bool(self.recurrent)  # a memory reads dense inputs
        return self.shared_trunk or is_remembered or self.kind.startswith("pattern")

    @property
    def is_sparse(self) -> bool:
        return self.actor_layers is not None and self.actor_layers.is_sparse

    @property
    def reads_compact(self) -> bool:
        """Whether it is quicker on an observation's own whole numbers than on floats."""
        return self.sparse or self.is_binary or self.kind in ("patch_cnn", "parts")

    def _patterns(self) -> Patterns:
        """A scorer of boards need not know where a pattern lies, and learns sooner if it cannot."""
        shape = self.planes_shape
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
        return (self.sparse and not self.choices) or self.kind in _BINARY_KINDS

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """Checked, since it decides how much memory is taken, and what kernels read."""
        lists = {name: tuple(stored.get(name, ())) for name in ("categories", "keys", "choices")}
        lists["action_orders"] = tuple(map(tuple, stored.get("action_orders", ())))
        inputs = math.prod(whole_number("shape", side, 1, _MAX_SIDE) for side in stored["shape"])
        lists["images"] = tuple(Image.from_json(each, inputs) for each in stored.get("images", ()))
        actions = stored.get("actions") and ActionLayout.from_json(stored["actions"])
        read = cls(**stored | lists | {"shape": tuple(stored["shape"]), "actions": actions})
        if read.kind not in KINDS:
            raise unknown("kind of network", read.kind, KINDS)
        if not 0 < len(read.shape) == (KINDS[read.kind] or min(len(read.shape), _MAX_AXES)):
            raise UsageError(f"a {read.kind} cannot read observations of {len(read.shape)} axes")
        if not all(isinstance(key, str) for key in read.keys):
            raise UsageError("keys must be text")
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
        has_trunk = read.kind in ("patch_cnn", "parts")
        whole_number("later_hidden", read.later_hidden, int(has_trunk), MAX_HIDDEN)
        whole_number("channels", read.channels, int(read.kind == "parts"), MAX_HIDDEN)
        least, most = (1, MAX_HIDDEN) if read.recurrent else (0, 0)
        whole_number("recurrent_hidden", read.recurrent_hidden, least, most)
        if read.recurrent not in ("", "gru", "lstm"):
            raise unknown("recurrent", read.recurrent, ["gru", "lstm"])
        if read.activation not in ("relu", "tanh"):
            raise unknown("activation", read.activation, ["relu", "tanh"])
        if actions and actions.columns != read.num_actions:
            raise UsageError("its actions do not make up its masks")
        whole_number("patch", read.patch, int(read.kind == "patch_cnn"), max(read.shape))
        for name in _FLAGS:
            if not isinstance(getattr(read, name), bool):
                raise UsageError(f"{name} must be true or false")
        read._check_choices()
        read.check_lines()
        return read

    def check_lines(self) -> None:
        if self.kind != "lines":
            return
        if (
            self.shape[:1] != (2,)
            or len(self.shape) != 3
            or self.actions
            or math.prod(self.shape[1:]) != self.num_actions
        ):
            raise UsageError(
                "network=lines needs two planes of stones, [2, height, width], and a Discrete "
                f"action for each cell, not {list(self.shape)} and {self.num_actions} actions"
            )
        if self.hidden % VECTOR:
            raise UsageError(
                f"under network=lines, hidden must be a multiple of {VECTOR}, not {self.hidden}"
            )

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
