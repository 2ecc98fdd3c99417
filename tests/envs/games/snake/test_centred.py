"""The observation `centred`, held to the `board` as NumPy shifts, turns and mirrors it."""

import gymnasium as gym
import numpy as np
import pytest

import gridplay

ARROWS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


def seen_from_the_head(array, head, turning, side):
    canvas = np.zeros((side, side), int)
    top, left = side // 2 - head
    canvas[top : top + len(array), left : left + len(array[0])] = array
    canvas = np.rot90(canvas, turning % 4)
    return canvas[:, ::-1] if turning >= 4 else canvas


def shown_action(action, turning):
    pointer = np.zeros((3, 3), int)
    pointer[tuple(1 + ARROWS[action])] = 1
    (place,) = np.argwhere(seen_from_the_head(pointer, np.ones(2, int), turning, 3)) - 1
    return ARROWS.tolist().index(place.tolist())


@pytest.mark.parametrize("options", [{"size": 4, "start_length": 1}, {"width": 4, "height": 6}])
def test_it_shows_the_board_and_nothing_else(options):
    env = gym.make("gridplay/Snake-v0", observation="centred", **options)
    planner, turnings = gridplay.make_policy("perfect", env), set()
    orders = env.game.view("centred").action_orders(env.game)
    seen, info = env.reset(seed=0)
    for _ in range(300):
        _, head, tail, food, *links = env.snapshot().observe("board")
        turning, (head,), side = seen[0, 0], np.argwhere(head) + 1, len(seen)
        order = [shown_action(action, turning) for action in range(4)]
        body = sum((3 + order[way]) * link for way, link in enumerate(links))
        cells = np.pad(food + np.where(tail & (body > 0), 7, body), 1)
        cells[[0, -1], head[1]] = cells[head[0], [0, -1]] = 2
        expected = seen_from_the_head(cells, head, turning, side)
        expected[0, 0] = turning
        assert seen.tolist() == expected.tolist()
        assert orders[turning] == order
        assert not (seen[1:, : side // 2] == 1).any()  # the food is never to the left
        assert all(order[way] == 2 for way in np.flatnonzero(info["action_mask"] == 0))
        turnings.add(turning)
        seen, *_, info = env.step(planner(seen, info))
        seen, info = env.reset() if "end" in info else (seen, info)
    assert len(turnings) == 8


def test_a_view_radius_hides_the_far_board_and_nothing_else():
    env, near = (
        gym.make("gridplay/Snake-v0", size=6),
        gridplay.make_game("snake", size=6, view_radius=2),
    )
    planner, (board, info), hidden = gridplay.make_policy("perfect", env), env.reset(seed=0), 0
    for _ in range(150):
        state = near.from_text(env.snapshot().to_text())
        is_near = abs(np.indices((6, 6)).T - np.argwhere(board[1])).max(-1).T <= 2
        assert state.observe("board").tolist() == (board * is_near).tolist()
        whole, seen = env.snapshot().observe("centred")[3:-3, 3:-3], state.observe("centred")
        if (board[3] * is_near).any():
            assert seen[1:-1, 1:-1].tolist() == whole[1:-1, 1:-1].tolist()
            assert (seen == 2).ravel()[1:].tolist() == (whole == 2).ravel()[1:].tolist()
        else:
            hidden += 1
            assert seen[0, 0] < 4  # or the mirroring would tell on which side the food lies
        assert set(np.delete(seen, np.s_[1:-1], 0).ravel()[1:]) <= {0, 2}
        board, *_, info = env.step(planner(board, info))
    assert 0 < hidden < 150
    with pytest.raises(gridplay.UsageError, match="view_radius hides"):
        gym.make("gridplay/Snake-v0", view_radius=2, observation="moves")
