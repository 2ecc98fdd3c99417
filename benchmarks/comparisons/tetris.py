"""Tetris against Tetris-Gymnasium and Jumanji."""

from functools import partial

from timing import Comparison, Peer
from workloads import batch_steps, rollout_steps, single_steps

single, batch, rollout = (
    partial(workload, "gridplay/Tetris-v0")
    for workload in (single_steps, batch_steps, rollout_steps)
)
modern = partial(batch_steps, "gridplay/TetrisModern-v0")
AFTERSTATES = {"observation": "afterstates"}
GYMNASIUM = Peer("Tetris-Gymnasium, grouped actions with features", "tetris_gymnasium_grouped")
KEYS = Peer("Tetris-Gymnasium, keys", "tetris_gymnasium_keys")
JUMANJI = Peer("Jumanji", "jumanji_tetris")

COMPARISONS = [
    Comparison("Tetris, one env, afterstates", partial(single, **AFTERSTATES), GYMNASIUM, 300),
    Comparison("Tetris, batch, board", batch, JUMANJI, 20),
    Comparison("Tetris, batch, afterstates", partial(batch, **AFTERSTATES), JUMANJI, 5),
    Comparison("Tetris, rollout, board", rollout, JUMANJI),
    Comparison("Tetris, rollout, afterstates", partial(rollout, **AFTERSTATES), JUMANJI),
    Comparison("Modern Tetris, batch, keys", partial(modern, actions="keys"), KEYS, 100),
    Comparison("Modern Tetris, batch, placements", modern, JUMANJI),
]
