"""What the tests of sweeps share, here and on a cluster."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from helpers import read_metrics

RIVALRY = (
    "sweep gomoku --env size=4 connect=3 opponent=py:rival.act --grid gamma=0.5,1 --seeds 1 "
    "--steps 4000 --num-envs 128 --network mlp --eval-episodes 20 --checkpoint-seconds 0"
)
MID_TRAINING = 6500  # of the rival's moves; about 4,000 go into scaling the network's inputs


def mortal_policy(mark, moves, *others):
    """The source of a policy that, once, after so many moves, kills its process and `others`."""
    return f"""
import os, pathlib

moves = [0]

def act(state):
    moves[0] += 1
    if moves[0] > {moves} and not os.path.exists({mark!r}):
        pathlib.Path({mark!r}).touch()
        for pid in [{", ".join([*others, "os.getpid()"])}]:
            os.kill(pid, 9)  # SIGKILL, and as deadly on Windows
    return state.legal_actions()[-1]
"""


def assert_same_but_resumed(hurt, whole):
    """The same scores, weights, configs and curves, though one run went on from a checkpoint."""
    for rows in zip(hurt["rows"], whole["rows"], strict=True):
        assert rows[0]["scores"] == rows[1]["scores"]
        runs = [Path(row["runs"][0]) for row in rows]
        assert (runs[0] / "play.gif").exists()
        np.testing.assert_equal(*(load_file(run / "checkpoint.safetensors") for run in runs))
        np.testing.assert_equal(*((run / "config.toml").read_text() for run in runs))
        np.testing.assert_equal(*(read_metrics(run)["episode/score"] for run in runs))
    starts = [
        event.step
        for path in Path(hurt["sweep"]).rglob("events.*")
        for event in EventFileLoader(str(path)).Load()
        if event.HasField("session_log")
    ]
    assert np.count_nonzero(starts) == 1
