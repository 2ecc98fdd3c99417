"""What Gomoku's screening proves for a guided search, checked by the rules alone."""

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.jit.compiled import kernel
from gridplay.policies.search.evaluations import Scratch
from gridplay.policies.search.heuristics import heuristics_for


@kernel
def screen_first(ordering, rules, states, rngs, scratch):
    return ordering.screen(rules, states[0], rngs[0], scratch)


def screen(state):
    game, scratch = state.game, Scratch.of(state.game)
    arguments = game.rules, state.batch.records, make_rngs([0]), scratch
    result = screen_first(heuristics_for(game).ordering, *arguments)
    return result, np.flatnonzero(scratch.mask).tolist()


def after_each(state):
    actions = np.array(state.legal_actions())
    rows = np.zeros(len(actions), int)
    return actions, state.batch.take(rows).after(actions, make_rngs(rows))


def wins_at_once(state):
    actions, results = after_each(state)
    return actions[results.records["score"] == 1 - 2 * state.player].tolist()


def length_of_win(state):
    """Follows screening's moves, and checks that the defender never has a choice or a win."""
    if wins_at_once(state):
        return 1
    result, (four,) = screen(state)
    assert result == 1
    state = state.result(four)
    assert not wins_at_once(state)
    replies = [each for each in after_each(state)[1] if each.terminal or not wins_at_once(each)]
    assert len(replies) <= 1
    return 2 + (length_of_win(replies[0]) if replies else 1)


@pytest.mark.parametrize("options", [{}, {"rule": "exact"}, {"rule": "renju"}])
def test_every_result_is_a_proof_and_only_losing_moves_are_dropped(options):
    game = gridplay.make_game("gomoku", **{"width": 8, "height": 7} | options)
    rng, lengths, state = np.random.default_rng(0), set(), game.new_state()
    for _ in range(160):
        result, kept = screen(state)
        if result == 1 and not wins_at_once(state):
            lengths.add(length_of_win(state))
        elif result == 1:
            assert kept == wins_at_once(state)
        else:
            assert not wins_at_once(state)
            pairs = zip(*after_each(state), strict=True)
            safe = [action for action, each in pairs if each.terminal or not wins_at_once(each)]
            assert (result == -1) == (not safe) and set(safe) <= set(kept)
        state = state.result(rng.choice(state.legal_actions()))
        state = game.new_state() if state.terminal or rng.random() < 0.2 * result else state
    assert 3 in lengths and max(lengths) >= 7


def test_a_forced_block_may_begin_the_chain():
    rows = ["X.......", "O.......", "O.......", "O.......", "O.......", ".XXX....", "........"]
    game = gridplay.make_game("gomoku", width=8, height=7)
    assert screen(game.from_text("\n".join(rows))) == (0, [40])
    rows[4], rows[3], rows[2] = "OX......", "O.X.....", "O..X...."
    assert screen(game.from_text("\n".join(rows))) == (1, [40])
