"""A run follows from its seed and its config, and notices when something else has changed."""

import importlib
import json
import random
import shlex
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError
from gridplay.policies.networks.seeding import seeded
from gridplay.scripts.main import main
from helpers import interrupt_after, run_json, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures")
SMALL = {"steps": 256, "num_envs": 4, "segment_steps": 8, "minibatch": 8, "hidden": 4}


def train(env=(), **settings):
    env = {"size": 4, "connect": 3, "opponent": "random", **dict(env)}
    return gridplay.train("gomoku", "ppo", env=env, **SMALL | {"checkpoint_seconds": 0} | settings)


def begin(**settings):
    with pytest.raises(KeyboardInterrupt):
        train(out="run", on_update=interrupt_after(0.3), **settings)


def test_runs_on_two_threads_end_as_each_would_alone():
    together, interval = threading.Barrier(2, timeout=60), sys.getswitchinterval()

    def on_thread(seed):
        train(seed=seed, out=f"thread-{seed}", on_update=lambda _: together.wait())

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(on_thread, (1, 2)))
    finally:
        sys.setswitchinterval(interval)
    for seed in (1, 2):
        assert same_checkpoints(f"thread-{seed}", train(seed=seed).path)


def test_the_callers_generators_and_modes_neither_matter_nor_change():
    def noisy(env):
        noise = lambda: random.random() + np.random.rand() + torch.rand(()).item()  # noqa: E731, NPY002
        return gym.wrappers.TransformReward(env, lambda reward: reward + noise())

    def draws():
        return random.random(), np.random.rand(), torch.rand(()).item()  # noqa: NPY002

    with seeded(5):
        expected = [draws() for _ in range(9)]
    drawn = []
    with seeded(5), torch.inference_mode():
        torch.set_default_dtype(torch.float64)
        train(out="odd", wrappers=[noisy])
        assert torch.get_default_dtype() == torch.float64
    with seeded(5):
        train(out="usual", wrappers=[noisy], on_update=lambda _: drawn.append(draws()))
        assert [*drawn, draws()] == expected
    assert same_checkpoints("odd", "usual")


def test_a_gpus_generator_is_seeded_and_put_back(monkeypatch):
    state = {"now": "the caller's"}
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda: state["now"])
    for name in ("set_rng_state", "manual_seed"):
        monkeypatch.setattr(torch.cuda, name, lambda value: state.update(now=value))
    with seeded(7, torch.device("cuda")):
        assert state["now"] == 7
    assert state["now"] == "the caller's"


def test_a_run_goes_on_only_against_the_opponent_that_it_began_with(caplog):
    train(out="rival")
    begin(env={"opponent": "./rival"})
    Path("rival").rename("first")
    train(out="rival", seed=1)
    with pytest.raises(UsageError, match="the opponent has other weights than when this run began"):
        gridplay.train(resume="run")
    gridplay.train(config="run/config.toml")
    assert "opponent has changed since the config was saved" in caplog.text
    shutil.rmtree("rival")
    Path("first").rename("rival")
    assert same_checkpoints(
        gridplay.train(resume="run").path, train(env={"opponent": "rival"}).path
    )


def test_a_sweep_does_not_grow_against_another_opponent(capsys):
    train(out="rival")
    line = "sweep gomoku --steps 1 --eval-episodes 1 --workers 0 --out s --hidden 2 --num-envs 16 "
    line += "--env size=4 connect=3 opponent=rival --seeds"
    run_json(capsys, f"{line} 1")
    shutil.rmtree("rival")
    train(out="rival", seed=1)
    assert main(shlex.split(f"{line} 2")) == 2
    assert "the opponent has other weights" in capsys.readouterr().err


def test_changed_code_and_versions_are_named_and_the_run_goes_on(caplog, monkeypatch):
    monkeypatch.delitem(sys.modules, "shaping", raising=False)
    Path("shaping.py").write_text("def wrap(env):\n    return env\n")
    begin(wrappers=["py:shaping.wrap"])
    Path("shaping.py").write_text("def wrap(env):\n    return env or None\n")
    importlib.reload(sys.modules["shaping"])
    versions = json.loads(Path("run/versions.json").read_text())
    Path("run/versions.json").write_text(json.dumps(versions | {"torch": "0.4"}))
    assert not caplog.text
    assert gridplay.train(resume="run", trust=True).steps == 256
    assert "py:shaping.wrap has changed" in caplog.text
    assert "this run began under torch 0.4," in caplog.text
