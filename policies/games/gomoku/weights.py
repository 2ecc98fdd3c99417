"""The expert's network, which `tools/gomoku_weights.py` trains on the expert's own games.

    a direction's two shapes --table--> 32 numbers
    an empty cell's features            the sum over its four directions, with negatives made zero
    the pool                            the sum of all cells' features, kept up to date move by move
    the pool --hidden--> 32 units --value--> the position's worth to the mover
                                  --focus--> a weight for each feature

A move's score is its cell's features, so weighted, plus `follow` for its distance from the last
two stones. Half of the features see the board as player 0 does, and half as player 1 does.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from ....envs.jit.compiled import inline
from ....envs.jit.primitives import record_dtype
from ....envs.jit.vectors import FEATURES, apply_layer, whole_dot
from .shapes import DEAD, FOUL

Weights = Any  # a record of WEIGHTS_DTYPE

WEIGHTS_FILE = Path(__file__).with_name("weights.safetensors")
LOGIT = 500  # this much worth multiplies the odds of winning, or of being the best move, by e
FEATURE_BITS = 8  # of a feature's fraction
UNITS = FEATURES
FOLLOW_REACH = 4

_MAX_UNIT, _MAX_FOCUS = 1000.0, 8.0 * LOGIT  # so that whole numbers hold what follows

# A layer's last row is its bias. Those that touch features have a copy for each mover.
WEIGHTS_DTYPE = record_dtype(
    {
        "table": (np.int16, (256, FEATURES)),  # by 16 * player 0's shape + player 1's
        "hidden": (np.float32, (2, FEATURES + 1, UNITS)),
        "focus": (np.float32, (2, UNITS + 1, FEATURES)),
        "value": (np.float32, UNITS),
        "tempo": np.int64,  # the bias of `value`
        # [the opponent's last stone or the mover's, rows apart, columns apart]
        "follow": (np.int16, (2, FOLLOW_REACH + 1, FOLLOW_REACH + 1)),
    }
)


def expand(trained: Mapping[str, np.ndarray]) -> Weights:
    """What a search looks up, from a weights file, in which the mover's half comes first."""
    weights, half = np.zeros(1, WEIGHTS_DTYPE)[0], trained["table"].copy()
    half[FOUL], half[:, FOUL] = half[DEAD], half[:, DEAD]
    table = np.concatenate([half, half.swapaxes(0, 1)], axis=2).reshape(-1, FEATURES)
    weights["table"] = np.rint(table * 2**FEATURE_BITS)
    for mover in range(2):
        lanes = np.roll(np.arange(FEATURES), mover * FEATURES // 2)
        weights["hidden"][mover, :-1] = trained["hidden"][lanes] / 2**FEATURE_BITS
        weights["hidden"][mover, -1] = trained["hidden"][-1]
        weights["focus"][mover] = trained["focus"][:, lanes] * LOGIT
    weights["value"], weights["tempo"] = trained["value"][:-1] * LOGIT, trained["value"][-1] * LOGIT
    weights["follow"] = trained["follow"] * LOGIT
    return weights


@cache
def shipped_weights() -> Weights:
    return expand(load_file(WEIGHTS_FILE))


@inline
def rows_of(codes: Any) -> Any:
    """A cell's four rows of the table, a byte each, from both players' codes."""
    even = (codes & 0x0F0F) << 4 | codes >> 16 & 0x0F0F
    odd = codes & 0xF0F0 | codes >> 20 & 0x0F0F
    return even << 16 | odd


@inline
def write_units(weights: Weights, mover: int, pool: np.ndarray, units: np.ndarray) -> None:
    apply_layer(units, weights.hidden[mover & 1], pool, 0.0, _MAX_UNIT)


@inline
def worth_of(weights: Weights, units: np.ndarray) -> int:
    return whole_dot(units, weights.value) + int(weights.tempo)


@inline
def write_focus(weights: Weights, mover: int, units: np.ndarray, focus: np.ndarray) -> None:
    apply_layer(focus, weights.focus[mover & 1], units, -_MAX_FOCUS, _MAX_FOCUS)
