import gymnasium as gym
import numpy as np
import pytest

import gridplay
from helpers import FIXTURES, legal_action, transcript
from references import tetris as reference

TETRIS = "gridplay/Tetris-v0"


def position(piece, *rows, height=4):
    return "\n".join([f"piece: {piece}", *["." * len(rows[0])] * (height - len(rows)), *rows])


def test_an_empty_board_has_the_known_number_of_placements():
    game = gridplay.make_game("tetris", height=4)
    counts = [len(game.from_text(position(p, "." * 10)).legal_actions()) for p in "IOTSZJL"]
    assert counts == [17, 9, 34, 17, 17, 34, 34]


@pytest.mark.parametrize(("width", "height"), [(10, 20), (4, 4), (5, 7), (16, 6), (6, 40)])
def test_play_matches_the_reference(width, height):
    env = gym.make(TETRIS, width=width, height=height, observation="afterstates")
    skilled, rng = gridplay.make_policy("dt10", env), np.random.default_rng(0)
    info, total_lines = {"end": None}, 0
    for step in range(250):
        if "end" in info:
            features, info = env.reset(seed=step)
            board, pieces, lines = [[False] * width for _ in range(height)], 0, 0
        piece, mask = info["piece"], info["action_mask"]
        expected = [
            reference.afterstate(board, piece, action) if legal else [0] * 9
            for action, legal in enumerate(mask)
        ]
        assert features.tolist() == expected
        action = skilled(features, info) if rng.random() < 0.7 else legal_action(mask, rng)
        board, cleared, *_ = reference.place(board, piece, action)
        features, reward, terminated, _, info = env.step(action)
        pieces, lines, total_lines = pieces + 1, lines + cleared, total_lines + cleared

        stack = env.snapshot().observe("board")[0]
        assert stack.tolist() == board
        assert (reward, info["score"]) == (cleared, lines)
        assert stack.sum() == 4 * pieces - width * lines
        assert info["action_mask"].tolist() == reference.mask(board, info["piece"])
        assert terminated == (not info["action_mask"].any())
        if (width, height) == (10, 20):
            summary = reference.summary_20x10(board, info["piece"], cleared)
            assert env.snapshot().observe("summary") == pytest.approx(summary)
    assert total_lines > 10


@pytest.mark.parametrize(("width", "height"), [(10, 10), (4, 4), (16, 13)])
def test_surfaces_and_afterboards_match_the_reference(width, height):
    env = gym.make(TETRIS, width=width, height=height)
    skilled, rng = gridplay.make_policy("dt10", env), np.random.default_rng(0)
    planes, info = env.reset(seed=0)
    for _ in range(60):
        state, board = env.snapshot(), planes[0].astype(bool).tolist()
        surfaces, boards = state.observe("surfaces"), state.observe("afterboards")
        assert (surfaces[:, :9] == state.observe("afterstates")).all()
        assert not boards[info["action_mask"] == 0].any()
        for action in state.legal_actions():
            after = reference.place(board, info["piece"], action)[0]
            assert boards[action, 0].tolist() == after
            top = min(max(0, np.append(planes[0].any(1), True).argmax() - 4), max(0, height - 10))
            shown = np.array(after)[top : top + 10]
            lean = np.maximum.accumulate(shown).sum(0) @ (np.arange(width) - (width - 1) / 2)
            assert (state.observe("stacks")[action, 0] == shown[:, :: -1 if lean > 0 else 1]).all()
            assert surfaces[action, 9:] == pytest.approx(reference.surface(after))
        mask = info["action_mask"]
        action = skilled(planes, info) if rng.random() < 0.7 else legal_action(mask, rng)
        planes, _, over, _, info = env.step(action)
        planes, info = env.reset() if over else (planes, info)


def test_features_of_the_roughest_largest_boards_match_and_stay_in_their_spaces():
    game, rng = gridplay.make_game("tetris", width=16, height=40), np.random.default_rng(0)
    rows, columns = np.indices((40, 16))
    for stack in (columns % 2, (rows + columns) % 2, rows == 4, rng.random((40, 16)) < 0.5):
        board = ((stack > 0) & (rows > 3) & (columns > 0)).tolist()
        text = position("T", *("".join(".#"[cell] for cell in row) for row in board), height=40)
        state = game.from_text(text)
        for action in state.legal_actions():
            assert state.observe("afterstates")[action].tolist() == reference.afterstate(
                board, 2, action
            )
        assert all(state.observe(kind) in space for kind, space in game.observation_spaces.items())


def test_a_repeated_rotation_is_masked_but_acts_as_its_shape():
    env = gym.make(TETRIS, width=4, height=4, illegal="raise")
    stacks = []
    for action in (1, 3):
        _, info = env.reset(options={"position": position("S", "....")})
        stacks.append(env.step(action)[0][0].tolist())
    assert info["action_mask"][:4].tolist() == [1, 1, 0, 0]
    assert stacks[0] == stacks[1] == [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 0, 0]]


def test_a_piece_must_fit_before_rows_clear():
    game = gridplay.make_game("tetris", width=4, height=4)
    assert game.from_text(position("I", ".###", ".###", "#...")).legal_actions() == [0]


@pytest.mark.parametrize(("reward", "rewards"), [("lines", (2, 0, 0)), ("survival", (21, -9, -10))])
def test_rewards_for_a_clear_a_death_and_a_forfeit(reward, rewards):
    env = gym.make(TETRIS, width=4, height=4, preview=1, reward=reward)

    def play(action, *rows):
        env.reset(options={"position": "preview: O\n" + position("O", *rows)})
        return env.step(action)[1]

    assert (
        play(0, "..##", "..##"),
        play(0, "...#", "...#", ".###", ".###"),
        play(12, "...."),
    ) == rewards


def test_a_bag_deals_each_piece_once_in_seven_and_the_preview_comes_true():
    env = gym.make(TETRIS, randomizer="bag", preview=3)
    policy, (observation, info) = gridplay.make_policy("dt10", env), env.reset(seed=0)
    pieces, planes = [], []
    for _ in range(140):
        pieces.append(info["piece"])
        planes.append(observation[1:])
        rows = reference.shape(info["piece"], 0)
        assert observation[1, : len(rows), : len(rows[0])].tolist() == rows
        observation, *_, info = env.step(policy(observation, info))
    bags = np.reshape(pieces, (20, 7))
    assert (np.sort(bags) == np.arange(7)).all()
    assert len(np.unique(bags, axis=0)) > 15
    assert all(np.array_equal(planes[t][3], planes[t + 3][0]) for t in range(137))


def test_uniform_pieces_are_uniform_and_independent():
    env = gym.make(TETRIS)
    pieces = np.array([step[-1]["piece"] for step in transcript(env, env.reset(seed=0)[1], 5000)])
    pairs = np.bincount(7 * pieces[:-1] + pieces[1:])
    assert ((pairs - pairs.mean()) ** 2 / pairs.mean()).sum() < 85  # chi-squared, 48 df, p = 0.001


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("dellacherie", 2380),
        pytest.param("bcts", 3900, marks=pytest.mark.slow),
        pytest.param("dt10", 5090, marks=pytest.mark.slow),
    ],
)
def test_the_classic_controllers_reach_their_known_scores(name, lines):
    # Game lengths are close to exponential, so the mean of 100 has a standard error of a tenth.
    assert gridplay.evaluate("tetris", name, 100, env={"height": 10}).mean == pytest.approx(
        lines, rel=0.3
    )


@pytest.mark.parametrize(
    "options", [{"width": 3}, {"width": 17}, {"height": 41}, {"height": "9"}, {"preview": True}]
)
def test_sizes_outside_the_range_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be a whole number from"):
        gym.make(TETRIS, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (position("I", "####"), "row 3 is full"),
        (position("Q", "...."), "piece must be 1 of the letters"),
        (position("I", "..x."), "cell in row 3"),
        (position("I", "....."), "5 cells, but the width is 4"),
        (position("I", "....", height=5), "5 rows, but the height is 4"),
        ("end: topped_out\n" + position("I", "...."), "does not agree"),
        ("format: 99\n" + position("I", "...."), "newer gridplay"),
        ("colour: red\n" + position("I", "...."), "unexpected line 'colour'"),
        pytest.param("." * 10**6, "longer than", id="huge"),
    ],
)
def test_an_impossible_position_is_refused(text, message):
    with pytest.raises(gridplay.UsageError, match=message):
        gridplay.make_game("tetris", width=4, height=4).from_text(text)


def test_a_stored_position_of_format_1_opens():
    text = (FIXTURES / "tetris-position-1.txt").read_text()
    state = gridplay.make_game("tetris", width=6, height=5, preview=2, randomizer="bag").from_text(
        text
    )
    assert (state.utility(), state.result(21).utility()) == (12, 14)


@pytest.mark.parametrize(("width", "height"), [(10, 10), (4, 4), (7, 17)])
def test_columns_match_the_reference(width, height):
    env = gym.make(TETRIS, width=width, height=height, observation="columns")
    skilled, rng = gridplay.make_policy("dt10", env), np.random.default_rng(0)
    rows, info = env.reset(seed=0)
    for _ in range(70):
        board, mask = env.snapshot().observe()[0].astype(bool).tolist(), info["action_mask"]
        for action in mask.nonzero()[0]:
            assert rows[action].tolist() == reference.columns_row(board, info["piece"], action)
        action = skilled(rows, info) if rng.random() < 0.5 else legal_action(mask, rng)
        rows, _, over, _, info = env.step(action)
        rows, info = env.reset() if over else (rows, info)
