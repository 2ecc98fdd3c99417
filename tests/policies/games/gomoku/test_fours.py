from functools import reduce

import numpy as np

import gridplay
from gridplay.envs.core.state import State
from gridplay.evaluation.suite import load_suite
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.weights import shipped_weights
from gridplay.policies.search.base import Budget
from references.gomoku_prover import Position, wins_by_fours

GAME = gridplay.make_game("gomoku")
CELLS = {GAME.action_name(cell): cell for cell in range(GAME.area)}


def puzzle():
    """From github.com/lfz084/renju."""
    moves = (
        "g11 i9 i10 l9 h9 h8 f8 i8 g8 f7 j8 h7 k8 j7 e7 d6 g7 f6 c6 h6 g6 k6 j6 l6 d5 c5 i5 g5 j5 "
        "h4 h5 l5 m4"
    )
    return reduce(State.result, map(CELLS.get, moves.split()), GAME.new_state())


def test_a_kept_table_does_not_hide_the_rest_of_a_win():
    searcher, state = Searcher(GAME, shipped_weights(), 1), puzzle()
    while not state.terminal:
        searcher.load(state, remember=True)
        is_attacker = state.player == 1
        move = (
            searcher.win_by_fours(Budget(None, None)).line[0] if is_attacker else searcher.moves[0]
        )
        state = state.result(move)
    assert state.utility(1) == 1


def test_a_win_that_begins_with_a_lone_four_is_found():
    found = Expert().analyze(puzzle(), np.empty(0))
    assert (GAME.action_name(found.action), found.value) in [("i3", 1), ("l7", 1)]


def test_the_search_of_fours_misses_nothing_that_a_plain_prover_finds():
    searcher, unlimited = Searcher(GAME, shipped_weights(), 1), Budget(None, None)
    wins = unlikely = 0
    for opening in load_suite("gomoku").openings[:24]:
        state = reduce(State.result, opening, GAME.new_state())
        position = reduce(Position.play, opening, Position())
        while not state.terminal and state.record.stones < 70:
            searcher.load(state)
            likely = searcher.prove(searcher.moves, unlimited, 0)
            found = searcher.win_by_fours(unlimited, 6)
            if wins_by_fours(position, 6, set()):
                assert found is not None
                wins, unlikely = wins + 1, unlikely + (likely is None)
            elif found:  # a longer one, or one that ends in two threes
                assert searcher.plies_to_end(found.value) >= 5
            # Careless play, which leaves wins about and does not hurry to take them.
            move = searcher.moves[0] if found else searcher.deepen(unlimited, 1).line[0]
            state, position = state.result(move), position.play(move)
    assert wins > 50
    assert unlikely > 2
