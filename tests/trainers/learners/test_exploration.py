"""What keeps self-play varied."""

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.learners import EpsilonGreedy
from gridplay.policies.policy import Turn
from gridplay.policies.search import simulations


class LastCell(gridplay.Policy):
    reads = "state"

    def act(self, turn):
        return np.full(len(turn.games), 224)


@pytest.mark.parametrize("share", [0, 0.8])
def test_that_share_of_the_random_moves_is_near_the_stones(share):
    games = np.arange(4000)
    states = gridplay.make_game("gomoku").new_state().result(112).batch.take(0 * games)
    turn = Turn(states, states.masks(), games, make_rngs(games))
    actions, extras = EpsilonGreedy(LastCell(), 0.5, share).act(turn)
    rows, columns = np.divmod(actions[extras["strayed"]], 15)
    is_near = np.maximum(abs(rows - 7), abs(columns - 7)) <= 2
    assert extras["strayed"].mean() == pytest.approx(0.5, abs=0.03)
    assert is_near.mean() == pytest.approx(share + (1 - share) * 24 / 224, abs=0.03)


@pytest.mark.usefixtures("no_pictures", "brief_calibration")
@pytest.mark.parametrize(("size", "given", "used"), [(8, None, 1.3), (9, None, 1.05), (9, 2, 2)])
def test_the_prior_is_hardly_flattened_among_many_actions(size, given, used, monkeypatch):
    powers = set()
    monkeypatch.setattr(simulations, "flatten_roots", lambda _, power: powers.add(power))
    settings = {"steps": 4, "num_envs": 2, "segment_steps": 2, "strength_games": 0}
    gridplay.train("gomoku", "alphazero", env={"size": size}, temperature=given, **settings)
    assert powers == {1 / used}
