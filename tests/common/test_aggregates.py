"""The interquartile mean and the probability of improvement, held to rliable 1.2.0's answers."""

import numpy as np
import pytest

from gridplay import UsageError, interquartile_mean, probability_of_improvement

X = np.transpose(
    [
        [0.3, 0.6, 1.0, 0.6, 2.0, 0.4, 10.4],
        [3.4, 4.0, 0.9, 8.1, 0.9, 1.7, 2.8],
        [7.9, 25.3, 15.1, 7.1, 55.4, 14.2, 12.4],
    ]
)
Y = np.transpose(
    [[0.3, 1.5, 0.5, 1.1, 0.4], [5.6, 12.7, 7.5, 0.8, 2.8], [5.4, 1.4, 30.1, 3.3, 12.1]]
)


@pytest.mark.parametrize(
    ("scores", "value", "interval"),
    [
        (X, 4.48181818, (2.927, 6.845)),
        (Y, 3.26666667, (1.767, 6.322)),
        (X[:, 2], 14.98, (9.54, 32.72)),
    ],
)
def test_the_interquartile_mean(scores, value, interval):
    found = interquartile_mean(scores)
    assert found.value == pytest.approx(value)
    assert found.ci95 == pytest.approx(interval, rel=0.03)  # both are drawn at random


def test_the_probability_of_improvement_counts_a_tie_as_half():
    found = probability_of_improvement(X, Y)
    assert found.value == pytest.approx(0.57619048)
    assert found.ci95 == pytest.approx((0.376, 0.767), abs=0.015)
    assert probability_of_improvement(Y, X).value == pytest.approx(1 - found.value)


def test_runs_are_drawn_only_within_their_own_task():
    assert interquartile_mean([[1, 100], [1, 100]]) == (50.5, (50.5, 50.5))


def test_one_run_has_no_interval():
    assert interquartile_mean([[1, 2, 3, 10]]) == (2.5, None)


@pytest.mark.parametrize("scores", [[], [1, np.nan], [[1], [2, 3]], np.ones((2, 2, 2)), "a"])
def test_what_is_no_table_of_scores_is_refused(scores):
    with pytest.raises(UsageError, match="score"):
        interquartile_mean(scores)
    with pytest.raises(UsageError, match="same tasks"):
        probability_of_improvement(X, Y[:, :2])
