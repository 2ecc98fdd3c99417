"""The wargame's rules, positions and observations."""

import tomllib

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from helpers import FIXTURES, ROOT
from references.wargame import Battle

DUEL = gridplay.make_game("wargame", scenario="duel")
POSITION = (FIXTURES / "wargame-position-1.txt").read_text()
VARIANTS = tomllib.loads((ROOT / "tests/envs/games/wargame/variants.toml").read_text())["variants"]
ROWS = ("f.t.~..." * 3 + "\n") * 24
CROWDED = f"""
turns = 4
map = '''{ROWS}'''
blue = {[f"armour x{row}" for row in range(1, 25)]}
orange = {[f"artillery v{row}" for row in range(1, 25)]}
"""


def strip(cells, *lines):
    """A position on a map of one row."""
    row = cells.replace("x1", "").replace("o1", "").replace("x2", "").replace(" ", "")
    scenario = f"turns = 3\nmap = 't{'.' * (len(row) - 1)}'\n"
    scenario += "blue = ['infantry a1']\norange = ['infantry b1']"
    return gridplay.make_game("wargame", scenario=scenario).from_text("\n".join([*lines, cells]))


def healths(state):
    return [unit.health for unit in Battle(state).units.values()]


@pytest.mark.parametrize(
    "scenario", ["skirmish", *(each["scenario"] for each in VARIANTS), CROWDED], ids=range(6)
)
def test_random_games_match_the_reference(scenario):
    env = gym.make("gridplay/Wargame-v0", scenario=scenario, reward="casualties", opponent=None)
    game, rng, played, ends = env.game, np.random.default_rng(0), 0, set()
    while played < 2500:
        _, info = env.reset(seed=played)
        battle = Battle(env.snapshot())
        while not battle.end:
            cells = battle.legal_cells()
            assert [game.action_cell(a) for a in np.flatnonzero(info["action_mask"])] == cells
            assert info["player"] == battle.units[battle.actor].side
            # Half the time close in, or the armies would seldom meet.
            foe = next(u for u in battle.units.values() if u.side != info["player"])
            nearest = np.abs(np.subtract(cells, foe.cell)).sum(axis=1).argmin()
            row, column = cells[nearest if rng.random() < 0.5 else rng.integers(len(cells))]
            _, reward, *_, info = env.step(row * game.width + column)
            assert reward == battle.play((row, column))
            assert info.get("end") == battle.end
            played += 1
        last = Battle(env.snapshot())
        assert list(last.units.values()) == list(battle.units.values())
        assert (last.points, env.snapshot().utility(0)) == (battle.points, battle.score)
        ends.add(battle.end)
    assert "turn_limit" in ends and ("destroyed" in ends or scenario != "duel")


def test_a_random_action_is_uniform_over_the_legal_ones():
    state = gridplay.make_game("wargame").new_state()
    rng, rules = make_rngs([0])[0], state.game.rules
    drawn = np.bincount([rules.random_action(state.record, rng, None) for _ in range(2000)])
    assert np.flatnonzero(drawn).tolist() == state.legal_actions()
    assert drawn[drawn > 0] == pytest.approx(2000 / len(state.legal_actions()), rel=0.25)


@pytest.mark.parametrize(
    ("cells", "blue", "orange", "left"),
    [
        (".x1 .o1", "infantry", "infantry", [7, 6]),  # 30/8, then 18/8, rounded up
        (".x1 fo1", "infantry", "infantry", [7, 7]),
        ("tx1 .o1", "infantry", "infantry", [8, 6]),
        (".x1 .o1", "infantry 5", "infantry", [2, 8]),  # the wounded hit less hard
        (".x1 .o1", "armour", "artillery", [12, 1]),  # guns cannot answer at arm's length
        (".x1 ~ .o1", "artillery", "armour", [8, 8]),
        (".x1 ~ .o1", "artillery", "artillery", [6, 3]),
    ],
)
def test_combat_by_hand(cells, blue, orange, left):
    state = strip(cells, f"x1: {blue}", f"o1: {orange}", "phase: attack")
    assert healths(state.result(state.legal_actions()[-1])) == left
    assert healths(state.result(0)) == healths(state)


def test_an_attacker_can_lose_the_game_to_the_return_blow():
    end = strip(".x1 .o1", "x1: infantry 1", "o1: armour", "phase: attack").result(1)
    assert (end.terminal, end.utility(0)) == (True, -1)


def test_friends_can_be_passed_and_enemies_cannot():
    state = strip(". .o1 .x1 .x2 f . .", "x1: armour", "x2: armour", "o1: armour")
    assert state.legal_actions() == [2, 4, 5]


def test_a_side_that_hides_on_its_lead_loses_to_one_that_holds_a_town():
    state = strip(".x1 ~ ~ to1", "x1: armour", "o1: infantry 5", "blue points: 5")
    for action in [0, 3] * 3:
        state = state.result(action)
    assert (state.terminal, state.utility(0)) == (True, -1)


def test_random_maps_are_seeded_varied_symmetric_and_connected():
    game = gridplay.make_game("wargame", scenario="random")
    grounds = [Battle(game.new_state(seed)).field.ground for seed in range(300)]
    assert len({tuple(ground.values()) for ground in grounds}) == 300
    assert game.new_state(7) == game.new_state(7)
    assert set("".join(grounds[0].values()) + "".join(grounds[1].values())) == set(".ft~")
    for ground in grounds:
        assert list(ground.values()) == list(ground.values())[::-1]
        reached = [(4, 0)]
        for row, column in reached:
            near = [(row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)]
            reached += [c for c in near if ground.get(c, "~") != "~" and c not in reached]
        assert {(4, 10), *(cell for cell in ground if ground[cell] == "t")} <= set(reached)


def test_a_random_map_is_not_cut_in_two_even_by_a_long_corridor():
    scenario = f"turns = 1\nmap = 't{'?' * 22}t'\nblue = ['armour a1']\norange = ['armour x1']"
    game = gridplay.make_game("wargame", scenario=scenario)
    assert not any("~" in game.new_state(seed).to_text() for seed in range(300))


def test_the_board_observation_by_hand():
    state = DUEL.from_text(POSITION)
    planes = state.observe()
    cells = [np.argwhere(plane).tolist() for plane in planes]
    assert cells[:2] == [[[0, 2], [1, 5]], [[1, 4], [2, 5]]]
    assert np.array_equal(state.observe(player=0)[:2], planes[1::-1])
    assert cells[3:7] == [[[1, 3], [3, 3]], [[1, 4], [3, 2]], [[1, 5]], []]
    assert planes[7:13].mean(axis=(1, 2)).tolist() == [1, 1, 0, 1, 0, 0]
    assert planes[13:, 1, 4].tolist() == [0, 1, 0, 1, 1, 1, 0]  # armour, 7


def test_the_moves_observation_by_hand():
    state = DUEL.from_text(POSITION)
    rows = state.observe("moves")
    assert np.flatnonzero(rows.any(axis=1)).tolist() == [11, 19]
    assert rows[11, :4] * 12 == pytest.approx([2, 3, 0, 0])
    rows = DUEL.from_text(POSITION.replace("attack", "move")).observe("moves")
    assert rows[5, 4:] == pytest.approx([0, 1, 0, 0, 2 / 6, 2 / 6])


def test_the_tactics_observation_by_hand():
    rows = DUEL.from_text(POSITION).observe("tactics")
    assert np.flatnonzero(rows.any(axis=1)).tolist() == [11, 12, 19]
    # The infantry of 6 deals 2 to the armour in the town and takes 3; no friend is left to act.
    assert rows[11, :8] == pytest.approx([2, 3, 0, 5, 0, 2, 0, 0.8])
    assert not rows[12, :8].any()
    # Armour of 7, or of 5 once hit, and infantry of 10 would strike it on its plain.
    assert rows[11, 8:19].tolist() == [3 + 4, 7, 1, 0, 0, 1, 1, 1, 4, 0, 1]
    assert rows[12, 8:19].tolist() == [4 + 4, 8, 1, 0, 0, 1, 1, 1, 4, 0, 0]
    unit, own, enemy, turn = np.split(rows[19, 19:], [5, 12, 19])
    assert (unit.tolist(), turn.tolist()) == ([6, 3, 8, 3, 0], [-4, 6, 1, 1, 0])
    assert (own[[0, 1, 2, 3, 5, 6]].tolist(), enemy[:4].tolist()) == (
        [2, 14, 8, 3, 0, 0],
        [2, 17, 0, 5],
    )
    assert enemy[5:].tolist() == [1, 4 + 4]


def test_the_stored_position_still_loads():
    state = DUEL.from_text(POSITION)
    assert state.to_text() == POSITION
    assert [DUEL.action_name(action) for action in state.legal_actions()] == ["e2", "f2", "f3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("~   tx1", "~x1 t", "x1 at d2 stands on water"),
        ("fx2", "fx1", "x1 is on the board twice"),
        ("fx2", "fx3", "x2 is not on the board"),
        ("tx1 .o2", "tx1 o2 .", "o2 must follow a ground"),
        ("armour 7", "armour 13", "x1's health must be a whole number from 1 to 12"),
        ("armour 7", "navy 7", "unknown type of x1: 'navy'"),
        ("x2: infantry 10\n", "", "no 'x2:' line"),
        ("turn: 4", "turn: 11", "turn must be a whole number from 1 to 10"),
        ("unit: o2", "unit: x1", "unknown unit of player 1"),
        ("turn: 4", "end: turn_limit", "does not agree"),
        ("turn: 4", "end: destroyed", "does not agree"),
    ],
)
def test_an_impossible_position_is_refused(old, new, message):
    with pytest.raises(gridplay.UsageError, match=message):
        DUEL.from_text(POSITION.replace(old, new))


def test_an_attack_phase_needs_a_target():
    with pytest.raises(gridplay.UsageError, match="x1 has no enemy in range"):
        strip(".x1 . .o1", "x1: armour", "o1: armour", "phase: attack")


def test_typed_points_leave_room_for_all_that_can_still_be_won():
    def typed(points):  # one turn left, so a town's 2 points and the enemy's health
        return strip("tx1 .o1", "x1: armour", "o1: armour 1", "turn: 3", f"blue points: {points}")

    with pytest.raises(gridplay.UsageError, match=r"blue points must be .* to 999997, not"):
        typed(1_000_000)
    state = typed(999_997)
    assert state.observe("tactics") in state.game.observation_spaces["tactics"]
    assert "blue points: 999998" in state.result(0).result(1).to_text()


def test_a_position_may_spell_its_spaces_and_numbers_in_other_ways():
    typed = POSITION.replace("points: 9", " Points :9.0").replace("armour 7", "armour 0.7e1")
    assert DUEL.from_text(typed.replace(" ", "\N{NO-BREAK SPACE}")).to_text() == POSITION
    with pytest.raises(gridplay.UsageError, match=r"turn must be a whole number .* not '4\.5'"):
        DUEL.from_text(POSITION.replace("turn: 4", "turn: 4.5"))
