"""Tetris against Tetris-Gymnasium and Jumanji."""

from functools import partial

from timing import Comparison
from workloads import batch_steps, rollout_steps, single_steps

single, batch, rollout = (
    partial(workload, "gridplay/Tetris-v0")
    for workload in (single_steps, batch_steps, rollout_steps)
)
AFTERSTATES = {"observation": "afterstates"}

COMPARISONS = [
    Comparison(
        "Tetris, one env, afterstates",
        partial(single, **AFTERSTATES),
        "tetris_gymnasium_grouped",
        300,
    ),
    Comparison("Tetris, batch, board", batch, "jumanji_tetris", 10),
    Comparison("Tetris, batch, afterstates", partial(batch, **AFTERSTATES), "jumanji_tetris", 2),
    Comparison("Tetris, rollout, board", rollout, "jumanji_tetris"),
    Comparison("Tetris, rollout, afterstates", partial(rollout, **AFTERSTATES), "jumanji_tetris"),
]
