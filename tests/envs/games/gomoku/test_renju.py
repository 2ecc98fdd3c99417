import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.weights import shipped_weights
from gridplay.policies.search.evaluations import UNPROVEN
from gridplay.policies.search.minimax import AlphaBeta
from references.gomoku import Reference

RNGS = make_rngs([0])

# `*` is forbidden to Black, and `+` is not.
CASES = {
    "overline": "XXX*XX",
    "five": "XX+XX",
    "two fours in a line, 1": "X.X*X.X",
    "two fours in a line, 2": "XX.*X.XX",
    "two fours in a line, 3": "XXX.*.XXX",
    "one of them would be an overline": "XX.X+X.X",
    "a straight four is one four": ".XX+X.",
    "two fours, though closed": "OXXX* ....X ....X ....X ....O",
    "four and three": "OXXX+ ....X ....X",
    "two threes": "XX* ..X ..X",
    "two broken threes": "XX.* .... ...X ...X",
    "four and two threes": "OXXX*.. ....XX. ....X.X",
    "five outranks an overline": "....X ....X XXXX+ ....X ....X ....X",
    "five outranks two threes": "XXXX+.. ....XX. ....X.X",
    "a closed three": "OXX+ ...X ...X",
    "no room for a straight four": "O.XX+.O ....X.. ....X..",
    "its straight four would end in overlines": "X..XX+..X .....X... .....X...",
    "its straight four would be an overline": "..X. ..X. ..X. XX.+ ..XX ..XX",
    "its straight four would make two fours": "..O. ..X. ..X. ..X. XX.+ ...X ...X",
    "its straight four would make five": "..X. ..X. ..X. ..X. XX.+ ...X ...X",
    "its straight four would make two threes": ".XX.+ ..XXX .X.XX",
    "unless one of those is no three": "...O. .XX.* ..XXX .X.XX",
}


def position(rows, player=0):
    rows = ["".join(row) for row in rows]
    game = gridplay.make_game("gomoku", width=len(rows[0]), height=len(rows), rule="renju")
    return game.from_text("\n".join([f"player: {player}", *rows]))


def crowded(rng, height, width, black, white):
    """A reference game of random stones, none of which wins, and its rows."""
    expected = Reference(width, height, rule="renju")
    for index in rng.permutation(height * width):
        cell, owner = expected.cells[index], np.searchsorted([black, black + white], rng.random())
        if owner < 2 and not expected.wins(owner, cell):
            expected.stones[cell] = owner
    marks = ["XO."[expected.stones.get(cell, 2)] for cell in expected.cells]
    return expected, np.reshape(marks, (height, width))


@pytest.mark.parametrize("name", CASES)
def test_the_hard_cases_in_every_orientation(name):
    drawn = np.pad([list(row) for row in CASES[name].split()], 4, constant_values=".")
    for turned in (np.rot90(side, turns) for side in (drawn, drawn.T) for turns in range(4)):
        (cell,) = np.flatnonzero(np.isin(turned, ["*", "+"]))
        rows = np.where(np.isin(turned, ["*", "+"]), ".", turned)
        assert (cell in position(rows).legal_actions()) == ("+" in turned)
        assert cell in position(rows, player=1).legal_actions()


def test_the_edge_closes_a_three():
    assert (
        9 in position(["......."] + ["XX....."] + ["..X...."] * 2 + ["......."] * 3).legal_actions()
    )


def test_the_mask_and_the_experts_moves_match_the_reference():
    rng, searcher, forbidden = np.random.default_rng(0), None, 0
    for black in np.linspace(0.15, 0.45, 60):
        expected, rows = crowded(rng, 9, 11, black, 0.05)
        state, legal = position(rows), expected.legal_actions()
        assert state.legal_actions() == legal
        searcher = searcher or Searcher(state.game, shipped_weights(), 1)
        searcher.load(state)
        assert set(searcher.moves) <= set(legal)
        forbidden += (rows == ".").sum() - len(legal)
    assert forbidden > 200


def test_only_whites_overline_wins():
    assert position(["OOO.OO", "XX.X.X", "......"], player=1).result(3).utility(1) == 1


def test_black_loses_when_only_forbidden_cells_are_left():
    state = position(["XXX.XX", "OOXOO.", "OXOXOO"], player=1).result(11)
    assert (state.terminal, state.utility(1)) == (True, 1)
    assert "end: forbidden" in str(state)
    assert position(["XXX.XX", "OOXOOO", "OXOXOO"]) == state


def test_the_expert_wins_by_a_four_that_black_may_not_stop():
    drawn = np.array([list(row) for row in ("XOOO....", ".....XX.", ".....X.X")])
    found = Expert(nodes=500).analyze(position(np.pad(drawn, 3, constant_values="."), 1), RNGS)
    assert (found.action, found.value) == (3 * 14 + 7, 1)


@pytest.mark.slow
def test_the_experts_proofs_agree_with_a_full_search():
    rng, proofs = np.random.default_rng(0), 0
    expert, solver = Expert(megabytes=1), AlphaBeta(depth="full")
    for number in range(300):
        rows = crowded(rng, 7, 7, 0.62, 0.3)[1]
        state = position(rows, number % 2)
        if not state.terminal and (rows == ".").sum() <= 10:
            found, truth = expert.analyze(state, RNGS), solver.analyze(state, RNGS).value
            assert int(found.value / UNPROVEN) == truth  # forbidden cells count as untried
            if not (following := state.result(found.action)).terminal:
                assert solver.analyze(following, RNGS).value == -truth
            proofs += truth != 0
    assert proofs > 50
