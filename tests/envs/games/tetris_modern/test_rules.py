"""Modern Tetris against published counts, known set-ups, and a slow reference."""

import runpy

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.games.tetris.pieces import NAMES
from gridplay.envs.games.tetris_modern.features import NUMBERS
from helpers import FIXTURES, ROOT
from references import tetris_modern as reference
from wells import board, offered, stack_in

BARE = gridplay.make_game("tetris_modern", hold=False, preview=0)
T_SLOT = ("##........", "#...######", "##.#######")


def position(piece, *rows, **fields):
    lines = [f"{name}: {value}" for name, value in {"piece": piece, **fields}.items()]
    return BARE.from_text("\n".join([*lines, board(*rows)]))


def best_attack(state):
    return max(state.result(action).utility() for action in state.legal_actions())


def test_the_counts_of_cobra_movegen_through_the_public_names():
    def count(state, depth):
        actions = state.legal_actions()
        return (
            len(actions) if depth == 1 else sum(count(state.result(a), depth - 1) for a in actions)
        )

    start = gridplay.make_game("tetris_modern", hold=False, preview=0, sequence="iol").new_state()
    assert [count(start, depth) for depth in (1, 2, 3)] == [17, 153, 5266]


@pytest.mark.parametrize(
    ("queue", "count"),
    [
        ("IOLJS", 3_497_187),
        pytest.param("IIIIII", 33_325_345, marks=pytest.mark.slow),
        pytest.param("IOLJSZT", 2_647_076_135, marks=pytest.mark.slow),
    ],
)
def test_its_deeper_counts(queue, count):
    assert runpy.run_path(str(ROOT / "benchmarks/perft.py"))["perft"](queue) == count


@pytest.mark.parametrize("piece", NAMES)
def test_placements_and_spins_on_ragged_boards_are_those_that_keys_reach(piece):
    rng, spins = np.random.default_rng(NAMES.index(piece)), set()
    for _ in range(60 if piece == "T" else 20):
        cells = rng.random((rng.integers(1, 24), 10)) < rng.choice([0.1, 0.2, 0.35, 0.5])
        cells[:, rng.integers(10)] = False
        state = position(piece, *("".join(".#"[int(c)] for c in row) for row in cells))
        found = [each[1:] for each in offered(state).values()]
        expected = reference.placements(stack_in(state.record.wells[0]), piece)
        assert (dict(found), len(found), state.terminal) == (expected, len(expected), not expected)
        spins |= set(expected.values())
    assert spins == ({0, 1, 2} if piece == "T" else {0})


@pytest.mark.parametrize(
    ("piece", "rows", "fields", "attack"),
    [
        ("T", ("#.........", *T_SLOT), {}, 4),
        ("T", ("#.........", *T_SLOT), {"back_to_back": 1}, 5),
        ("T", ("##........", "#.........", "#.########", "#..#######", "#.########"), {}, 6),
        ("T", ("..........", ".#########"), {"back_to_back": 1}, 1),  # a mini single
        ("T", ("#...######", "##.#######", ".#########"), {}, 1),  # no third corner: a double
        ("I", ("#.........", *["#########."] * 4), {}, 4),
        ("I", ["#########."] * 4, {}, 14),
        ("I", ("#.........", "######...."), {"combo": 12}, 5),
    ],
)
def test_the_attack_of_a_known_set_up(piece, rows, fields, attack):
    assert best_attack(position(piece, *rows, **fields)) == attack


def test_both_ways_to_top_out():
    blocked = position("T", "....#.....", *["#........."] * 19)
    assert "end: block_out" in blocked.to_text()
    state = position("I", "#.........", *["#########."] * 19)
    ends = {BARE.end_names.get(state.result(a).record.end) for a in state.legal_actions()}
    assert "lock_out" in ends
    assert not state.result(4 * 6).terminal


@pytest.mark.parametrize("preview", [0, 1, 5])
def test_whole_games_follow_the_reference(preview):
    game = gridplay.make_game("tetris_modern", preview=preview, reward="lines")
    env = gym.make("gridplay/TetrisModern-v0", preview=preview, reward="lines")
    player, well, dealt = gridplay.make_policy("expert:nodes=150", env), reference.Well(), []
    seen = env.reset(seed=preview)
    if preview == 0:
        seen = env.step([game.action_name(a) for a in range(game.num_actions)].index("hold"))[::4]
    for number in range(56):
        before = env.unwrapped.snapshot()
        own, choices = before.record.wells[0], offered(before)
        at_hand = {own.queue[0], own.queue[0 if own.has_held else 1] if own.hold == 7 else own.hold}
        at_hand = {own.queue[0]} if own.has_held else at_hand
        if number % 8 == 0:
            assert set(choices.values()) == {
                (NAMES[piece], *each)
                for piece in at_hand
                for each in reference.placements(well.stack, NAMES[piece]).items()
            }
        letter, cells, spin = choices[action := player(*seen)]
        lines, attack, _ = well.lock(cells, spin)
        observation, reward, ended, _, info = env.step(action)
        assert (reward, info["score"] - before.utility(), ended) == (lines, attack, False)
        assert stack_in(env.unwrapped.snapshot().record.wells[0]) == well.stack
        seen, dealt = (observation, info), [*dealt, letter]
    assert info["score"] > 0
    assert all(7 <= dealt.count(name) <= 9 for name in NAMES)  # eight bags, less the hold


def test_each_bag_deals_all_seven():
    state, dealt = gridplay.make_game("tetris_modern", hold=False).new_state(3), []
    for number in range(14):
        dealt.append(NAMES[state.record.wells[0].queue[0]])
        state = state.result(4 * (0, 3, 6)[number % 3], number)
    assert sorted(dealt[:7]) == sorted(dealt[7:]) == sorted(NAMES)


@pytest.mark.parametrize(("gravity", "lock_delay"), [(1, 3), (5, 5)])
def test_keys_follow_the_reference(gravity, lock_delay):
    options = {"actions": "keys", "hold": False, "gravity": gravity, "lock_delay": lock_delay}
    game, rng = gridplay.make_game("tetris_modern", **options), np.random.default_rng(gravity)
    state, falling, locks = game.new_state(0), None, 0
    for _ in range(2500):
        if state.terminal:
            state, falling = game.new_state(locks), None
        own = state.record.wells[0]
        falling = falling or reference.Falling(
            stack_in(own), NAMES[own.queue[0]], gravity, lock_delay
        )
        action = rng.choice(8, p=[0.05, 0.2, 0.2, 0.2, 0.16, 0.16, 0.01, 0.02])
        state, locked = state.result(action), falling.press(game.action_name(action))
        assert state.record.wells[0].placed - own.placed == bool(locked)
        if locked:
            (well := reference.Well(falling.stack)).lock(*locked)
            assert stack_in(state.record.wells[0]) == well.stack
            falling, locks = None, locks + 1
    assert locks > 40


@pytest.mark.parametrize(("last", "attack"), [("turn", 4), ("wait", 0)])
def test_a_spin_by_keys_needs_a_turn_as_its_last_move(last, attack):
    game = gridplay.make_game("tetris_modern", actions="keys", preview=0, gravity=99)
    state = game.from_text(f"piece: T\n{board('#.........', *T_SLOT)}")
    names = [game.action_name(action) for action in range(8)]
    for key in ["turn", "left", "left", *["down"] * 18, last, "drop"]:
        state = state.result(names.index(key))
    assert state.utility() == attack


def test_the_counts_of_a_well():
    state = position("O", "..........", *T_SLOT)
    row = dict(zip(NUMBERS, state.observe("counts")[4 * 8].tolist(), strict=True))
    expected = {"height": 4, "holes": 1, "rows with holes": 1, "rows ready for a T-spin": 2}
    assert row.items() >= (expected | {"attack": 0, "rows ready for an I": 1}).items()
    assert (state.observe("afterstates")[:, -len(NUMBERS) :] == state.observe("counts")).all()


def test_a_stored_position_opens():
    text = (FIXTURES / "tetris_modern-position-1.txt").read_text()
    state = gridplay.make_game("tetris_modern").from_text(text)
    assert (state.to_text(), best_attack(state) - state.utility()) == (text, 5)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("piece: T\nhold: I", "hold=false"),
        ("piece: T\nqueue: IO", "queue must be 0"),
        ("piece: T\ngarbage: 30 30", "garbage must be"),
        ("piece: T\nend: block_out", "does not agree"),
    ],
)
def test_an_impossible_position_is_refused(lines, cause):
    with pytest.raises(UsageError, match=cause):
        BARE.from_text(f"{lines}\n{board()}")
