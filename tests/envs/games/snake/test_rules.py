from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from helpers import FIXTURES, legal_action
from references import snake as reference

SNAKE = "gridplay/Snake-v0"
UP, RIGHT, DOWN, LEFT = range(4)


def loaded(rows, **options):
    """An env in the position that `rows`, separated by spaces, draw."""
    rows = rows.split()
    env = gym.make(SNAKE, width=len(rows[0]), height=len(rows), **options)
    env.reset(seed=0, options={"position": "\n".join(rows)})
    return env


def food_of(planes):
    return next((tuple(place) for place in np.argwhere(planes[3]).tolist()), None)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": 4, "start_length": 1},
        {"width": 5, "height": 4, "start_length": 2, "solid_tail": True},
        {"width": 4, "height": 9, "hunger_limit": 9},
        {"width": 64, "height": 4, "start_length": 33},
    ],
)
def test_play_matches_the_reference(options):
    env, rng = gym.make(SNAKE, **options), np.random.default_rng(0)
    game, info, ends, eaten = env.game, {"end": None}, set(), 0
    for step in range(500):
        if "end" in info:
            planes, info = env.reset(seed=step)
            body, hunger = reference.first_body(game), 0
        food = food_of(planes)
        assert food in reference.places(game) - set(body)
        assert info["action_mask"].tolist() == reference.mask(body)
        moves = reference.moves(game, body, food)
        assert np.allclose(env.snapshot().observe("moves"), moves)
        if step % 5 == 0:
            outlook = reference.outlook(game, body, food, hunger)
            assert np.allclose(env.snapshot().observe("outlook"), outlook)

        skilled = int((info["action_mask"] + moves @ [4, 1, 0, 0, 0, 2, 0, 0, 0]).argmax())
        action = skilled if rng.random() < 0.85 else legal_action(info["action_mask"], rng)
        body, expected, end = reference.step(game, body, food, action)
        hunger = 0 if expected else hunger + 1
        starved = hunger == options.get("hunger_limit", 2 * game.width * game.height)
        planes, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, truncated) == (expected, end is not None, starved)
        assert info.get("end") == ("starved" if starved else end)
        assert info["score"] == len(body) - game.start_length
        food = food_of(planes) if reward == 1 else food
        assert np.array_equal(planes, reference.board(game, body, food))
        ends, eaten = ends | {info.get("end")}, eaten + (reward == 1)
    assert eaten > 5
    assert ends & {"hit_wall", "hit_body"}


@pytest.mark.parametrize(("solid_tail", "end"), [(False, None), (True, "hit_body")])
def test_entering_the_cell_that_the_tail_leaves(solid_tail, end):
    assert loaded(">v.. @<.. .... ...*", solid_tail=solid_tail).step(UP)[-1].get("end") == end


def test_only_the_neck_is_masked():
    assert loaded("@... .... .... ...*").snapshot().legal_actions() == [UP, RIGHT, DOWN, LEFT]
    assert loaded("@<.. .... .... ...*").snapshot().legal_actions() == [UP, DOWN, LEFT]


def test_filling_the_board_wins():
    env = loaded(">>>v v<<< >>>v *@<<")
    planes, reward, terminated, truncated, info = env.step(LEFT)
    assert (reward, terminated, truncated, info["end"]) == (1, True, False, "won")
    assert planes[0].all()
    assert not planes[3].any()
    assert env.game.from_text(env.snapshot().to_text()) == env.snapshot()


def test_food_is_uniform_over_the_cells_that_are_free_after_the_move():
    state = loaded(".>>v .v<< .>@* ....").snapshot()
    counts = Counter(food_of(state.result(RIGHT, seed).observe()) for seed in range(2100))
    assert set(counts) == {(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (3, 3)}
    assert sum((count - 300) ** 2 / 300 for count in counts.values()) < 22.5  # chi-squared, 0.1%


@pytest.mark.parametrize(("limit", "steps"), [(None, 2 * 4 * 5), (5, 5)])
def test_hunger_truncates_circling(limit, steps):
    env = loaded("@... .... .... .... ...*", hunger_limit=limit)
    for step in range(steps):
        _, reward, terminated, truncated, info = env.step((RIGHT, LEFT)[step % 2])
        assert (reward, terminated, truncated) == (0, False, step == steps - 1)
    assert info["end"] == "starved"


def test_the_stored_position_still_reads():
    text = (FIXTURES / "snake-position-1.txt").read_text()
    game = gridplay.make_game("snake", width=6, height=5)
    state = game.from_text(text)
    body = [(3, 1), (2, 1), (1, 1), (1, 2), (1, 3), (2, 3), (3, 3)]
    assert np.array_equal(state.observe(), reference.board(game, body, (2, 5)))
    assert state.to_text() == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("....,....,....,...*", "one head .* has 0"),
        ("@@..,....,....,...*", "one head .* has 2"),
        ("@...,....,....,....", "one food .* has 0"),
        ("@*..,....,....,...*", "one food .* has 2"),
        (">@<.,....,....,...*", "2 point to row 0, column 1"),
        ("@...,..>v,..^<,*...", "0 point to row 0, column 0"),
        ("...>,@...,....,...*", "0 point to row 1, column 0"),
        ("hunger: 33,@...,....,....,...*", "hunger must be .* to 32"),
        ("score: -1,@...,....,....,...*", "negative"),
        ("end: won,@...,....,....,...*", "does not agree"),
        ("end: starved,@...,....,....,...*", "does not agree"),
    ],
)
def test_an_impossible_position_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        gridplay.make_game("snake", size=4).from_text(text.replace(",", "\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 3}, "size must be .* 4 to 64"),
        ({"height": 65}, "height must be .* 4 to 64"),
        ({"size": 10, "width": 8}, "conflicts"),
        ({"size": 5, "start_length": 4}, "start_length must be from 1 to 3"),
        ({"start_length": 0}, "start_length"),
        ({"hunger_limit": 0}, "hunger_limit"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        gym.make(SNAKE, **options)
