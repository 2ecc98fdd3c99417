"""`analyze` calls a position won or lost only if it is, whatever moves the search left out."""

import numpy as np

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.jit.compiled import compiled
from gridplay.policies.search import minimax, proofs
from gridplay.policies.search.heuristics import Heuristics, MoveOrdering
from gridplay.policies.specs import prepared_policy
from helpers import run_json

NOUGHTS = gridplay.make_game("gomoku", size=3, connect=3)


@compiled
class OddCells(MoveOrdering):
    """It overlooks the corners and the centre, for as long as another cell is empty."""

    def write_candidates(self, rules, root, state, mask):
        rules.write_mask(state, mask)
        mask[::2] = 0


def test_a_win_over_some_moves_is_claimed_only_where_it_holds_against_all(monkeypatch):
    solver, rng = prepared_policy("alphabeta:depth=full", NOUGHTS), np.random.default_rng(0)
    states = [NOUGHTS.new_state()]
    while len(states) < 150:
        following = states[-1].result(rng.choice(states[-1].legal_actions()))
        states.append(states[0] if following.terminal else following)
    truths = [solver.analyze(state, make_rngs([0])).value for state in states]
    for module in (minimax, proofs):
        monkeypatch.setattr(module, "heuristics_for", lambda game: Heuristics(OddCells()))
    search, wrong, proved = prepared_policy("minimax:depth=9", NOUGHTS), 0, 0
    for state, truth in zip(states, truths, strict=True):
        unchecked = search.analyze(state, make_rngs([0])).value
        shown = search.explain(state, make_rngs([0]), 50)
        assert abs(shown.value) < 1 or shown.value == truth
        assert abs(shown.tree.value) < 1 or shown.tree.value == truth
        assert truth > -1 or all(each.value < 1 for each in shown.candidates)
        wrong, proved = (
            wrong + (abs(unchecked) == 1 != unchecked * truth),
            proved + (abs(shown.value) == 1),
        )
    assert min(wrong, proved) > 5


def test_a_real_win_on_a_large_board_is_still_shown_as_one(capsys):
    line = "analyze gomoku alphabeta:depth=3 --moves h8,a1,i8,a15,j8,o1"
    assert run_json(capsys, line)["value"] == 1
