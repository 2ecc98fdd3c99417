"""Long tournaments: going on after any end, late entrants, and gauntlets."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gridplay
from gridplay import UsageError
from gridplay.scripts.main import main
from helpers import FIXTURES, run_json

THREE = ["random", "greedy", "mcts:simulations=20"]
GIVEN = {"env": {"size": 4, "connect": 3}, "seed": 3, "workers": 0}


def untimed(result):
    """All that does not depend on the clock, nor on the order of the games."""
    games = sorted((each.seats, each.seed, each.actions, each.result) for each in result.games)
    policies = [
        replace(each, ms_per_move=0, elo=round(each.elo, 6), elo_ci95=())
        for each in result.policies
    ]
    return result.env, policies, result.pairs, games, result.sprt


def stop_after(count):
    def on_game(match, done, total):
        if done == count:
            raise KeyboardInterrupt

    return on_game


def resumed(*arguments, **options):
    """The result, and the games that were played for it."""
    played = []
    options |= {"workers": 0, "on_game": lambda match, *counts: played.append(match)}
    return gridplay.arena(None, *arguments, resume="out", **options), played


@pytest.mark.parametrize("options", [{}, {"sprt": (0, 300), "games": 60}], ids=["all", "sprt"])
def test_it_ends_as_an_unbroken_arena_does(options):
    policies, options = THREE[1::-1] if options else THREE, GIVEN | {"games": 4} | options
    whole = gridplay.arena("gomoku", policies, out="whole", **options)
    with pytest.raises(KeyboardInterrupt):
        gridplay.arena("gomoku", policies, out="out", on_game=stop_after(5), **options)
    journal = Path("out/games.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])  # as a kill may leave it
    result, played = resumed()
    assert untimed(result) == untimed(whole) and not result.interrupted
    assert len(played) == len(whole.games) - 4
    assert Path("out/games.csv").read_text() == Path("whole/games.csv").read_text()
    assert resumed()[1] == []


def test_a_late_entrant_and_more_games_replay_nothing():
    gridplay.arena("gomoku", THREE[:2], 2, out="out", **GIVEN)
    late, played = resumed(THREE[2:])
    assert [2 in each.seats for each in played] == [True] * 4
    assert untimed(late) == untimed(gridplay.arena("gomoku", THREE, 2, **GIVEN))
    longer, played = resumed(games=5)
    assert len(played) == 9 and longer.games[:6] == late.games
    assert untimed(longer) == untimed(gridplay.arena("gomoku", THREE, 5, **GIVEN))
    for options, cause in (({"games": 3}, "only grow"), ({"nodes": 5}, "takes no nodes")):
        with pytest.raises(UsageError, match=cause):
            resumed(**options)


def test_in_a_gauntlet_the_others_meet_only_the_first(capsys):
    flags = "--games 6 --workers 0 --env size=4 connect=3"
    run_json(capsys, f"arena gomoku greedy random --gauntlet --out out --html out/a.html {flags}")
    result = run_json(capsys, "arena --resume out mcts:simulations=20 --workers 0")
    assert {tuple(sorted(each["seats"])) for each in result["games"]} == {(0, 1), (0, 2)}
    assert [each["first"] for each in result["pairs"]] == ["greedy"] * 2
    # With no path between them but through the first, each difference is its own pair's.
    alone = run_json(capsys, f"arena gomoku greedy random {flags}")["policies"]
    first, second, _ = result["policies"]
    assert first["elo"] - second["elo"] == pytest.approx(alone[0]["elo"] - alone[1]["elo"])
    assert "mcts:simulations=20" in Path("out/a.html").read_text()


def test_code_needs_trust_and_must_not_have_changed(tmp_path, capsys):
    source = "class Agent:\n    def make_move(self, board):\n        return 0, 0\n"
    (tmp_path / "ann.py").write_text(source)
    entrants = ["random", f"agent:{tmp_path}/ann.py", lambda state: state.legal_actions()[0]]
    gridplay.arena("gomoku", entrants, 1, out="out", **GIVEN)
    assert not any(str(tmp_path) in each.read_text() for each in Path("out").glob("*.json*"))
    with pytest.raises(UsageError, match="--trust"):
        resumed()
    with pytest.raises(UsageError, match="pass it as one of the policies"):
        resumed(trust=True)
    assert len(resumed(entrants[2:], 2, trust=True)[1]) == 3
    (tmp_path / "ann.py").write_text(source.replace("0, 0", "1, 1"))
    with pytest.raises(UsageError, match="has changed since"):
        resumed(entrants[1:])


def test_a_late_entrant_cannot_get_other_openings_than_the_rest_had():
    Path("openings.txt").write_text("a1 b2\nb1 c2\n")
    gridplay.arena("gomoku", THREE[:2], 4, openings="openings.txt", out="out", **GIVEN)
    Path("openings.txt").write_text("a1 b2\nb1 c3\n")
    with pytest.raises(UsageError, match=r"openings\.txt have changed"):
        resumed(THREE[2:])
    Path("openings.txt").write_text("A1, B2 # the same\nb1 c2\n")
    assert len(gridplay.arena(policies=THREE[2:], resume="out", workers=0).games) == 12


def test_a_stored_arena_goes_on_and_a_damaged_one_says_so(capsys):
    shutil.copytree(FIXTURES / "arena-1", "out")
    stored = [json.loads(line) for line in Path("out/games.jsonl").read_text().splitlines()]
    result, played = resumed()
    assert [each.actions for each in result.games[:3]] == [each["actions"] for each in stored]
    assert len(played) == 1
    Path("out/games.jsonl").write_text(json.dumps(stored[0] | {"seats": [0, 7]}) + "\n")
    assert main(["arena", "--resume", "out"]) == 2
    assert "damaged at line 1" in capsys.readouterr().err
