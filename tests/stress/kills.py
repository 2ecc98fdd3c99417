"""One PPO run is killed again and again at random moments, and still ends as an unbroken one."""

import multiprocessing
import re
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import numpy as np
from safetensors.numpy import load_file

import gridplay
from gridplay.common.errors import UsageError
from gridplay.policies.runs.run import CHECKPOINT, CONFIG
from helpers import read_metrics

_ENVS, _SEGMENT = 8, 8
_FORK = multiprocessing.get_context("fork")  # spares each child the import of torch


def train(folder: str, updates: int, on_update: Callable[..., None] | None = None) -> None:
    """Begin the run, or go on with it. Every update is saved, with its unfinished games."""
    if Path(folder, CONFIG).exists():
        gridplay.train(resume=folder, on_update=on_update)
        return
    sizes = {"num_envs": _ENVS, "segment_steps": _SEGMENT, "steps": updates * _ENVS * _SEGMENT}
    gridplay.train("snake", "ppo", out=folder, on_update=on_update, checkpoint_seconds=0, **sizes)


def assert_same_runs(*folders: str) -> None:
    tensors = [load_file(Path(folder, CHECKPOINT)) for folder in folders]
    losses = [read_metrics(Path(folder))["loss/policy"] for folder in folders]
    np.testing.assert_equal(*tensors)
    np.testing.assert_equal(*losses)


def kill_repeatedly(kills: int) -> None:
    updates, rng = 6 * kills, Random(0)
    train("unbroken", updates)
    for _ in range(kills):
        progress = _FORK.Semaphore(0)
        arguments = ("killed", updates, lambda update, told=progress: told.release())
        (child := _FORK.Process(target=train, args=arguments)).start()
        for _ in range(rng.randrange(4)):  # with none, it dies while it starts or restores
            assert progress.acquire(timeout=60)
        time.sleep(rng.uniform(0, 0.02))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL, "it ended before it was killed"
    train("killed", updates)
    assert_same_runs("unbroken", "killed")


def race_for_one_folder(runners: int) -> None:
    """Of several new runs aimed at one folder, one trains and the others are told why not."""
    start, said = _FORK.Barrier(runners), _FORK.SimpleQueue()

    def race(seed: int) -> None:
        start.wait()
        try:
            gridplay.train("snake", "ppo", seed, out="wanted", num_envs=2, steps=1)
        except UsageError as error:
            said.put(str(error))

    children = [_FORK.Process(target=race, args=(seed,)) for seed in range(runners)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * runners
    for _ in range(runners - 1):
        assert not said.empty()
        assert re.search("another process is training|already holds a run", said.get())
    assert said.empty()
    gridplay.load("wanted")


def run() -> Iterator[str]:
    kill_repeatedly(20)
    yield "20 kills: the same checkpoint and logged losses as an unbroken run"
    race_for_one_folder(4)
    yield "4 runs aimed at one folder: one trained, and three were told why not"
