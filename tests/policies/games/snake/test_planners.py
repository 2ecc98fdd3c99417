from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay.envs.games.snake.rules import NOWHERE
from gridplay.envs.jit.compiled import kernel
from gridplay.policies.games.snake.cycles import COVER, complete_cycle
from gridplay.policies.games.snake.paths import PATHS, lengthen_path, shortest_path
from gridplay.policies.games.snake.planner import new_records
from gridplay.policies.games.snake.streets import lay_streets
from references import snake as reference

SNAKE = "gridplay/Snake-v0"
UP, RIGHT, DOWN, LEFT = range(4)


def positions(policy, count, every, **options):
    env, found = gym.make(SNAKE, **options), []
    player, (observation, info) = gridplay.make_policy(policy, env), env.reset(seed=0)
    for step in range(count * every):
        if step % every == 0:
            found.append(env.snapshot())
        observation, *_, info = env.step(player(observation, info))
        if "end" in info:
            observation, info = env.reset()
    return found


def play_out(env, policy, **reset):
    """The last info of one game."""
    observation, info = env.reset(**reset)
    while "end" not in info:
        observation, *_, info = env.step(policy(observation, info))
    return info


def first_move(policy, rows):
    rows = rows.split()
    env = gym.make(SNAKE, width=len(rows[0]), height=len(rows))
    observation, info = env.reset(seed=0, options={"position": "\n".join(rows)})
    return gridplay.make_policy(policy, env)(observation, info)


def path_of(state, paths):
    """The places after the head. Checks that they are a path over free cells."""
    rules, cells = state.game.rules, [int(state.record.head)]
    while paths.link[cells[-1]] != NOWHERE:
        cells.append(int(paths.link[cells[-1]]))
    places = list(map(rules.place_of, cells))
    assert all(b in reference.neighbours(a) for a, b in pairwise(places))
    assert len(set(places)) == len(places)
    assert not set(places[1:-1]) & set(state.game.body(state.record))
    return places[1:]


def test_bidirectional_and_plain_search_find_equally_short_paths():
    paths, expanded, unreachable = new_records(PATHS)[0], {True: 0, False: 0}, 0
    for state in positions("bfs", 150, 7, width=12, height=9):
        game, record = state.game, state.record
        body, food = game.body(record), game.rules.place_of(record.food)
        distance = reference.distances(body[-1], reference.places(game) - set(body)).get(food)
        unreachable += distance is None
        for both_ends in expanded:
            found = shortest_path(game.rules, record, record.food, both_ends, paths)
            assert found == (distance is not None)
            if found:
                assert (len(path_of(state, paths)), path_of(state, paths)[-1]) == (distance, food)
            expanded[both_ends] += paths.expanded
    assert 0 < unreachable < 100
    assert expanded[True] < expanded[False]


def test_a_long_path_to_the_tail_cannot_be_pushed_aside_any_further():
    paths, gained = new_records(PATHS)[0], 0
    for state in [each for each in positions("bfs", 250, 1, size=8) if each.record.hunger == 0]:
        game, record = state.game, state.record
        assert shortest_path(game.rules, record, record.tail, True, paths)
        short = path_of(state, paths)
        lengthen_path(game.rules, record, UP, paths)
        body, long = game.body(record), path_of(state, paths)
        assert long[-1] == body[0]
        unused = reference.places(game) - {*body, *long}
        for step in pairwise([body[-1], *long]):
            beside = zip(*map(reference.neighbours, step), strict=True)
            assert not any(unused.issuperset(pair) for pair in beside)
        gained += len(long) - len(short)
    assert gained > 300


def test_bfs_declines_food_in_a_dead_end():
    rows = "*@... >^... ^.... ^...."
    assert first_move("bfs:safety=false", rows) == LEFT
    assert first_move("bfs", rows) == RIGHT
    assert first_move("bfs:follow_tail=false", rows) == LEFT  # the last resort


def test_each_layer_of_bfs_is_needed():
    def scores(policy):
        return gridplay.evaluate("snake", policy, 10, env={"size": 8}).scores

    assert min(scores("bfs")) >= 55
    assert np.mean(scores("bfs:safety=false")) < 35
    assert np.mean(scores("bfs:follow_tail=false")) < 35


@kernel
def _complete(rules, streets, body, covers):
    return complete_cycle(rules, streets[0], body, covers[0])


def cycle_for(game, body):
    """The places of the cycle found for `body`, from its tail; `None` if none was."""
    rules, covers = game.rules, new_records(COVER)
    cells = [rules.cell_at(*place) for place in body]
    if not _complete(rules, lay_streets(game), np.array(cells, np.uint16), covers):
        return None
    cycle = cells[:1]
    while (cell := int(covers[0].after[cycle[-1]])) != cycle[0]:
        cycle.append(cell)
    return list(map(rules.place_of, cycle))


@pytest.mark.parametrize("height", [4, 5, 6, 7, 63, 64])
@pytest.mark.parametrize("width", [4, 5, 6, 7, 63, 64])
def test_every_start_lies_on_a_full_cycle(width, height):
    for length in {1, 3, width // 2 + 1}:
        game = gridplay.make_game("snake", width=width, height=height, start_length=length)
        body = reference.first_body(game)
        cycle = cycle_for(game, body)
        assert cycle[:length] == body
        assert reference.places(game) - set(cycle) == ({(1, 1)} if width * height % 2 else set())
        assert (np.abs(cycle - np.roll(cycle, 1, axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    "body", [[(1, 0), (1, 1), (0, 1)], [(2, column) for column in range(6)]], ids=["corner", "half"]
)
def test_a_body_that_walls_cells_in_has_no_cycle(body):
    assert cycle_for(gridplay.make_game("snake", size=6), body) is None


@pytest.mark.parametrize("policy", ["hamilton", "perfect"])
@pytest.mark.parametrize(
    "options",
    [
        {"width": 4, "height": 4, "start_length": 1, "solid_tail": True},
        {"width": 5, "height": 5, "start_length": 2},
        {"width": 9, "height": 7, "start_length": 5},
        {"width": 7, "height": 6, "solid_tail": True},
        {"width": 4, "height": 11, "start_length": 1},
    ],
)
def test_the_cycle_planners_fill_every_board_and_eat_once_a_lap(policy, options):
    env = options | {"hunger_limit": options["width"] * options["height"]}
    assert set(gridplay.evaluate("snake", policy, 40, env=env).ends) == {"won"}


def test_hamilton_keeps_to_one_cycle():
    states = positions("hamilton", 200, 1, size=6)
    heads = [int(state.record.head) for state in states]
    assert len(set(heads)) == 36
    assert heads[36:] == heads[:-36]


def test_perfect_is_near_the_record_on_10x10():
    result = gridplay.evaluate("snake", "perfect", 50, env={"size": 10, "start_length": 1})
    assert np.mean(result.steps) < 1000


@pytest.mark.parametrize("policy", ["bfs", "perfect"])
def test_a_game_goes_the_same_in_any_batch(policy):
    few, many = (gridplay.evaluate("snake", policy, n, env={"size": 6}).steps for n in (2, 9))
    assert few == many[:2]


@pytest.mark.parametrize("size", [6, 7])
def test_perfect_finishes_loaded_positions(size):
    env = gym.make(SNAKE, size=size)
    policy = gridplay.make_policy("perfect", env)
    for state in positions("perfect", 6, 23, size=size) + positions("bfs", 6, 9, size=size):
        assert play_out(env, policy, seed=0, options={"position": str(state)})["end"] == "won"


@pytest.mark.parametrize("policy", ["bfs", "hamilton", "perfect"])
def test_a_planner_notices_moves_that_were_not_its_own(policy):
    env, rng = (
        gym.make(SNAKE, size=8, observation="moves", illegal="raise"),
        np.random.default_rng(0),
    )
    planner = gridplay.make_policy(policy, env)

    def meddle(moves, info):
        if info["score"] > 7 or rng.random() < 0.7:
            action = planner(moves, info)
            assert planner(moves, info) == action
            assert moves[action, 0] == 1
            if info["score"] > 7 or rng.random() < 0.7:
                return action
        return rng.choice(np.flatnonzero(moves[:, 7]))  # any move that keeps the tail in reach

    assert all(play_out(env, meddle, seed=seed)["score"] >= 55 for seed in range(3))


@pytest.mark.parametrize("policy", ["bfs", "hamilton", "perfect"])
def test_a_doomed_snake_still_makes_a_legal_move(policy):
    assert first_move(policy, "v<... @^... >^... ^...*") != UP
