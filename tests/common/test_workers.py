import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import gridplay
from gridplay import UsageError, arena, evaluate
from helpers import ROOT


def first_legal(state):
    return state.legal_actions()[0]


def killed_once(state):
    """Plays as `first_legal` does, but its process is killed in the middle of one game."""
    if state.record["left"] < 6 and not Path("killed").exists():
        Path("killed").touch()
        os.kill(os.getpid(), 9)  # SIGKILL, and as deadly on Windows
    return first_legal(state)


def test_workers_change_no_evaluation():
    run = gridplay.train("gomoku", env={"size": 5, "connect": 4}, steps=200)
    for policy, episodes in ((run.path, 600), ("mcts:simulations=5", 11)):
        options = {"size": 5, "connect": 4, "opponent": str(run.path), "seat": "random"}
        seen = []
        here = evaluate("gomoku", policy, episodes, env=options)
        shared = evaluate(
            "gomoku", policy, episodes, env=options, workers=3, on_episode=seen.append
        )
        assert here == shared
        assert sorted(episode.steps for episode in seen) == sorted(here.steps)
    assert evaluate("CartPole-v1", "random", 5, workers=2) == evaluate("CartPole-v1", "random", 5)


def test_evaluate_stays_in_this_process_unless_asked_and_two_workers_share_it():
    def sign(state):
        Path(f"{os.getpid()}.pid").touch()
        return 0

    evaluate("ladder", sign, 20)
    assert [path.stem for path in Path().glob("*.pid")] == [str(os.getpid())]
    evaluate("ladder", sign, 20, workers=2)
    assert len(list(Path().glob("*.pid"))) == 3


def test_a_killed_worker_costs_no_episode():
    assert evaluate("nim", killed_once, 30, workers=2) == evaluate("nim", first_legal, 30)
    assert Path("killed").exists()


def test_a_killed_worker_costs_no_game():
    results = [arena("nim", [own, "random"], 6, workers=2) for own in (killed_once, first_legal)]
    hurt, whole = ([(game.actions, game.result) for game in each.games] for each in results)
    assert hurt == whole
    assert Path("killed").exists()


def test_a_policy_that_always_crashes_ends_an_evaluation():
    with pytest.raises(UsageError, match=r"ended its process \(status 7\), 3 times"):
        evaluate("nim", lambda state: os._exit(7), 4, workers=2)


@pytest.mark.parametrize(
    ("pool", "message"),
    [({"workers": -1}, "workers must be"), ({"workers": 0, "ray": "auto"}, "cannot go with ray")],
)
def test_a_bad_pool_is_named(pool, message):
    with pytest.raises(UsageError, match=message):
        arena("nim", ["random", "random"], **pool)


@pytest.mark.slow
def test_on_a_ray_cluster_of_two_nodes():
    if find_spec("ray") is None or sys.platform != "linux":
        pytest.skip("needs Ray, and Linux's namespaces")
    loopback = ["bash", ROOT / ".ci" / "loopback"]
    tried = subprocess.run([*loopback, "true"], capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"cannot make a network namespace with only loopback: {tried.stderr.strip()}")
    tests = [sys.executable, "-m", "pytest", "-q", ROOT / "tests/common/on_a_cluster.py"]
    done = subprocess.run([*loopback, *tests], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
