"""Robust comparisons over seeds and tasks (Agarwal et al., 2021).

Scores are `[runs, tasks]`, or `[runs]` for one task. An interval is the middle 95% of the statistic
over a stratified bootstrap, in which each task's runs are drawn again from that task's own.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .errors import UsageError

RESAMPLES = 20_000
_VALUES_AT_ONCE = 2**22

Strata = Sequence[np.ndarray]  # the scores of each task's runs, along the last axis


class Estimate(NamedTuple):
    value: float
    ci95: tuple[float, float] | None  # a task with only one run says nothing of the spread

    def __str__(self) -> str:
        interval = " ({:,.2f} to {:,.2f})".format(*self.ci95) if self.ci95 else ""
        return f"{self.value:,.2f}{interval}"


def interquartile_mean(scores: Any) -> Estimate:
    """The mean of the middle half of all the scores, with its 95% interval.

    Args:
        scores: An array `[runs, tasks]`, or `[runs]`. Bring different tasks to one scale first.
    """
    return stratified_iqm(_strata(scores))


def probability_of_improvement(scores: Any, others: Any) -> Estimate:
    """That one run beats another on the same task, with its 95% interval.

    A tie counts as half, and every task counts alike.

    Args:
        scores: The runs that may be better, as an array `[runs, tasks]`, or `[runs]`.
        others: The runs that they are compared with, on the same tasks.
    """
    own, other = _strata(scores), _strata(others)
    if len(own) != len(other):
        raise UsageError(f"both need the same tasks, but they have {len(own)} and {len(other)}")
    return stratified_improvement(own, other)


def stratified_iqm(tasks: Strata) -> Estimate:
    def iqm(*strata: np.ndarray) -> np.ndarray:
        ordered = np.sort(np.concatenate(strata, axis=-1))
        quarter = ordered.shape[-1] // 4
        return ordered[..., quarter : ordered.shape[-1] - quarter].mean(-1)

    return _bootstrap(iqm, tasks, sum(map(len, tasks)))


def stratified_improvement(tasks: Strata, others: Strata) -> Estimate:
    def probability(*strata: np.ndarray) -> np.ndarray:
        pairs = zip(strata[: len(tasks)], strata[len(tasks) :], strict=True)
        leads = [np.sign(a[..., None] - b[..., None, :]).mean((-2, -1)) for a, b in pairs]
        return (1 + np.mean(leads, axis=0)) / 2

    values = sum(len(a) * len(b) for a, b in zip(tasks, others, strict=True))
    return _bootstrap(probability, [*tasks, *others], values)


def _bootstrap(statistic: Callable[..., np.ndarray], strata: Strata, values: int) -> Estimate:
    """`values` is how many the statistic works on. The draws are seeded, so it repeats."""
    if min(map(len, strata)) < 2:
        return Estimate(float(statistic(*strata)), None)
    rng, count = np.random.default_rng(0), min(RESAMPLES, max(1, _VALUES_AT_ONCE // values))
    found = [
        statistic(*(rng.choice(each, (count, len(each))) for each in strata))
        for _ in range(0, RESAMPLES, count)
    ]
    low, high = np.percentile(np.concatenate(found), (2.5, 97.5)).tolist()
    return Estimate(float(statistic(*strata)), (low, high))


def _strata(scores: Any) -> Strata:
    try:
        array = np.asarray(scores, float)
    except (TypeError, ValueError):
        raise UsageError(f"scores must be numbers, [runs, tasks], not {scores!r:.80}") from None
    if array.ndim not in (1, 2) or not array.size:
        raise UsageError(f"scores must be [runs, tasks] or [runs], not of shape {array.shape}")
    if not np.isfinite(array).all():
        raise UsageError("a score is not finite; give a failed run the score that it deserves")
    return list(array.reshape(len(array), -1).T)
