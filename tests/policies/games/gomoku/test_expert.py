import pickle
from functools import reduce

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.games.gomoku import shapes
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.weights import shipped_weights
from gridplay.policies.search.base import Budget
from gridplay.policies.search.minimax import AlphaBeta
from references.gomoku import Reference

RNGS = make_rngs([0])
GOMOKU = gridplay.make_game("gomoku")
QUIET = [112, 113, 127, 97, 80]


def after(game, actions):
    return reduce(lambda state, action: state.result(action), actions, game.new_state())


def row_shape(text, exact=False):
    """The shape that X would make on the `*`, with five to connect."""
    reach, centre = 4 + exact, text.index("*")
    window = ("O" * reach + text + "O" * reach)[centre : centre + 2 * reach + 1]
    own, barred = (sum(1 << i for i, c in enumerate(window) if c == stone) for stone in "XO")
    return shapes.line_shape(own, barred, 5, exact)


def test_shapes_have_their_usual_names():
    expected = {
        "XX*XX": shapes.FIVE,
        ".X*XX.": shapes.OPEN_FOUR,
        "X.X*X.X": shapes.OPEN_FOUR,
        "OX*XX.": shapes.FOUR,
        ".X*.X.": shapes.OPEN_THREE,
        "O.X*X.O": shapes.THREE,
        "O..X*..O": shapes.OPEN_TWO,
        "OX*X.O": shapes.DEAD,
    }
    assert {text: row_shape(text) for text in expected} == expected
    assert row_shape("XX*XXX", exact=True) == shapes.DEAD
    assert row_shape("X.X*XX.", exact=True) == shapes.FOUR


@pytest.mark.parametrize(
    ("connect", "rule"), [(3, "exact"), (5, "freestyle"), (5, "exact"), (7, "exact")]
)
def test_fives_fours_and_open_fours_match_the_reference_after_searches(connect, rule):
    options = {"width": 9, "height": 7, "connect": connect, "rule": rule}
    game, rng, seen = gridplay.make_game("gomoku", **options), np.random.default_rng(0), set()
    searcher = Searcher(game, shipped_weights(), 1)
    for fraction in np.linspace(0.03, 0.7, 40):
        expected = Reference(**options)
        for cell in expected.cells:
            if rng.random() < fraction and not expected.wins(
                owner := int(rng.random() < 0.15), cell
            ):
                expected.stones[cell] = owner
        marks = ["XO."[expected.stones.get(cell, 2)] for cell in expected.cells]
        state = game.from_text("\n".join(map("".join, np.reshape(marks, (7, 9)))))
        searcher.load(state)
        empty = [cell for cell in expected.cells if cell not in expected.stones]
        if not any(expected.wins(0, cell) for cell in empty):
            for cell in empty:
                expected.stones[cell] = 0
                fives = sum(expected.wins(0, other) for other in empty if other != cell)
                del expected.stones[cell]
                threat = searcher.threats[0, expected.cells.index(cell)]
                assert min(fives, 2) == sum(
                    threat >= t for t in (shapes.MAKES_FOUR, shapes.MAKES_OPEN_FOUR)
                )
                seen.add(min(fives, 2))
            searcher.decide(Budget(300, None))
        fives = [cell in empty and expected.wins(0, cell) for cell in expected.cells]
        assert (searcher.threats[0] == shapes.MAKES_FIVE).tolist() == fives
    assert {0, 1} <= seen


@pytest.mark.parametrize("seat", [0, 1])
def test_it_never_loses_tic_tac_toe(seat):
    expert, states = Expert(), {gridplay.make_game("gomoku", size=3, connect=3).new_state()}
    while states:
        state = states.pop()
        assert state.utility(seat) >= 0
        ours = state.player == seat and not state.terminal
        actions = [expert.analyze(state, RNGS).action] if ours else state.legal_actions()
        states |= {state.result(action) for action in actions}


@pytest.mark.parametrize("rule", ["freestyle", "exact"])
@pytest.mark.parametrize(("width", "height", "connect"), [(5, 3, 3), (5, 5, 4), (7, 5, 5)])
def test_endgames_agree_with_a_full_search(width, height, connect, rule):
    game = gridplay.make_game("gomoku", width=width, height=height, connect=connect, rule=rule)
    expert, solver, rng, proofs = Expert(), AlphaBeta(depth="full"), np.random.default_rng(0), 0
    for _ in range(30):
        state = game.new_state()
        while len(legal := state.legal_actions()) > 11:
            calm = (
                after for m in rng.permutation(legal) if not (after := state.result(m)).terminal
            )
            state = next(calm, game.new_state())
        found, truth = expert.analyze(state, RNGS), solver.analyze(state, RNGS).value
        assert int(found.value) == truth
        if not (next_state := state.result(found.action)).terminal:
            assert solver.analyze(next_state, RNGS).value == -truth
        proofs += truth != 0
    assert proofs > 4


@pytest.mark.parametrize(
    "options",
    [
        {"size": 26, "connect": 3},
        {"width": 3, "height": 26, "rule": "exact"},
        {"size": 20, "connect": 8},
        {"size": 9, "skills": True},
    ],
)
def test_it_beats_random_play_from_both_seats(options):
    env = options | {"seat": "random", "illegal": "raise"}
    assert gridplay.evaluate("gomoku", "expert:nodes=300", 4, env=env).scores == [1] * 4


@pytest.mark.parametrize("nodes", [1, 200])
def test_it_plays_legally_to_the_end_of_odd_games(nodes):
    expert, rng = Expert(nodes=nodes, megabytes=1), np.random.default_rng(0)
    for width, connect in [(3, 3), (4, 4), (26, 26)]:
        game = gridplay.make_game("gomoku", width=width, height=3, connect=connect, skills=True)
        for _ in range(1 if width == 26 else 15):
            state = game.new_state()
            while legal := state.legal_actions():
                analysis = expert.analyze(state, RNGS)
                assert analysis.action in legal
                assert analysis.stats.nodes <= nodes
                state = state.result(analysis.action if rng.random() < 0.5 else rng.choice(legal))


def test_one_node_is_enough_to_win_or_to_stop_five():
    four = [110, 109, 111, 0, 112, 14, 113]
    assert Expert(nodes=1).analyze(after(GOMOKU, four), RNGS).action == 114
    win = Expert(nodes=1).analyze(after(GOMOKU, [*four, 224]), RNGS)
    assert (win.action, win.value) == (114, 1)


def test_a_block_makes_a_four_win_and_undoes_an_open_four():
    game, expert = gridplay.make_game("gomoku", skills=True), Expert(nodes=2000)

    def play_on(state, moves):
        for _ in range(moves):
            state = state if state.terminal else state.result(expert.analyze(state, RNGS).action)
        return state

    assert play_on(after(game, [110, 109, 111, 0, 112, 14]), 5).utility(0) == 1
    open_four = after(game, [225 + 224, 110, 0, 111, 14, 112, 210, 113])
    assert play_on(open_four, 4).record.cells[[109, 114]].tolist() == [2, 2]


def test_a_node_budget_repeats_whatever_came_before():
    def decision(expert):
        found = expert.analyze(after(GOMOKU, QUIET), RNGS)
        return found.line, found.candidates, found.stats.nodes, found.stats.cutoffs

    expert = Expert(nodes=8000)
    first = decision(expert)
    for actions in (QUIET[:-1], [*QUIET, first[0][0]], [3]):
        expert.analyze(after(GOMOKU, actions), RNGS)
    assert first == decision(expert) == decision(pickle.loads(pickle.dumps(expert)))
    assert first[2] == 8000


def test_only_a_search_against_the_clock_builds_on_the_last(monkeypatch):
    monkeypatch.setattr("time.perf_counter", lambda: 0.0)

    def nodes_twice(expert):
        """Each search is stopped at the same depth."""
        return [expert.analyze(after(GOMOKU, QUIET), RNGS).stats.nodes for _ in range(2)]

    monkeypatch.setattr("gridplay.policies.games.gomoku.expert.MAX_DEPTH", 7)
    first, second = nodes_twice(Expert(seconds=1))
    assert second < 0.8 * first
    assert nodes_twice(Expert(seconds=1, nodes=10**6)) == [first, first]


def test_an_analysis_explains_itself():
    found = Expert(depth=5).analyze(after(GOMOKU, QUIET), RNGS)
    values = [candidate.value for candidate in found.candidates]
    assert (found.stats.depth, found.candidates[0].action) == (5, found.action)
    assert values == sorted(values, reverse=True)
    assert abs(found.value) < 1
    assert len(found.line) >= 3
    assert not after(GOMOKU, QUIET + found.line).terminal


def test_the_seconds_it_is_given_are_all_that_it_asks_for(monkeypatch):
    expert = Expert(seconds=0.02, nodes=100_000)
    expert.prepare(GOMOKU)
    searcher = expert.memory(GOMOKU, expert._make_searcher)
    searcher.load(after(GOMOKU, QUIET))
    monkeypatch.setattr("time.perf_counter", lambda: searcher.nodes / 1e6)  # a clock run by work
    assert 0.02 <= expert.analyze(after(GOMOKU, QUIET), RNGS).stats.seconds <= 0.022
