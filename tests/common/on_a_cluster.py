"""Tests on a real Ray of two nodes. test_workers.py runs them under .ci/loopback."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pytest
import ray

import gridplay
from gridplay.common.workers.pool import Pool
from helpers import FIXTURES, run_json
from sweeping import MID_TRAINING, RIVALRY, assert_same_but_resumed, mortal_policy

ADDRESS = "127.0.0.1:6399"


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    """Each node has one core, claims a GPU, and sees an empty folder in place of the tests'."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under .ci/loopback"
    hidden = shlex.quote(str(tmp_path_factory.getbasetemp()))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        head = f"--head --port=6399 --include-dashboard=false --temp-dir={folder}"
        for role in (head, f"--address={ADDRESS}"):
            start = (
                f"mount -t tmpfs none {hidden} && {sys.executable} -m ray.scripts.scripts start "
                f"{role} --node-ip-address=127.0.0.1 --num-cpus=1 --num-gpus=1 "
                "--disable-usage-stats --object-store-memory=100000000"
            )
            subprocess.run(["unshare", "--mount", "sh", "-c", start], check=True, cwd=folder)
        yield Path(folder)


def moves_of(result):
    return [(game["actions"], game["result"]) for game in result["games"]]


def test_there_are_two_nodes_and_they_lack_our_files():
    Path("mine").touch()
    with ray.init(ADDRESS):
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
        assert not ray.get(ray.remote(lambda path: path.exists()).remote(Path("mine").absolute()))


def test_weights_an_opponent_and_a_scenario_travel(capsys):
    Path("map.toml").write_text((FIXTURES / "wargame-scenario-1.toml").read_text())
    gridplay.train("wargame", env={"scenario": "map.toml"}, steps=200, out="run")
    command = "eval wargame run --episodes 8 --env scenario=map.toml opponent=run seat=random"
    assert run_json(capsys, f"{command} --ray {ADDRESS}") == run_json(capsys, command)


def test_a_users_game_and_policy_travel_and_a_killed_actor_costs_no_game(capsys, cluster):
    mark = str(cluster / "killed")
    Path("mortal.py").write_text(mortal_policy(mark, 3, "os.getppid()"))
    command = "arena nim py:mortal.act random --games 10"
    there = run_json(capsys, f"{command} --ray {ADDRESS}")
    assert Path(mark).exists()
    assert moves_of(there) == moves_of(run_json(capsys, f"{command} --workers 0"))


def test_a_sweeps_runs_come_back_and_a_killed_actor_goes_on_from_its_checkpoint(capsys, cluster):
    mark = str(cluster / "killed-in-training")
    Path("rival.py").write_text(mortal_policy(mark, MID_TRAINING, "os.getppid()"))
    there = run_json(capsys, f"{RIVALRY} --out there --ray {ADDRESS}")
    assert_same_but_resumed(there, run_json(capsys, f"{RIVALRY} --out here --workers 0"))


def test_actors_play_there_for_a_learner_here():
    small = {"num_envs": 8, "segment_steps": 4, "network": "mlp", "strength_games": 0}
    run = gridplay.train("nim", "alphazero", steps=128, ray=ADDRESS, **small)
    assert run.steps == 128
    assert run.episodes > 0


@pytest.mark.parametrize(("device", "jobs", "part"), [("auto", 3, 0.5), ("cpu", 1, 0)])
def test_each_worker_asks_for_its_part_of_a_gpu(device, jobs, part, monkeypatch):
    def setup(watch):
        return lambda job: os.environ.get("CUDA_VISIBLE_DEVICES", "")

    monkeypatch.setattr(ray, "remote", remote := Mock(wraps=ray.remote))
    shown = dict(Pool(workers=6, ray=ADDRESS).run(setup, int, jobs, device=device))
    assert list(shown.values()) == ["0" if part else ""] * jobs
    assert remote.call_args.kwargs["num_gpus"] == part


@pytest.mark.parametrize(
    ("address", "message"), [("127.0.0.1:6398", "no Ray cluster answers"), ("local", "HOST:PORT")]
)
def test_a_wrong_address_is_refused_at_once(address, message):
    with pytest.raises(gridplay.UsageError, match=message):
        gridplay.evaluate("nim", "random", ray=address)


def test_the_loss_of_a_node_costs_no_game():
    """Last, since the node stays lost."""

    def lose_the_other_node(match, done, total):
        if done == 4:
            names = Path("/proc").glob("[0-9]*/comm")  # the namespace holds only our processes
            raylets = [name.parent for name in names if name.read_text() == "raylet\n"]
            ours = ray.get_runtime_context().get_node_id()  # Ray ends a driver with its own node
            (other,) = (each for each in raylets if ours not in (each / "cmdline").read_text())
            os.kill(int(other.name), signal.SIGKILL)

    entrants = ["random", "random"]
    there = gridplay.arena("nim", entrants, 100, ray=ADDRESS, on_game=lose_the_other_node)
    here = gridplay.arena("nim", entrants, 100, workers=0)
    assert [game.actions for game in there.games] == [game.actions for game in here.games]
