"""The observation `points`, against the board and the moves themselves."""

import numpy as np

import gridplay


def test_it_shows_the_stones_by_phase_and_the_moves_that_capture():
    game, rng, phases = gridplay.make_game("jiaqi"), np.random.default_rng(0), set()
    state = game.new_state()
    while not state.terminal:
        rows = state.observe("points").reshape(12, 48)[:, :41]
        own, enemy, empty = state.observe("board").reshape(4, 81)[:3, ::2]
        phases.add(is_sliding := int(empty.sum() == 1))
        assert (rows[2 * is_sliding : 2 * is_sliding + 2] == [own, enemy]).all()
        assert not rows[2 - 2 * is_sliding : 4 - 2 * is_sliding].any()
        assert (rows[10] == empty * is_sliding).all()
        exposed = np.zeros(41, bool)
        for action in () if state.record["giving_way"] else state.legal_actions():
            left = state.result(action).observe("board", state.player)[1].ravel()[::2]
            exposed |= (taken := enemy > left)
            assert (rows[4, action], rows[6, action]) == (taken.any(), taken.sum() >= 3)
        assert state.record["giving_way"] or (rows[8] == exposed).all()
        state = state.result(int(rng.choice(state.legal_actions())))
    assert phases == {0, 1}
