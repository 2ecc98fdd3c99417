"""Elo over training: each kept checkpoint plays the fixed rivals, and some earlier checkpoints."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ...common.errors import UsageError
from ...common.intervals import Z95
from ...envs.task import Task
from ...evaluation.arena.ratings import elo_over_first
from ...policies.policy import Policy
from ...policies.runs.events import ELO, ELO_HIGH, ELO_LOW
from ..learners.settings import Settings
from .strength import fractions_taken, rivals_of

_LOOKS_BACK = (1, 2, 4, 8)  # checkpoints
_MOST_RATED = 200  # checkpoints; the fit grows with the cube of their number


class Ladder:
    """A player is a fixed rival's place among them, negated, or else a checkpoint's steps."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings, self._anchors = task, settings, rivals_of(task.kind)
        self._matches = np.zeros((0, 3))  # a checkpoint, its rival, and the fraction that it took

    def rate(self, steps: int, policy_at: Callable[[int], Policy | None]) -> dict[str, float]:
        """The checkpoint at `steps`, with `random` as 0. `policy_at` may find none."""
        earlier = np.unique(self._matches[:, 0]).astype(int).tolist()
        if len(earlier) == _MOST_RATED or (policy := policy_at(steps)) is None:
            return {}
        found = {earlier[-n]: policy_at(earlier[-n]) for n in _LOOKS_BACK if n <= len(earlier)}
        rivals: dict[int, str | Policy] = {-n: name for n, name in enumerate(self._anchors)}
        rivals |= {own: rival for own, rival in found.items() if rival is not None}
        taken = fractions_taken(self._task, self._settings, policy, [*rivals.values()], steps)
        new = [(steps, *match) for match in zip(rivals, taken, strict=True)]
        self._matches = np.concatenate([self._matches, new])

        places = {
            own: n for n, own in enumerate([*range(0, -len(self._anchors), -1), *earlier, steps])
        }
        points = np.zeros((len(places), len(places)))
        for own, rival, fraction in self._matches:
            points[places[own], places[rival]] = fraction
            points[places[rival], places[own]] = 1 - fraction
        elo, error = (each[-1] for each in elo_over_first(points * self._settings.strength_games))
        return {ELO: elo, ELO_LOW: elo - Z95 * error, ELO_HIGH: elo + Z95 * error}

    def state_dict(self) -> dict[str, Tensor]:
        return {"matches": torch.tensor(self._matches)} if len(self._matches) else {}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        matches = state["matches"].numpy().reshape(-1, 3) if state else self._matches
        known = {*matches[:, 0], *range(0, -len(self._anchors), -1)}
        if not known >= {*matches[:, 1]} or not (abs(matches[:, 2] - 0.5) <= 0.5).all():
            raise UsageError("ladder.matches has an unknown rival, or a result beyond 0 to 1")
        self._matches = matches
