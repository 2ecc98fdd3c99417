"""Snake against Jumanji."""

from functools import partial

from snake_planners import rule_steps
from timing import Comparison, Peer
from workloads import batch_steps, rollout_steps

batch, rollout = (
    partial(workload, "gridplay/Snake-v0") for workload in (batch_steps, rollout_steps)
)
JUMANJI = Peer("Jumanji", "jumanji_snake")
SHORTEST = Peer("ours at length 1", partial(rule_steps, 1))

COMPARISONS = [
    Comparison("Snake, batch, board", batch, JUMANJI, 25),
    Comparison("Snake, batch, moves", partial(batch, observation="moves"), JUMANJI),
    Comparison("Snake, rollout, board", rollout, JUMANJI),
    Comparison("Snake, rollout, moves", partial(rollout, observation="moves"), JUMANJI),
    Comparison("Snake, rules alone, length 3,969", partial(rule_steps, 3969), SHORTEST, 1),
]
