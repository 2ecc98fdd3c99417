"""Snake against Jumanji."""

from functools import partial

from timing import Comparison
from workloads import batch_steps, rollout_steps

batch, rollout = (
    partial(workload, "gridplay/Snake-v0") for workload in (batch_steps, rollout_steps)
)

COMPARISONS = [
    Comparison("Snake, batch, board", batch, "jumanji_snake", 10),
    Comparison("Snake, batch, moves", partial(batch, observation="moves"), "jumanji_snake"),
    Comparison("Snake, rollout, board", rollout, "jumanji_snake"),
    Comparison("Snake, rollout, moves", partial(rollout, observation="moves"), "jumanji_snake"),
]
