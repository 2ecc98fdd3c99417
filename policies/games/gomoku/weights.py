"""What the expert thinks a cell is worth. `benchmarks/gomoku_weights.py` fits weights.toml.

Each table has a weight for every shape and every pair of shapes; a code's worth is the sum over
its four shapes and their six pairs. A position is worth `tempo`, plus the mover's codes by
`moving`, less the opponent's by `waiting`. A move is tried early if the mover's code scores well
by `attack`, the opponent's by `defence`, and its distance from the last two stones by `follow`.
"""

from collections.abc import Mapping
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....common.reading import read_toml_file
from ....envs.jit.primitives import record_dtype
from .shapes import (
    FOUL,
    MAKES_FIVE,
    MAKES_OPEN_FOUR,
    NUM_CODES,
    NUM_SHAPES,
    code_tables,
    shapes_of,
    threat_of,
)

WEIGHTS_FILE = Path(__file__).with_name("weights.toml")
LOGIT = 500  # this much worth multiplies the odds of winning, or of being the best move, by e
TABLES = ("moving", "waiting", "attack", "defence")
WORTH_DTYPE = record_dtype(dict.fromkeys(TABLES, np.int16))
FOLLOW_REACH = 4

# Moves that need no thought, least urgent first. Fitting never sees them.
_URGENT = (("attack", MAKES_OPEN_FOUR), ("defence", MAKES_FIVE), ("attack", MAKES_FIVE))
_URGENCY = 20 * LOGIT


class Weights(NamedTuple):
    worth: np.ndarray  # [codes], WORTH_DTYPE
    follow: np.ndarray  # [the opponent's last stone or the mover's, rows apart, columns apart]
    tempo: int


def expand(values: Mapping[str, Any]) -> Weights:
    """The tables that a search looks up, from the content of a weights file."""
    shapes = shapes_of(np.arange(NUM_CODES)) % FOUL  # which is as bad as dead
    worth = np.zeros(NUM_CODES, WORTH_DTYPE)
    ascending = np.sort(shapes).T
    for name in TABLES:
        pairs = np.zeros((NUM_SHAPES, NUM_SHAPES), np.int64)
        pairs[np.tril_indices(NUM_SHAPES)] = np.concatenate(values[name]["pairs"])
        worth[name] = np.array(values[name]["shapes"])[shapes].sum(axis=1) + sum(
            pairs[high, low] for low, high in combinations(ascending, 2)
        )
    for rank, (name, threat) in enumerate(_URGENT, 1):
        worth[name][threat_of(code_tables().ranks) == threat] = rank * _URGENCY
    return Weights(worth, np.array(values["follow"]), values["tempo"])


@cache
def shipped_weights() -> Weights:
    return expand(read_toml_file(WEIGHTS_FILE))
