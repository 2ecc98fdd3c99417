"""Tetris against Tetris-Gymnasium and Jumanji."""

from functools import partial

from timing import Comparison, Peer
from workloads import batch_steps, rollout_steps, single_steps

single, batch, rollout = (
    partial(workload, "gridplay/Tetris-v0")
    for workload in (single_steps, batch_steps, rollout_steps)
)
AFTERSTATES = {"observation": "afterstates"}
GYMNASIUM = Peer("Tetris-Gymnasium, grouped actions with features", "tetris_gymnasium_grouped")
JUMANJI = Peer("Jumanji", "jumanji_tetris")

COMPARISONS = [
    Comparison("Tetris, one env, afterstates", partial(single, **AFTERSTATES), GYMNASIUM, 300),
    Comparison("Tetris, batch, board", batch, JUMANJI, 20),
    Comparison("Tetris, batch, afterstates", partial(batch, **AFTERSTATES), JUMANJI, 5),
    Comparison("Tetris, rollout, board", rollout, JUMANJI),
    Comparison("Tetris, rollout, afterstates", partial(rollout, **AFTERSTATES), JUMANJI),
]
