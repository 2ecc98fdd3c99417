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
from gridplay.trainers.agents.devices import choose_device, faster_device, flops_of
from gridplay.trainers.learners.registry import LEARNERS

TESTS = Path(__file__).parents[1] / "tests"
BRIEFLY = 3  # updates
TIMED_SECONDS = 3  # or one update, if that takes longer

SELF_PLAY = {"game": "gomoku", "env": {"size": 6, "connect": 4}, "strength_games": 0}
CNN = {"game": "gomoku", "algo": "ppo", "strength_games": 0, "network": "cnn"}
LARGE = CNN | {"env": {"size": 15, "connect": 5}, "layers": 6, "hidden": 64, "num_envs": 128}
LARGE |= {"segment_steps": 8}
NETWORKS = {
    "Tetris, `ppo`": {"game": "tetris", "algo": "ppo"},
    "Tetris, `td`": {"game": "tetris", "algo": "td"},
    "CartPole, `ppo`": {"game": "CartPole-v1", "algo": "ppo"},
    "6x6 Gomoku, `ppo`, 2 layers of 8 channels": CNN | {"layers": 2, "hidden": 8},
    "6x6 Gomoku, `ppo`, 3 layers of 16": CNN,
    "6x6 Gomoku, `alphazero`, 4 layers of 24": CNN | {"algo": "alphazero"},
    "Tetris, `--preset cnn`": {"game": "tetris", "preset": "cnn"},
    "15x15 Gomoku, `ppo`, 6 layers of 64": LARGE | {"threads": min(8, available_cores())},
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
    """Of playing and learning, after a first update that warms everything up; and the run."""
    run, marks = train(folder, lambda m: m[-1][0] - m[0][0] > TIMED_SECONDS, **settings)
    (began, first), (ended, last) = marks[0], marks[-1]
    return (last - first) / (ended - began), run


def compare_speeds(folder, device):
    print(
        f"\n| Network | MFLOP a step | Threads | cpu, steps/s | {device}, steps/s | Ratio | auto |"
    )
    print("|---|--:|--:|--:|--:|--:|---|")
    for name, settings in NETWORKS.items():
        (cpu, run), (other, _) = (
            steps_a_second(folder, device=d, **settings) for d in ("cpu", device)
        )
        agent = getattr(run.policy, "network", run.policy).agent
        num_envs, threads = run.config["num_envs"], run.config["threads"]
        work = f"{flops_of(agent) * num_envs / 1e6:,.1f} | {threads}"
        chosen = faster_device(agent, num_envs, threads)
        print(f"| {name} | {work} | {cpu:,.0f} | {other:,.0f} | {other / cpu:.2f} | {chosen} |")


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
    files = [TESTS / "trainers/test_devices.py", TESTS / "trainers/learners/test_reinforce.py"]
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-qm", "gpu", f"--device={device}", *files]
    )
    with TemporaryDirectory() as folder:
        for check in (train_each_learner, resume_across, compare_speeds):
            check(folder, device)
    sys.exit(tests.returncode and "gpu-check: some of the tests failed")


if __name__ == "__main__":
    main()
