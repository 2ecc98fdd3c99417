"""A first check on a GPU: its tests, each learner, resuming across devices, and speeds.

make gpu-check [DEVICE=mps]
"""

import argparse
import platform
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import torch

import gridplay
from gridplay.common.limits import available_cores
from gridplay.trainers.devices import choose_device
from gridplay.trainers.registry import LEARNERS

TESTS = Path(__file__).parents[1] / "tests"
BRIEFLY = 3  # updates
TIMED_SECONDS = 10  # or one update, if that takes longer

SELF_PLAY = {"game": "gomoku", "env": {"size": 6, "connect": 4}, "strength_games": 0}
NETWORKS = {
    "small: Tetris, the PPO preset": {"game": "tetris", "threads": 1},
    "large: 15x15 Gomoku, 6 layers of 64 channels": {
        "game": "gomoku",
        "env": {"size": 15, "connect": 5, "opponent": None},
        "network": "cnn",
        "layers": 6,
        "hidden": 64,
        "num_envs": 128,
        "segment_steps": 8,
        "epochs": 2,
        "minibatch": 512,
        "strength_games": 0,
        "threads": min(8, available_cores()),
    },
}


def train(folder, enough, **settings):
    """Until `enough` of the updates so far; returns the run, and each update's time and steps."""
    marks = []

    def on_update(update):
        marks.append((time.perf_counter(), update.steps))
        if enough(marks):
            update.stop()

    place = {} if "resume" in settings else {"out": mkdtemp(dir=folder), "steps": 10**9}
    return gridplay.train(on_update=on_update, **place | settings), marks


def briefly(marks):
    return len(marks) >= BRIEFLY


def train_each_learner(folder, device):
    for algo, learner in LEARNERS.items():
        task = SELF_PLAY if learner.settings.self_play_only else {"game": "tetris"}
        run, _ = train(folder, briefly, algo=algo, device=device, **task)
        print(f"{algo} trained {run.steps:,} steps of {task['game']} on {device}", flush=True)


def resume_across(folder, device):
    for first, second in ((device, "cpu"), ("cpu", device)):
        begun, _ = train(folder, briefly, game="tetris", algo="ppo", device=first)
        run, _ = train(folder, briefly, resume=begun.path, device=second)
        assert run.steps == 2 * begun.steps, "it did not go on from the checkpoint"
        print(f"a run went from {first} to {second} at {begun.steps:,} steps", flush=True)


def steps_a_second(folder, **settings):
    """Of PPO's playing and learning, after a first update that warms everything up."""
    _, marks = train(folder, lambda m: m[-1][0] - m[0][0] > TIMED_SECONDS, algo="ppo", **settings)
    (began, first), (ended, last) = marks[0], marks[-1]
    return (last - first) / (ended - began)


def compare_speeds(folder, device):
    print(f"\n| Network | CPU threads | cpu, steps/s | {device}, steps/s | Ratio |")
    print("|---|--:|--:|--:|--:|")
    for name, settings in NETWORKS.items():
        cpu, other = (steps_a_second(folder, device=each, **settings) for each in ("cpu", device))
        row = f"{name} | {settings['threads']} | {cpu:,.0f} | {other:,.0f} | {other / cpu:.2f}"
        print(f"| {row} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "mps", "cpu"], default="cuda")
    device = parser.parse_args().device
    try:
        choose_device(device)
    except gridplay.UsageError as error:
        sys.exit(f"gpu-check: {error}")
    name = torch.cuda.get_device_name() if device == "cuda" else platform.machine()
    print(
        f"{device}: {name}, with torch {torch.__version__} and {available_cores()} cores",
        flush=True,
    )
    files = [TESTS / "test_devices.py", TESTS / "test_reinforce.py"]
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-qm", "gpu", f"--device={device}", *files]
    )
    with TemporaryDirectory() as folder:
        for check in (train_each_learner, resume_across, compare_speeds):
            check(folder, device)
    sys.exit(tests.returncode and "gpu-check: some of the tests failed")


if __name__ == "__main__":
    main()
