"""The observation `threats`, against windows listed one by one."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

import gridplay
from gridplay.envs.games.gomoku import threats


def shapes_at(own, other, row, column, connect):
    """Five, open four, four, open three, three, open two, two; then two counts of windows."""
    found, (height, width) = np.zeros(9, int), own.shape
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        windows = Counter()
        for first in range(1 - connect, 1):
            cells = [(row + n * down, column + n * across) for n in range(first, first + connect)]
            if all(0 <= r < height and 0 <= c < width and not other[r, c] for r, c in cells):
                stones = sum(int(own[cell]) for cell in cells)
                if stones and connect - 1 - stones < 4:
                    windows[connect - 1 - stones] += 1
        if windows:
            best = min(windows)
            found[best and 2 * best - (windows[best] > 1)] += 1
        found[7:] += windows[2], windows[3]
    return found.clip(max=20).tolist()


@pytest.mark.parametrize(
    "options", [{"size": 8}, {"width": 7, "height": 4, "connect": 4, "skills": True}], ids=str
)
def test_each_actions_shapes_are_those_of_its_windows(options):
    game, rng = gridplay.make_game("gomoku", **options), np.random.default_rng(0)
    state = game.new_state()
    while not state.terminal:
        rows, planes, legal = (
            state.observe("threats"),
            state.observe("board"),
            state.legal_actions(),
        )
        assert rows.any(axis=1).nonzero()[0].tolist() == list(legal)
        for action, side in product(legal[::3], range(2)):
            wanted = shapes_at(
                planes[side], planes[1 - side], *game.action_cell(action), game.connect
            )
            assert rows[action, 9 * side : 9 * side + 9].tolist() == wanted
        state = state.result(int(rng.choice(legal)))


def test_the_whole_boards_threats_are_counted_for_each_side():
    rows = [".......", ".......", "..XXX..", ".......", ".......", ".......", "OOOO..."]
    state = gridplay.make_game("gomoku", size=7).from_text("\n".join(rows))
    own, other = state.observe("threats")[0, threats.TOTALS :].reshape(2, -1)
    assert (own[0], own[1], own[4]) == (0, 2, 2)  # fives, open fours and fours
    assert (other[0], other[1], other[4]) == (1, 0, 1)
