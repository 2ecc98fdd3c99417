"""Students' files: `agent:`, folders of them, and entries that go wrong."""

import csv
import importlib
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import gridplay
from gridplay import UsageError, arena
from gridplay.policies.specs import prepared_policy
from gridplay.scripts.main import main
from helpers import ROOT, run_json
from toys import Nim, NimRules

NOUGHTS = {"size": 3, "connect": 3}
FIRST_EMPTY = "tuple(np.argwhere(board == 0)[0])"


@pytest.fixture(autouse=True)
def fresh_imports(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("student", None)


def hand_in(name, body=f"return {FIRST_EMPTY}", top="", parameters="board"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    method = f"    def make_move(self, {parameters}):\n        {body}\n"
    path.write_text(f"import os, random, sys, time, numpy as np\n{top}\nclass Mine:\n{method}")
    return f"agent:{path}"


def answers(spec, state, moves=1):
    """The actions of an agent that is asked `moves` times in a row."""
    policy, actions = prepared_policy(spec, state.game), []
    for _ in range(moves):
        rngs = gridplay.envs.core.rng.make_rngs([0])
        turn = gridplay.Turn(state.batch, state.batch.masks(), np.arange(1), rngs)
        actions += policy.act(turn).tolist()
        state = state.result(actions[-1])
    return list(map(state.game.action_name, actions))


def after(game, *actions):
    state = game.new_state()
    for action in actions:
        state = state.result(action)
    return state


def test_the_board_and_the_players_number_are_as_a_course_has_them(capsys):
    Path("a.py").write_text(
        "from dataclasses import dataclass\n"
        "class Base:\n    def make_move(self, board): raise NotImplementedError\n"
        "@dataclass\nclass Whatever(Base):\n    me: int\n"
        "    def make_move(self, board):\n        print(self.me, board.tolist())\n"
        "        return [2, 1]\n"
        "class Board:\n    def make_move(self, row, column): pass\n"
        "if __name__ == '__main__':\n    raise SystemExit\n"
    )
    state = after(gridplay.make_game("gomoku", width=4, height=3, connect=3), 1, 4, 11)
    assert answers("agent:a.py", state) == ["b3"]
    assert capsys.readouterr().out == "2 [[0, 1, 0, 0], [2, 0, 0, 0], [0, 0, 0, 1]]\n"


def test_a_skill_is_a_block_and_then_a_stone_and_the_rival_sees_it(capsys):
    game = gridplay.make_game("gomoku", skills=True, **NOUGHTS)
    blocker = hand_in("a.py", "return (0, 0), (1, 1)")
    assert answers(blocker, game.new_state(), 2) == ["block b2", "a1"]
    looker = hand_in("b.py", "print(board.tolist()); return (0, 2), None")
    assert answers(looker, after(game, 13, 0)) == ["c1"]
    assert capsys.readouterr().out == "[[1, 0, 0], [0, 3, 0], [0, 0, 0]]\n"
    # An opening has spent its skill, which it cannot know.
    assert answers(hand_in("c.py", "return (2, 2), (2, 1)"), after(game, 13, 0, 1)) == ["c3"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("None", "must return"),
        ("1.0, 1.0", "in whole numbers"),
        ("-1, 0", r"illegal move \(-1, 0\)"),
        ("0, 3", "illegal move"),
        ("(0, 0), (1, 1)", "has no skills"),
    ],
)
def test_a_bad_answer_is_named(answer, cause):
    with pytest.raises(UsageError, match=cause):
        gridplay.evaluate("gomoku", hand_in("a.py", f"return {answer}"), 1, env=NOUGHTS)


@pytest.mark.parametrize("game", ["jiaqi", "wargame"])
def test_other_board_games_take_the_same_form(game):
    spec = hand_in("a.py", "return random.choice(legal)", parameters="board, legal")
    result = arena(game, [spec, "random"], 2, workers=0)
    assert [match.reason for match in result.games] == ["", ""]


def test_where_a_move_is_a_column_any_row_will_do():
    class Columns(Nim):
        def action_cell(self, action):
            return 0, action

    assert answers(hand_in("a.py", "return 5, 2"), Columns().new_state()) == ["2"]


def test_a_game_whose_actions_are_no_cells_refuses_an_agent():
    with pytest.raises(UsageError, match="actions are cells"):
        gridplay.evaluate("nim", hand_in("a.py"), 1)


@pytest.mark.parametrize(
    ("encoding", "top"), [("utf-8-sig", ""), ("cp1252", "# coding: cp1252\r\n")]
)
def test_a_file_as_windows_saves_it(encoding, top):
    text = f"{top}# Zoé\r\nclass A:\r\n    def make_move(self, board):\r\n        return 1, 2\r\n"
    Path("my agent.py").write_bytes(text.encode(encoding))
    state = gridplay.make_game("gomoku", **NOUGHTS).new_state()
    assert answers("agent:my agent.py", state) == ["c2"]


FAULTS = {
    "syntax": ({"top": "def ("}, "SyntaxError"),
    "import loop": ({"top": "while True: pass"}, "was not imported in 1 s"),
    "import exit": ({"top": "os._exit(3)"}, "ended its process (status 3)"),
    "asks": ({"top": "input()"}, "EOFError"),
    "raises": ({"body": "return 1 / 0"}, "division by zero (raises.py, line 5)"),
    "sleeps": ({"body": "time.sleep(2)"}, "gave no move in 0.3 s"),
    "hangs in c": ({"body": "return 9 ** 9 ** 9"}, "gave no move in 0.3 s"),
    "exits": ({"body": "sys.exit()"}, "raised SystemExit"),
    "segfault": ({"body": "import ctypes; ctypes.string_at(0)"}, "ended its process"),
}


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes catches a segfault there")
def test_each_broken_entry_alone_forfeits_and_has_its_own_log(capfd, monkeypatch):
    monkeypatch.setattr("gridplay.evaluation.arena.tournament.IMPORT_SECONDS", 1.0)
    for name, (parts, _) in FAULTS.items():
        hand_in(f"class/{name}.py", **parts)
    Path("class/empty.py").touch()
    hand_in("class/=good.py", "return random.choice(np.argwhere(board == 0).tolist())")
    hand_in("class/noisy.py", f"print('é' * 99_999); os.write(2, b'raw'); return {FIRST_EMPTY}")
    hand_in("class/meddler.py", top="random.choice = None")
    Path("class/notes.txt").touch()
    line = "arena gomoku class --games 1 --seconds 0.03 --env size=3 connect=3 --out out"
    assert main(line.split()) == 0
    assert "é" not in "".join(capfd.readouterr())

    lines = Path("out/standings.csv").read_text("utf-8-sig").splitlines()
    rows = {row["name"]: row for row in csv.DictReader(lines)}
    assert len(rows) == len(FAULTS) + 4
    for name in ("'=good", "noisy", "meddler"):
        assert (rows[name]["forfeits"], rows[name]["fault"]) == ("0", "")
        assert int(rows[name]["wins"]) >= len(FAULTS) + 1
        assert int(rows[name]["rank"]) <= 3
    for name, (parts, reason) in FAULTS.items():
        assert reason in rows[name]["fault"]
        assert "top" not in parts or (rows[name]["points"], rows[name]["forfeits"]) == ("0.0", "12")
    assert "no class with a make_move" in rows["empty"]["fault"]

    logs = {path.stem: path.read_text("utf-8") for path in Path("out/logs").iterdir()}
    assert 'raises.py", line 5, in make_move\n    return 1 / 0' in logs["raises"]
    assert 'sleeps.py", line 5 in make_move' in logs["sleeps"]
    assert 'segfault.py", line 5 in make_move' in logs["segfault"]
    assert 'syntax.py", line 2' in logs["syntax"]
    assert "game: gomoku" in logs["hangs in c"]
    assert [name for name, log in logs.items() if "éé" in log and "raw" in log] == ["noisy"]
    assert len(logs["noisy"]) < 12 * 17_000


def test_a_hang_keeps_the_moves_before_it():
    spec = hand_in("a.py", f"time.sleep(9 * (board > 0).sum() // 36 * 9); return {FIRST_EMPTY}")
    (match,) = arena("gomoku", [spec, "random"], 1, env={"size": 5}, timeout=0.3, openings=0).games
    assert len(match.actions) == 4
    assert match.position == after(gridplay.make_game("gomoku", size=5), *match.actions).to_text()


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("spec", ["py:student.act", "alphabeta:evaluation=py:student.act"])
def test_a_module_that_cannot_be_imported_forfeits_but_a_wrong_name_is_refused(spec, workers):
    with pytest.raises(UsageError, match="No module named 'student'"):
        arena("nim", [spec, "random"], workers=workers)
    Path("student.py").write_text("import a_library_that_is_missing\n")
    importlib.invalidate_caches()
    result = arena("nim", [spec, "random", "greedy"], 2, workers=workers)
    assert [each.forfeits for each in result.policies] == [4, 0, 0]


def test_the_random_modules_repeat_under_a_seed_and_are_left_as_they_were(capsys):
    Path("student.py").write_text(
        "import random\ndef act(state):\n    return random.choice(state.legal_actions())\n"
    )
    spec = hand_in("a.py", "return np.random.permutation(np.argwhere(board == 0))[0]")
    line, before = f"arena gomoku py:student.act {spec} --games 4 --env size=5", random.getstate()
    first, second, other = (
        [game["actions"] for game in run_json(capsys, f"{line} {flags}")["games"]]
        for flags in ("--seed 1", "--seed 1 --workers 0", "--seed 2")
    )
    assert first == second != other
    line = "eval gomoku py:student.act --episodes 9 --env size=5 connect=3"
    assert run_json(capsys, line)["steps"] == run_json(capsys, line)["steps"]
    assert random.getstate() == before


def test_the_example_plays_where_workers_are_spawned(spawned):
    spec = f"agent:{ROOT / 'examples' / 'class_agent.py'}"
    result = arena("gomoku", [spec, "random"], 4, env={"size": 7}, workers=1)
    assert result.policies[0].wins == 4


def test_a_folder_without_entries_and_a_missing_file_are_refused():
    Path("empty").mkdir()
    for entrant, cause in (("empty", "holds no .py file"), ("agent:gone.py", "no such file")):
        with pytest.raises(UsageError, match=cause):
            arena("gomoku", [entrant, "random"])


class Endless(NimRules):
    def play(self, state, action, rng):
        state.left, state.player = state.left - action - 1, 1 - state.player
        return 0.0


class Stuck(Nim):
    name = "stuck"

    def make_rules(self):
        return Endless(self.pile)


@pytest.mark.parametrize(
    "policy",
    [
        "random",
        "alphabeta:depth=12",
        "greedy",
        "mcts:simulations=5",
        lambda state: state.legal_actions()[0],
        lambda observation, info: np.flatnonzero(info["action_mask"])[0],
    ],
)
def test_rules_that_leave_no_move_and_no_ending_are_blamed(policy):
    with pytest.raises(UsageError, match="rules leave a position with no legal move"):
        gridplay.evaluate(Stuck(pile=4), policy, 2, env={"opponent": None})
    with pytest.raises(UsageError, match="rules leave a position with no legal move"):
        arena(Stuck(pile=4), [policy, policy], 2, openings=0, workers=1)
