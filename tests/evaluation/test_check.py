"""`gridplay check`, on sound games and on one with a fault of each kind put in."""

import json
import sys
from pathlib import Path

import gymnasium as gym
import pettingzoo
import pytest

from gridplay.envs.registry import GAMES
from gridplay.scripts.main import main
from helpers import BUILT_IN, ROOT, run_json

SOUND = (ROOT / "examples" / "own_game.py").read_text()
RULES, GAME = "    def run(self", "    def action_name(self"  # places to add a method
FAULTS = [
    ("endings", "no legal move", "state.end = BOARD_FULL", "pass"),
    ("endings", "no key of `ends`", ', BOARD_FULL: "board_full"', ""),
    ("masks", "action e", RULES, f"    def write_mask(self, s, mask): mask[:4] = 1\n{RULES}"),
    ("turns", "repeated_turns", "= 1 - mover", "= mover if action == 2 else 1 - mover"),
    ("rewards", "mover's result", "1 if mover == 0 else -1", "1"),
    ("rewards", "returns None", "        return 0.0\n", ""),
    ("repeatability", "two results", "discs += 1", "discs += np.random.randint(1, 99)"),
    ("repeatability", "`chance`", "discs += 1", "discs += gridplay.random_below(rng, 9)"),
    ("repeatability", "last game", "state.discs = 0", "pass"),
    (
        "copies",
        "copy of the game",
        "state.discs = 0",
        "state.discs, self.step = 0, 1",
        "discs += 1",
        "discs += getattr(self, 'step', 2)",
    ),
    ("copies", "changes", "        return state.b", "        state.discs = 9; return state.b"),
    ("text", "differs", GAME, f"    def read_position(self, p, s): p.fields.clear()\n{GAME}"),
    ("observations", "outside", "row, column] = 1", "row, column] = disc"),
    ("symmetries", "left to right", "(1, 1), (1, -1))", "(1, 1), (1, 1))"),
    ("errors", "mine.py, line", "0 <= column < self.columns", "0 <= column"),
]


@pytest.fixture
def check(monkeypatch):
    """Runs the command on Connect Four, with each pair of texts replaced."""
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*edits, flags=()):
        source = SOUND.replace('"connect_four"', '"mine"')
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert source.count(old) == 1
            source = source.replace(old, new)
        Path("mine.py").write_text(source)
        return main(
            ["check", "mine", "--import", "mine.py", *flags, "--env", "rows=4", "columns=5"]
        )

    yield run
    del sys.modules["mine"], GAMES["mine"]
    del gym.registry["gridplay/Mine-v0"], pettingzoo.aec_registry["gridplay/Mine-v0"]


@pytest.mark.parametrize("game", [*BUILT_IN, "nim"])
def test_our_games_pass(game, capsys):
    options = {"gomoku": "--env size=4 connect=3 skills=true", "snake": "--env size=4"}
    options |= {"wargame": "--env scenario=duel", "tetris": "--env height=6"}
    found = run_json(capsys, f"check {game} --positions 5 {options.get(game, '')}")
    assert found["fault"] is None
    assert found["positions"] >= 5


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault[0]}: {fault[1]}")
def test_a_fault_is_named(fault, check, capsys):
    kind, words, *edits = fault
    assert check(*edits, flags=["--json"]) == 2
    found = json.loads(capsys.readouterr().out)
    assert (found["check"], words in found["fault"]) == (kind, True), found["fault"]
    assert "board:" in found["position"]


def test_the_position_shows_the_fault(check, capsys):
    assert check("state.end = BOARD_FULL", "pass") == 2
    out, error = capsys.readouterr()
    assert "discs: 20" in out
    assert error.count("\n") == 1


def test_the_example_passes(check, capsys):
    assert check(flags=["--positions", "100"]) == 0
    assert "keeps the contract" in capsys.readouterr().out
