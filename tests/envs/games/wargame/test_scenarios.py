"""Scenario files: what they mean, how they travel, and how they are refused."""

import pickle
from pathlib import Path

import pytest

import gridplay
from gridplay.envs.games.wargame.scenario import BUILT_IN
from helpers import FIXTURES

STORED = FIXTURES / "wargame-scenario-1.toml"
TEXT = STORED.read_text()


def game_from(text, encoding="utf-8"):
    Path("own.toml").write_bytes(text.encode(encoding))
    return gridplay.make_game("wargame", scenario="own.toml")


def test_the_stored_scenario_still_loads():
    game = gridplay.make_game("wargame", scenario=STORED)
    assert (game.width, game.height, game.setting.turns) == (6, 3, 6)
    infantry = game.setting.types["infantry"]
    assert (infantry.defence, infantry.health) == (9, 10)
    assert "x1: cavalry 8" in game.new_state().to_text()
    assert game.action_name(game.new_state().legal_actions()[-1]) == "d3"


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_scenarios_look_the_same_from_both_ends(name):
    setting = gridplay.make_game("wargame", scenario=name.upper()).setting
    assert "".join(setting.rows) == "".join(setting.rows)[::-1]
    bottom, right = len(setting.rows) - 1, len(setting.rows[0]) - 1
    blue, orange = setting.armies
    assert tuple(u._replace(row=bottom - u.row, column=right - u.column) for u in blue) == orange


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_untidy_file_reads_like_a_clean_one(encoding):
    untidy = TEXT.upper().replace("\n", " \r\n\r\n").replace(". F", ".\tF").replace(" A1", "  A1 ")
    untidy = untidy.replace("= 6", '= "6"')
    assert game_from(untidy, encoding).setting == game_from(TEXT).setting


def test_a_game_keeps_the_scenario_that_it_was_made_from():
    first, second = game_from(TEXT), game_from(TEXT.replace("turns = 6", "turns = 7"))
    Path("own.toml").unlink()
    assert first != second
    for same in (pickle.loads(pickle.dumps(first)), type(first)(**first.as_dict())):
        assert (same, hash(same), same.setting.turns) == (first, hash(first), 6)


def test_a_run_opens_after_its_scenario_file_is_gone():
    Path("own.toml").write_text(TEXT)
    run = gridplay.train("wargame", env={"scenario": "own.toml"}, steps=200, num_envs=4)
    Path("own.toml").unlink()
    assert max(gridplay.evaluate("wargame", str(run.path), episodes=4).steps) <= 6 * 2 * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (". f . ~ . .", ". f . ~ .", "map: row 1 has 5 cells, but row 2 has 6"),
        (". . t", ". # t", "map: unknown ground at b2: '#'"),
        (". . t", ". ? t", "map: b2 is \\?, so its opposite e2 must be"),
        (". . t", ". . .", "map: it needs a town"),
        (" . .\n", " ." * 30 + "\n", "map: it has 34 columns; it may have 1 to 24"),
        (". . t . . .\n", ". . t . . .\n" * 23, "map: it has 25 rows"),
        ("cavalry a1", "cavalery a1", "blue unit 1: unknown unit type 'cavalery' \\(did you"),
        ("infantry f3", "infantry d1", "orange unit 2: infantry at d1 stands on water"),
        ("infantry f3", "infantry a1", "orange unit 2: another unit stands on a1"),
        ("infantry f3", "infantry g3", "g3 is off the map, which runs from a1 to f3"),
        ("infantry f3", "infantry", "orange unit 2: expected a type and a cell"),
        ('"cavalry a1", ', '"cavalry a1", ' * 24, "blue has 25 units; it may have 1 to 24"),
        ('["cavalry a1", "infantry a3"]', "[]", "blue has 0 units"),
        ("movement = 5", "movement = 9", "units.cavalry.: movement must be .* from 0 to 8"),
        ("movement = 5", "", "units.cavalry.: movement is missing"),
        ("movement = 5", "speed = 5", "unknown unit option 'speed'"),
        ("defence = 9", "min_range = 2", "units.infantry.: min_range 2 is above max_range 1"),
        ("turns = 6", "turns = 0", "turns must be a whole number from 1 to 200"),
        ("turns = 6", "", "turns is missing"),
        ("turns = 6", "turn = 6", "did you mean 'turns'"),
        ("turns = 6", "turns = ", "not valid TOML.*line 2"),
        ("format = 1", "format = 2", "needs a newer gridplay"),
    ],
    ids=range(22),
)
def test_a_bad_scenario_is_refused_with_the_place_and_the_cause(old, new, message):
    with pytest.raises(gridplay.UsageError, match=f"^scenario own.toml: .*{message}"):
        game_from(TEXT.replace(old, new))


@pytest.mark.parametrize(
    ("given", "message"),
    [("skirmsh", "did you mean 'skirmish'"), ("", "choose from"), ("no.toml", "cannot read")],
)
def test_a_scenario_that_is_not_there_is_named(given, message):
    with pytest.raises(gridplay.UsageError, match=message):
        gridplay.make_game("wargame", scenario=given)
