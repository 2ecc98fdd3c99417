"""Whatever stops a run, it keeps what it has learned."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import pytest

import gridplay
import users
from helpers import read_metric, same_checkpoints

pytestmark = [
    pytest.mark.usefixtures("no_pictures", "brief_calibration"),
    pytest.mark.skipif(sys.platform == "win32", reason="it sends signals"),
]

SELDOM = {"steps": 400, "num_envs": 4, "segment_steps": 5, "checkpoint_seconds": 1000}
SELDOM |= {"running_statistics": False}  # so that every env is calibrated for as long


def saved_steps(run):
    return gridplay.open_run(run).steps


def doing_at(steps, action):
    """A wrapper that acts in the middle of an update."""

    class Timed(gym.vector.VectorWrapper):
        count = 0

        def step(self, actions):
            self.count += 1
            if self.count == steps + 256 // 4:  # after the calibration
                action()
            return self.env.step(actions)

    return Timed


def test_ctrl_c_lets_the_update_finish_and_the_run_resumes_exactly():
    wrapper = doing_at(23, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("nim", "ppo", out="run", vector_wrappers=[wrapper], **SELDOM)
    assert saved_steps("run") == read_metric(Path("run"), "train/steps_per_second")[0][-1] > 0
    assert len(read_metric(Path("run"), "train/steps_per_second")[0]) == 5
    gridplay.train(resume="run", vector_wrappers=[gym.vector.VectorWrapper])
    whole = gridplay.train("nim", "ppo", vector_wrappers=[gym.vector.VectorWrapper], **SELDOM)
    assert same_checkpoints("run", whole.path)


def test_a_second_ctrl_c_does_not_wait_and_an_error_keeps_the_finished_updates():
    def hang():
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(600)

    for name, action, error in (
        ("a", hang, KeyboardInterrupt),
        ("b", lambda: 1 / 0, ZeroDivisionError),
    ):
        with pytest.raises(error):
            gridplay.train(
                users.One, "ppo", out=name, vector_wrappers=[doing_at(23, action)], **SELDOM
            )
        assert saved_steps(name) == read_metric(Path(name), "train/steps_per_second")[0][3]


def stopped(arguments, number, is_under_way, **options):
    """The status of a new interpreter that is sent a signal."""
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        while not is_under_way(process):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
        return process.wait(60)


SCRIPT = (
    "import gridplay; gridplay.train('CartPole-v1', steps=10**9, checkpoint_seconds=999, out='run')"
)
SWEEP = "sweep CartPole-v1 --steps 1e9 --checkpoint-seconds 999 --seeds 1 --workers 1 --out s"


@pytest.mark.parametrize(
    ("arguments", "run", "status"),
    [
        (["-c", SCRIPT], "run", -signal.SIGTERM),
        (["-m", "gridplay.scripts", *SWEEP.split()], "s/default/seed-0", 130),
    ],
)
def test_sigterm_saves_a_scripts_run_and_a_sweeps(arguments, run, status):
    assert stopped(arguments, signal.SIGTERM, lambda _: len(read_metric(Path(run))[0])) == status
    assert saved_steps(run) == read_metric(Path(run))[0][-1]


def test_closing_the_terminal_saves_the_game():
    def has_moved(process):
        return "[O]" in process.stdout.readline()

    arguments = ["-u", "-m", "gridplay.scripts", "play", "gomoku", "human", "--replays", "games"]
    reading, writing = os.pipe()
    os.write(writing, b"a1\nb1\n")
    stopped(arguments, signal.SIGHUP, has_moved, stdin=reading, stdout=subprocess.PIPE, text=True)
    os.close(reading), os.close(writing)
    assert json.loads(Path("games/gomoku-0001.json").read_text())["actions"] == [0, 1]
