"""The classic Tetris controllers: linear scores of the afterstate features."""

from typing import ClassVar

import numpy as np

from ....common.options import Options
from ...policy import Scoring


class LinearController(Scoring, Options):
    reads = "afterstates"
    weights: ClassVar[np.ndarray]

    def scores(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return (observations.reshape(-1, len(self.weights)) @ self.weights).reshape(masks.shape)


class Dellacherie(LinearController):
    """Pierre Dellacherie's hand-tuned weights."""

    weights = np.array([-1, 1, -1, -1, -4, -1, 0, 0, 0], np.float32)


class Bcts(LinearController):
    """Thiery and Scherrer's weights (2009), found by the cross-entropy method."""

    weights = np.array([-12.63, 6.60, -9.22, -19.77, -13.08, -10.49, -1.61, -24.04, 0], np.float32)


class Dt10(LinearController):
    """Scherrer et al.'s weights (2015), found by policy iteration on 10x10."""

    weights = np.array([-2.18, 2.42, -2.17, -3.31, 0.95, -2.22, -0.81, -9.65, 1.27], np.float32)
