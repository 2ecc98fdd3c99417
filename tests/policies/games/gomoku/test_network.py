import numpy as np
import pytest
from safetensors.numpy import load_file

import gridplay
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.games.gomoku.searcher import Searcher
from gridplay.policies.games.gomoku.weights import LOGIT, WEIGHTS_FILE, shipped_weights
from gridplay.policies.search.base import Budget

GAME = gridplay.make_game("gomoku", width=13, height=11)
BLACK, WHITE = [58, 59, 72, 33], [60, 71, 84, 46]


def plain_worth(own, other):
    """The weights file's network in floats, from each player's code for every cell."""
    trained = load_file(WEIGHTS_FILE)
    own, other = (codes[:, None] >> np.arange(0, 16, 4) & 15 for codes in (own, other))
    views = np.concatenate([trained["table"][own, other], trained["table"][other, own]], axis=2)
    pool = views.sum(axis=1).clip(0).sum(axis=0)
    units = (np.append(pool, 1) @ trained["hidden"]).clip(0)
    return LOGIT * np.append(units, 1) @ trained["value"]


@pytest.mark.parametrize("player", [0, 1])
def test_the_search_works_out_what_the_plain_network_does(player):
    searcher = Searcher(GAME, shipped_weights(), 1)
    state = GAME.with_stones([58, 72], [60, 84], player)
    searcher.load(state)
    found = searcher.deepen(Budget(None, None), 1)
    searcher.load(state.result(found.line[0]))
    assert -found.value == pytest.approx(plain_worth(*searcher.codes), abs=25)


def test_colours_and_mirrors_change_no_value():
    def value(black, white, player):
        return Expert(depth=1).analyze(GAME.with_stones(black, white, player), np.empty(0)).value

    mirrored = ([cell + 12 - 2 * (cell % 13) for cell in cells] for cells in (BLACK, WHITE))
    assert value(WHITE, BLACK, 1) == pytest.approx(value(BLACK, WHITE, 0), abs=0.002)
    assert value(*mirrored, 0) == value(BLACK, WHITE, 0)
