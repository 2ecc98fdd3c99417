"""An env's action space, as policies see it.

An action has *parts*: one in a `Discrete` space, and one for each entry in the others. Policies
count a part's choices from 0, and give a `Box`'s numbers in the env's own units. A mask has a
column for each choice of each part, side by side. A `Box`'s has one for each part, all legal.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from ..common.errors import UsageError, unknown
from ..common.options import whole_number
from ..envs.core.batch import random_actions
from ..envs.core.rng import random_fractions
from ..envs.core.state import as_actions

DISCRETE, MULTI_DISCRETE, MULTI_BINARY, BOX = "Discrete", "MultiDiscrete", "MultiBinary", "Box"
_UNBOUNDED = 1e30  # stands for any greater bound, since JSON has no infinity
_MAX_COLUMNS = 2**31


@dataclass(frozen=True)
class ActionLayout:
    kind: str = DISCRETE
    shape: tuple[int, ...] = ()
    low: tuple[Any, ...] = (0,)  # the least value of each part, as the env has it
    high: tuple[Any, ...] = (0,)  # and the greatest
    dtype: str = "int64"

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> Self:
        low: Any
        if isinstance(space, spaces.Discrete):
            return cls(DISCRETE, (), (int(space.start),), (int(space.start + space.n - 1),))
        if isinstance(space, spaces.MultiDiscrete):
            kind, low, high = MULTI_DISCRETE, space.start, space.start + (space.nvec - 1)
        elif isinstance(space, spaces.MultiBinary):
            kind, low, high = MULTI_BINARY, np.zeros(space.shape, int), np.ones(space.shape, int)
        elif isinstance(space, spaces.Box) and space.dtype.kind == "f":
            bounds = np.array([space.low, space.high], float)
            kind, (low, high) = BOX, bounds.clip(-_UNBOUNDED, _UNBOUNDED)
        else:
            raise UsageError(
                "actions must be Discrete, MultiDiscrete, MultiBinary or a Box of floats, "
                f"not {space!s:.200}"
            )
        low, high = (tuple(np.ravel(each).tolist()) for each in (low, high))
        return cls(kind, space.shape, low, high, space.dtype.name)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        read = cls(**stored | {name: tuple(stored[name]) for name in ("shape", "low", "high")})
        if read.kind not in (kinds := [MULTI_DISCRETE, MULTI_BINARY, BOX]):
            raise unknown("kind of actions", read.kind, kinds)
        parts = math.prod(whole_number("shape", side, 1, _MAX_COLUMNS) for side in read.shape)
        if not len(read.low) == len(read.high) == parts or cls.of(read.space) != read:
            raise UsageError("the bounds of its actions do not fit their kind and shape")
        return read

    @property
    def space(self) -> spaces.Space[Any]:
        low, high = (np.reshape(each, self.shape) for each in (self.low, self.high))
        dtype: Any = np.dtype(self.dtype).type
        if self.kind == DISCRETE:
            return spaces.Discrete(self.columns, start=self.low[0])
        if self.kind == MULTI_DISCRETE:
            return spaces.MultiDiscrete(high - low + 1, dtype, start=low)
        if self.kind == MULTI_BINARY:
            return spaces.MultiBinary(self.shape if len(self.shape) > 1 else self.shape[0])
        low, high = (np.where(abs(x) < _UNBOUNDED, x, np.copysign(np.inf, x)) for x in (low, high))
        return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many columns each part has in a mask."""
        if self.kind == BOX:
            return np.ones(len(self.low), np.int64)
        return np.subtract(self.high, self.low) + 1

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where they begin."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def columns(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.reshape(self.low, self.shape), np.reshape(self.high, self.shape)

    @cached_property
    def centre_and_radius(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each part of a `Box`. One that lacks a bound gets a range of 2, next to its other."""
        low, high = np.array(self.low), np.array(self.high)
        has_low, has_high = low > -_UNBOUNDED, high < _UNBOUNDED
        low = np.where(has_low, low, np.where(has_high, high - 2, -1))
        high = np.where(has_high, high, low + 2)
        return (low + high) / 2, (high - low) / 2

    def has_legal(self, masks: np.ndarray) -> Any:
        """For each row, whether every part has a legal choice."""
        if self.kind == DISCRETE:
            return masks.any(axis=1)
        return np.logical_or.reduceat(masks, self.firsts, axis=1).all(axis=1)

    def first_legal(self, masks: np.ndarray) -> np.ndarray:
        """What a game plays while it idles."""
        if self.kind == DISCRETE:
            return masks.argmax(axis=1)
        if self.kind == BOX:
            return self._shaped(np.tile(self.centre_and_radius[0], (len(masks), 1)))
        return self._shaped(np.stack([own.argmax(axis=1) for own in self._parts(masks)], 1))

    def random(self, masks: np.ndarray, rngs: np.ndarray) -> np.ndarray:
        """Uniform over the legal choices, or over the range of each number."""
        if self.kind == DISCRETE:
            return random_actions(masks, rngs)
        if self.kind == BOX:
            centre, radius = self.centre_and_radius
            return self._shaped(centre + radius * (2 * random_fractions(rngs, len(centre)) - 1))
        parts = [random_actions(np.ascontiguousarray(own), rngs) for own in self._parts(masks)]
        return self._shaped(np.stack(parts, 1))

    def checked(self, actions: Any, count: int) -> np.ndarray:
        """A policy's answer as a new array, of int64 or of floats."""
        if self.kind == DISCRETE:
            return as_actions(actions, count)
        wanted = (count, *self.shape)
        try:
            array = np.asarray(actions)
        except ValueError:  # rows of unequal lengths
            raise UsageError(f"expected actions of shape {wanted}, not {actions!r:.80}") from None
        if array.shape != wanted and not (array.shape == (count,) and len(self.low) == 1):
            raise UsageError(f"expected actions of shape {wanted}, not {array.shape}")
        if array.dtype.kind not in ("iuf" if self.kind == BOX else "iub"):
            raise UsageError(f"{array.dtype} is no type for the actions of {self.space}")
        if not np.isfinite(array).all():
            raise UsageError("the policy chose an action that is not finite")
        return self._shaped(array)

    def for_env(self, actions: np.ndarray) -> np.ndarray:
        """A number beyond its bounds is clipped."""
        if self.kind == DISCRETE:
            return actions + self.low[0]
        own = actions.clip(*self.bounds) if self.kind == BOX else actions + self.bounds[0]
        return own.astype(self.dtype)

    def from_env(self, actions: Any, count: int) -> np.ndarray:
        actions = self.checked(actions, count)
        return actions if self.kind == BOX else actions - self.bounds[0]

    def _parts(self, masks: np.ndarray) -> list[np.ndarray]:
        return np.split(masks, self.firsts[1:], axis=1)

    def _shaped(self, rows: np.ndarray) -> np.ndarray:
        dtype = np.promote_types(self.dtype, np.float32) if self.kind == BOX else np.int64
        return rows.reshape(len(rows), *self.shape).astype(dtype)
