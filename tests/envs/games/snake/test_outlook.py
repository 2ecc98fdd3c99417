"""The observation `outlook` on crowded boards, and the agents that read it."""

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from references import snake as reference


@pytest.mark.parametrize(
    "options", [{"size": 6}, {"size": 5, "solid_tail": True}, {"width": 4, "height": 7}]
)
def test_it_matches_the_reference_until_the_board_is_full(options):
    env = gym.make("gridplay/Snake-v0", observation="outlook", **options)
    game, seen, info = env.game, [], {"end": None}
    planners = [gridplay.make_policy(name, env) for name in ("bfs", "perfect")]
    for step in range(400):
        if "end" in info:
            (outlook, info), hunger = env.reset(seed=step), 0
            planners.reverse()
        state = env.snapshot()
        food = game.make_rules().place_of(state.record.food)
        assert np.allclose(outlook, reference.outlook(game, game.body(state.record), food, hunger))
        seen += [row for row in outlook if row[0]]
        outlook, reward, *_, info = env.step(planners[0](outlook, info))
        hunger = 0 if reward else hunger + 1
    assert np.ptp(seen, axis=0)[1:-1].all()  # every feature was put to the test
