from collections import Counter
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.core.rng import make_rngs
from helpers import FIXTURES
from references.gomoku import Reference

GOMOKU = "gridplay/Gomoku-v0"


def load(rows, *lines, **options):
    rows = rows.split()
    game = gridplay.make_game("gomoku", width=len(rows[0]), height=len(rows), **options)
    return game.from_text("\n".join([*lines, *rows]))


def test_tic_tac_toe_has_the_known_positions_and_games():
    @cache
    def results(state):
        if state.terminal:
            return Counter([state.utility(0)])
        return sum((results(state.result(action)) for action in state.legal_actions()), Counter())

    start = gridplay.make_game("gomoku", size=3, connect=3).new_state()
    assert results(start) == {1: 131_184, -1: 77_904, 0: 46_080}
    assert results.cache_info().currsize == 5_478


@pytest.mark.parametrize("skills", [False, True])
@pytest.mark.parametrize("rule", ["freestyle", "exact"])
@pytest.mark.parametrize(
    ("width", "height", "connect"), [(3, 3, 3), (4, 4, 4), (9, 4, 3), (3, 26, 5), (26, 26, 4)]
)
def test_play_matches_the_reference(width, height, connect, rule, skills):
    options = {"width": width, "height": height, "connect": connect, "rule": rule, "skills": skills}
    env, rng = gym.make(GOMOKU, opponent=None, **options), np.random.default_rng(0)
    expected, patience = None, 0
    for _ in range(400):
        if expected is None or expected.over:
            expected, patience = Reference(**options), rng.random()
            env.reset()
        legal = expected.legal_actions()
        if rng.random() < patience**0.1:  # keep some skills until the board is nearly full
            legal = [action for action in legal if action < width * height]
        mover, action = expected.player, int(rng.choice(legal))
        expected.play(action)
        observation, reward, terminated, _, info = env.step(action)
        assert (reward, terminated) == (expected.winner == mover, expected.over)
        assert np.flatnonzero(info["action_mask"]).tolist() == expected.legal_actions()
        planes = expected.planes(expected.player)[: 6 if skills else 2]
        assert observation.reshape(len(planes), -1).tolist() == planes


def test_a_longer_run_wins_only_in_freestyle_and_cancels_nothing():
    assert load("XX.X O.O. .O..", connect=3).result(2).utility(0) == 1
    assert not load("XX.X O.O. .O..", connect=3, rule="exact").result(2).terminal
    assert load("XX.X O.XO O.XO", connect=3, rule="exact").result(2).utility(0) == 1


def test_a_win_on_the_last_cell_is_not_a_draw():
    assert "end: connected" in str(load("XOX OXO OX.", connect=3).result(8))
    assert "end: board_full" in str(load("XOX XOO OX.", connect=3).result(8))


def test_a_block_binds_both_players_until_the_opponent_has_placed_a_stone():
    state = gridplay.make_game("gomoku", size=3, connect=3, skills=True).new_state().result(9 + 4)
    assert (state.player, state.legal_actions()) == (0, [0, 1, 2, 3, 5, 6, 7, 8])
    state = state.result(0)
    assert not {4, 9 + 4} & {*state.legal_actions()}
    state = state.result(9 + 5)
    assert (state.player, state.legal_actions()) == (1, [1, 2, 3, 6, 7, 8])
    assert state.result(1).legal_actions() == [2, 3, 4, 6, 7, 8]


def test_a_block_needs_three_empty_cells():
    state = load("XOX XOO ...", connect=3, skills=True)
    assert state.legal_actions() == [6, 7, 8, 15, 16, 17]
    assert state.result(7).legal_actions() == [6, 8]


def test_random_actions_are_uniform_over_the_legal_ones():
    state = load("XO. ... .X.", "o skill: b2", connect=3, skills=True)
    rng, rules = make_rngs([0])[0], state.game.rules
    counts = Counter(int(rules.random_action(state.record, rng, None)) for _ in range(4000))
    assert sorted(counts) == state.legal_actions()
    assert all(abs(count - 400) < 70 for count in counts.values())


def test_a_position_states_its_rule_and_is_refused_under_another():
    text, options = (FIXTURES / "gomoku-position-2.txt").read_text(), {"width": 5, "height": 3}
    game = gridplay.make_game("gomoku", **options, connect=4, skills=True, rule="exact")
    assert game.from_text(text).to_text() == text
    with pytest.raises(UsageError, match="under rule=exact, and this game has rule=freestyle"):
        gridplay.make_game("gomoku", **options, connect=4, skills=True).from_text(text)
    usual = gridplay.make_game("gomoku").new_state().to_text()
    for other in ({"rule": "renju"}, {"connect": 6}):
        with pytest.raises(UsageError, match="it is a position under"):
            gridplay.make_game("gomoku", **other).from_text(usual)


def test_the_first_format_still_loads():
    text = (FIXTURES / "gomoku-position-1.txt").read_text()
    game = gridplay.make_game("gomoku", width=5, height=3, connect=4, skills=True)
    state = game.from_text(text)
    assert state.to_text() == text.replace("format: 1", "format: 2\nrule: freestyle\nconnect: 4")
    assert 8 not in state.legal_actions()
    assert state.result(0).result(8).utility(0) == 1
    assert [game.action_name(action) for action in (8, 15 + 14)] == ["d2", "block e3"]


@pytest.mark.parametrize(
    ("rows", "lines", "message"),
    [
        ("XXX OOO ...", [], "both players have a winning run"),
        ("XXX OO. ...", ["end: connected", "score: -1"], "'score:' line"),
        ("XX. OO. ...", ["end: connected"], "'end:' line"),
        ("X.. ... ...", ["x skill: a1"], "ready, used or an empty cell"),
        ("X.. ... ...", ["x skill: d1"], "ready, used or an empty cell"),
        ("X.. ... ...", ["x skill: b1", "o skill: b1"], "both players block b1"),
        ("XOX XOO O..", ["x skill: c3"], "too few cells"),
        ("XOX XOO OX.", ["o skill: c3"], "too few cells"),
    ],
)
def test_an_impossible_position_is_refused(rows, lines, message):
    with pytest.raises(gridplay.UsageError, match=message):
        load(rows, *lines, connect=3, skills=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 4}, "connect must be from 3 to the longer side, 4, not 5"),
        ({"size": 27}, "size must be a whole number from 3 to 26"),
        ({"size": 9, "width": 7}, "conflicts"),
        ({"rule": "caro"}, "'exact' or 'renju'"),
        ({"rule": "renju", "skills": True}, "renju is played with connect=5 and no skills"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(GOMOKU, **options)
