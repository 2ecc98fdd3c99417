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
