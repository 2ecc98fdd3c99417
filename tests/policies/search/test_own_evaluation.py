"""`evaluation=py:module.name`."""

import sys
from pathlib import Path

import pytest

import gridplay
from gridplay.scripts.main import main
from helpers import run_json

SOURCE = """
def corner(state):
    \"""Whoever holds c3 is ahead.\"""
    assert not state.terminal
    own, other = state.observe()[:, 2, 2]
    return 0.5 * (int(own) - int(other))

def huge(state):
    return 1000

def silent(state):
    pass

number = 3
"""
NOUGHTS = "--env size=3 connect=3"


@pytest.fixture(autouse=True)
def student(monkeypatch, tmp_path):
    Path("judge.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("judge", None)


@pytest.mark.parametrize(
    "search", ["greedy:", "minimax:depth=2,", "alphabeta:depth=3,", "mcts:simulations=30,"]
)
def test_a_function_of_a_state_scores_the_leaves(search, capsys):
    found = run_json(capsys, f"analyze gomoku {search}evaluation=py:judge.corner {NOUGHTS}")
    assert (found["action_name"], found["value"]) == ("c3", 0.5)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("huge", "gave 1000, but an evaluation is a number from -1 to 1"),
        ("silent", "gave None"),
        ("number", "is no function"),
        ("missing", "cannot import py:judge.missing"),
    ],
)
def test_a_bad_evaluation_is_named(name, cause, capsys):
    assert main(f"analyze gomoku alphabeta:evaluation=py:judge.{name} {NOUGHTS}".split()) == 2
    assert cause in capsys.readouterr().err


def test_a_config_needs_trust_to_name_one():
    Path("a.toml").write_text('game = "nim"\n[env]\nopponent = "greedy:evaluation= PY:judge.huge"')
    with pytest.raises(gridplay.UsageError, match="--trust"):
        gridplay.train(config="a.toml")
    assert "judge" not in sys.modules
