"""An env's own mistakes, named at the step that makes them and before a learner is blamed."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb
from typing import Any

import numpy as np
from gymnasium import spaces

from ..common.arrays import leaves_of
from ..common.errors import UsageError


@contextmanager
def naming_misfits(space: spaces.Space[Any]) -> Iterator[None]:
    """Gymnasium cannot stack observations of another shape or type than their space has."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        modules = (frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__))
        if "gymnasium.vector.utils.space_utils" not in modules:
            raise
        raise UsageError(
            f"the env gave an observation that does not fit its observation_space, {space}: {error}"
        ) from error


class EnvChecker:
    """Checks `rows` of a batch. `steps` says how far each env's episode has come."""

    def __init__(self, space: spaces.Space[Any], is_wrapped: bool) -> None:
        self._space, self._is_wrapped = space, is_wrapped

    def rewards(self, rewards: np.ndarray, steps: np.ndarray, is_own: bool) -> None:
        if len(bad := (~np.isfinite(rewards)).nonzero()[0]):
            raise self._fault(f"a reward of {rewards[bad[0]]}", steps[bad[0]], is_own)

    def masks(self, has_legal: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> None:
        if len(bad := (rows & ~has_legal).nonzero()[0]):
            raise self._fault("an action mask with no legal action", steps[bad[0]])

    def observations(self, observations: Any, rows: np.ndarray, steps: np.ndarray | None) -> None:
        for path, space, batch in leaves_of(self._space, observations):
            if space.shape is None:
                continue
            values = np.asarray(batch)
            is_sound = self._is_within(space, values)
            if is_sound is None or is_sound.all():
                continue
            if len(bad := (rows & ~is_sound.reshape(len(rows), -1).all(axis=1)).nonzero()[0]):
                value = np.ravel(values[bad[0]])[~np.ravel(is_sound[bad[0]])][0]
                cause = f"outside {space}" if np.isfinite(value) else "which is not finite"
                part = f" in {path}" if path else ""
                step = None if steps is None else steps[bad[0]]
                raise self._fault(f"an observation with {value}{part}, {cause}", step)

    def _is_within(self, space: Any, values: np.ndarray) -> np.ndarray | None:
        """Wrappers often scale a binary board and leave its space as it was, which does no harm."""
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
            return (values >= space.start) & (values < space.start + sizes)
        if isinstance(space, spaces.MultiBinary) and not self._is_wrapped:
            return (values == 0) | (values == 1)
        return np.isfinite(values) if values.dtype.kind == "f" else None

    def _fault(self, what: str, step: int | None, is_own: bool = False) -> UsageError:
        who = "the env or one of its wrappers" if self._is_wrapped and not is_own else "the env"
        when = "" if step is None else f"at step {step} of an episode, " if step else "on reset, "
        return UsageError(f"{when}{who} gave {what}")
