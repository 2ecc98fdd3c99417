import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay.envs.games.jiaqi import board
from helpers import FIXTURES
from references.jiaqi import POINTS, Reference, lines_through, neighbours

JIAQI = "gridplay/Jiaqi-v0"
GAME = gridplay.make_game("jiaqi")
ACTIONS = {GAME.action_name(action): action for action in range(41)}
EMPTY_ROWS = [".....", "...."] * 4 + ["....."]
FIXTURE = (FIXTURES / "jiaqi-position-1.txt").read_text()


def load(rows, *lines, **options):
    """The rows that are left out are empty."""
    rows = rows.split()
    text = "\n".join([*lines, *rows, *EMPTY_ROWS[len(rows) :]])
    return gridplay.make_game("jiaqi", **options).from_text(text)


def rows_of(state):
    return " ".join("".join(row.split()) for row in state.to_text().splitlines()[-9:])


def legal_names(state):
    return {GAME.action_name(action) for action in state.legal_actions()}


def turned(point, symmetry):
    row, column = point[::-1] if symmetry & 4 else point
    return 8 - row if symmetry & 2 else row, 8 - column if symmetry & 1 else column


def random_game(seed, **options):
    state, rng = gridplay.make_game("jiaqi", **options).new_state(), random.Random(seed)
    while not state.terminal:
        yield (action := rng.choice(state.legal_actions()))
        state = state.result(action)


def game_that_ends_in(end, seed):
    """Random play never lasts, so search depth first, trying the most even positions first."""
    rng, stack = random.Random(seed), [(GAME.new_state(), [])]

    def evenness(branch):
        return -abs(int(branch[0].observe()[0].sum()) - 20) + rng.random()

    for _ in range(3000):
        state, actions = stack.pop()
        if state.terminal and f"end: {end}" in state.to_text():
            return actions
        branches = [(state.result(each), [*actions, each]) for each in state.legal_actions()]
        stack += sorted(branches, key=evenness)
    return game_that_ends_in(end, rng.random())


def play_both(actions, **options):
    """Hold the compiled rules to the reference at every move; returns what happened."""
    reference, seen = Reference(**options), Counter()
    state = gridplay.make_game("jiaqi", **options).new_state()
    for action in actions:
        assert [POINTS[each] for each in state.legal_actions()] == reference.legal()
        if reference.giving_way:
            seen["gave way" if POINTS[action] in neighbours(*reference.empty()) else "jumped"] += 1
        reference.play(POINTS[action])
        state = state.result(action)
        assert state.to_text().partition("player")[2] == reference.text().partition("player")[2]
    assert state.game.from_text(reference.text()) == state
    return seen + Counter([reference.end])


def test_the_board_has_41_points_104_edges_and_24_lines():
    assert (board.CELLS, POINTS[20]) == (POINTS, (4, 4))
    for action, point in enumerate(POINTS):
        assert board.touching(1 << action) == board.as_bits(map(POINTS.index, neighbours(point)))
    assert sum(len(neighbours(point)) for point in POINTS) == 2 * 104
    lines = {frozenset(map(POINTS.index, line)) for p in POINTS for line in lines_through(p)}
    assert (len(board.LINES), set(map(frozenset, board.LINES))) == (24, lines)


@pytest.mark.parametrize("first_slide", [0, 1])
@pytest.mark.parametrize(
    ("blocked", "events"),
    [("give_way", {"wiped_out", "gave way", "jumped"}), ("lose", {"wiped_out", "blocked"})],
)
def test_random_games_match_the_reference(first_slide, blocked, events):
    options = {"first_slide": first_slide, "blocked": blocked}
    games = (play_both(random_game(seed, **options), **options) for seed in range(25))
    assert set(sum(games, Counter())) == events


@pytest.mark.parametrize("end", ["quiet_limit", "slide_limit"])
def test_whole_games_match_the_reference_up_to_both_slide_limits(end):
    assert play_both(game_that_ends_in(end, 0))[end] == 1


@pytest.mark.parametrize("symmetry", range(8))
def test_a_turned_or_mirrored_game_is_the_same_game(symmetry):
    for seed in range(8):
        reference, state = Reference(), GAME.new_state()
        for action in random_game(seed):
            legal = {turned(point, symmetry) for point in reference.legal()}
            assert {POINTS[each] for each in state.legal_actions()} == legal
            reference.play(POINTS[action])
            state = state.result(POINTS.index(turned(POINTS[action], symmetry)))
            for player, plane in enumerate(state.observe(player=0)[:2]):
                stones = {turned(point, symmetry) for point in reference.stones(player)}
                assert set(zip(*plane.nonzero(), strict=True)) == stones
        assert (state.terminal, state.utility(0)) == (True, reference.score)


@pytest.mark.parametrize(
    ("before", "move", "after"),
    [
        ("XO...", "e1", "XXX.."),
        ("XOO..", "g1", "XOOX."),
        ("O.O..", "c1", "OXO.."),
        ("OXX.X", "g1", "XXXXX"),
        ("OXXX.", "i1", "XXXXX"),
        ("OXX..", "g1", "OXXX."),
        ("OXX.O", "g1", "OXXXO"),
        (".O... .... X....", "b2", ".X... X... X...."),
        ("..... XO..", "f2", "..... XOX."),
        ("XO... .O.. ..X..", "e1", "XXX.. .X.. ..X.."),
        ("XOX.. .... .....", "i1", "XOX.X .... ....."),
    ],
    ids=[
        "a sandwich",
        "two stones are no sandwich",
        "entering between enemies",
        "a gun closed in the middle",
        "a gun closed at the end",
        "a gun needs the whole line",
        "a gun needs one end",
        "the shortest line",
        "no row joins the centres of squares",
        "a captured stone captures",
        "only an arriving stone captures",
    ],
)
def test_captures(before, move, after):
    assert load(before).result(ACTIONS[move]) == load(after, "player: 1")


def test_the_centre_stays_empty_and_first_slide_says_who_enters_it():
    rows = ".XXXX XXXX XXXXX XXXX XX.OO OOOO OOOOO OOOO OOOOO"
    assert legal_names(load(rows)) == {"a1"}
    for options, player in [({}, 1), ({"first_slide": 0}, 0)]:
        assert load(rows, "player: 1", **options).result(0).player == player


def test_a_side_without_stones_loses_only_from_the_last_placement_on():
    assert not load("XO...").result(ACTIONS["e1"]).terminal
    state = load(".OXXX XXXX XXXXX XXXX XX.XX XXXX XXXXX XXXX XXXXX", blocked="lose").result(0)
    assert ("end: wiped_out" in str(state), state.utility(0)) == (True, 1)


def test_a_position_states_unusual_rules():
    text = gridplay.make_game("jiaqi", blocked="lose").new_state().to_text()
    with pytest.raises(gridplay.UsageError, match="under blocked=lose"):
        GAME.from_text(text)


def test_the_stored_position_must_give_way_by_a_jump():
    state = GAME.from_text(FIXTURE)
    assert state.to_text() == FIXTURE
    assert legal_names(state) == {"g7", "i7", "f8", "h8", "e9"}
    after = state.result(ACTIONS["h8"])
    assert (after.player, legal_names(after)) == (1, {"g9", "i9"})
    assert "slides: 13\nquiet: 4\ngiving way: no" in str(after)


def test_giving_way_slides_a_stone_that_touches_an_enemy_if_it_can():
    rows = ".XXXX XXXX XXXXX XXXX OXXXX XXXX XXXXX XXXX XXXOO"
    assert legal_names(load(rows)) == {"c1", "b2", "a3"}
    skipped = load(rows, "player: 1")
    assert (skipped.player, legal_names(skipped)) == (0, {"a3"})
    assert load(rows, "player: 1", blocked="lose").utility(1) == -1


@pytest.mark.parametrize("blocked", ["give_way", "lose"])
@pytest.mark.parametrize(
    ("counter", "end"),
    [("quiet: 39", "quiet"), ("slides: 399", "slide"), ("quiet: 39\nslides: 399", "quiet")],
)
@pytest.mark.parametrize(
    ("middle", "reward"), [("XXXXO OOOO", 1), ("XXXOO OOOO", 0), ("XXOOO OOOO", -1)]
)
def test_at_a_limit_stones_are_counted_before_anyone_is_blocked(
    blocked, counter, end, middle, reward
):
    rows = f".XXXX XXXX XXXXX XXXX {middle} OOOOO OOOO OOOOO".split()
    env = gym.make(JIAQI, opponent=None, blocked=blocked)
    env.reset(options={"position": "\n".join([counter, *rows])})
    _, rewarded, terminated, _, info = env.step(ACTIONS["c1"])
    assert (rewarded, terminated, info["end"]) == (reward, True, f"{end}_limit")


def test_the_planes():
    own, enemy, empty, giving_way = GAME.from_text(FIXTURE).observe(player=1)
    assert np.argwhere(own).tolist() == [[8, 6], [8, 8]]
    assert np.argwhere(empty).tolist() == [[0, 0]]
    assert list(zip(*(own + enemy + empty).nonzero(), strict=True)) == POINTS
    assert giving_way.all()
    assert not GAME.new_state().observe()[3].any()


def test_any_point_of_a_set_can_be_picked():
    rng = random.Random(0)
    for count in range(1, 42):
        points = sorted(rng.sample(range(41), count))
        assert [board.nth_point(board.as_bits(points), n) for n in range(count)] == points


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".   X", "X   X", "one point must be empty"),
        (".   X", ".   .", "nothing slides or takes the centre"),
        (".   X", ".", "row 0 has 4 points, but needs 5"),
        (".   X", ".   Q", "cell in row 0"),
        ("X   X   X   O   O", "", "8 rows"),
        (".   X", ".   O", "the rules skip nobody"),
        ("player: 0", "player: 1", "the rules skip nobody"),
        ("yes", "perhaps", "giving way"),
        ("quiet: 3", "quiet: 41", "quiet must be a whole number from 0 to 40"),
        ("slides: 12", "slides: 2", "slides must be a whole number from 3 to 400"),
        ("player: 0", "end: wiped_out", "'end:' line does not agree"),
        (
            "slides: 12\nquiet: 3\ngiving way: yes",
            "slides: 400\nend: slide_limit\nscore: -1",
            "score",
        ),
    ],
)
def test_an_impossible_position_is_refused(old, new, message):
    with pytest.raises(gridplay.UsageError, match=message):
        GAME.from_text(FIXTURE.replace(old, new))
