"""Workers as macOS and Windows start them. `make test-spawn` runs all the other tests so, too."""

import threading
from multiprocessing.connection import wait
from pathlib import Path

import pytest

from gridplay import UsageError, evaluate
from gridplay.common.workers import processes
from helpers import ROOT, run_json, run_python

SCRIPT = """
import multiprocessing, gymnasium as gym, gridplay, toys, users
multiprocessing.set_start_method("spawn")
print("the script runs")

class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward

class Tower(toys.Ladder):
    name = "tower"

gym.register("Mine-v0", users.Echo, kwargs={"shown": "box"})
tower = gridplay.register_game(Tower)

def policy(seen):  # it looks up, by name, what only this script registers
    assert gym.make(tower).unwrapped.game.pile == gridplay.make_game("tower").pile
    return 5 + seen.argmax()

seen, make = [], lambda: Doubled(gym.make("Mine-v0"))
gridplay.evaluate(make, policy, 4, workers=1, on_episode=seen.append)
print([episode.total_reward for episode in seen])
"""


def test_a_script_needs_no_guard_and_what_it_registers_reaches_the_workers():
    Path("script.py").write_text(f"import sys; sys.path.append({str(ROOT / 'tests')!r}){SCRIPT}")
    assert run_python("script.py").splitlines() == ["the script runs", "[2.0, 2.0, 2.0, 2.0]"]


def test_what_import_registers_reaches_an_env_from_another_module(spawned, capsys, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("registers.py").write_text(
        "import gymnasium, users\ngymnasium.register('Said-v0', users.Echo)"
    )
    Path("makes.py").write_text("import gymnasium\ndef make(): return gymnasium.make('Said-v0')")
    command = "eval py:makes.make random --import registers.py --episodes 6 --workers"
    assert run_json(capsys, f"{command} 1") == run_json(capsys, f"{command} 0")


def test_what_cannot_be_sent_gets_one_line(spawned):
    lock = threading.Lock()
    with pytest.raises(UsageError, match=r"cannot be sent to a worker: .*lock"):
        evaluate("ladder", lambda state: int(lock.locked()), 2, workers=1)


def test_no_more_pipes_are_awaited_at_once_than_windows_allows(monkeypatch):
    awaited = []
    monkeypatch.setattr(processes, "_MAX_AWAITED", 1)
    monkeypatch.setattr(processes, "wait", lambda pipes, s: awaited.append(pipes) or wait(pipes, s))
    assert evaluate("ladder", lambda state: 1, 4, workers=2).scores == [4] * 4
    assert set(map(len, awaited)) == {1}
