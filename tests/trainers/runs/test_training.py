"""Run folders, configs and resuming."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridplay
from gridplay import UsageError
from gridplay.trainers.runs import monitor
from gridplay.trainers.runs.config import resolve_config
from helpers import FIXTURES, interrupt_after, read_metric, same_checkpoints

SMALL = {"steps": 3000, "num_envs": 8, "checkpoint_seconds": 0}


@pytest.fixture(autouse=True)
def short_recordings(monkeypatch):
    monkeypatch.setattr(monitor, "_RECORDED_STEPS", 5)


def test_a_run_folder_holds_its_figures_and_pictures():
    run = gridplay.train(
        "tetris", env={"reward": "survival"}, out="a folder 跑", episode_steps=400, **SMALL
    )
    events = EventAccumulator(str(run.path)).Reload()
    assert set(events.Tags()["scalars"]) == {
        *("episode/score", "episode/return", "episode/length", "loss/policy", "loss/value"),
        *("train/entropy", "train/gradient_norm", "train/learning_rate", "train/steps_per_second"),
    }
    assert len(events.Images("play")) >= 3
    assert b"learning_rate" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    score, total, length = (
        read_metric(run.path, f"episode/{n}")[1] for n in ("score", "return", "length")
    )
    assert total == pytest.approx(length + 10 * score - 10)
    steps, rates = read_metric(run.path, "train/learning_rate")
    assert steps[-1] == run.steps >= 3000
    assert rates[1:] == pytest.approx(rates[0] * (1 - 0.9 * steps[:-1] / 3000))
    assert Image.open(run.path / "play.gif").n_frames > 1
    assert Image.open(run.path / "curve.png").format == "PNG"


@pytest.mark.parametrize("baseline", ["recent", "value"])
def test_a_resumed_run_ends_as_an_unbroken_one(baseline):
    settings = {**SMALL, "baseline": baseline, "layers": 1}
    gridplay.train("tetris", out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("tetris", out="broken", on_update=interrupt_after(0.4), **settings)
    assert not same_checkpoints("unbroken", "broken")
    gridplay.train(resume="broken")
    assert same_checkpoints("unbroken", "broken")


def test_updates_after_the_last_checkpoint_are_logged_once():
    settings = {**SMALL, "checkpoint_seconds": 1000}
    unbroken = gridplay.train("tetris", **settings)
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("tetris", out="broken", on_update=interrupt_after(0.5), **settings)
    resumed = gridplay.train(resume="broken")
    assert read_metric(resumed.path)[1].tolist() == read_metric(unbroken.path)[1].tolist()


@pytest.mark.slow
def test_a_killed_run_resumes_exactly():
    flags = ["--steps", "60000", "--num-envs", "16", "--checkpoint-seconds", "0"]
    command = [
        sys.executable,
        "-m",
        "gridplay.scripts",
        "train",
        "tetris",
        "--out",
        "killed",
        *flags,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (
            Path("killed").exists() and len(read_metric(Path("killed"))[0]) > 2
        ):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == (1 if sys.platform == "win32" else -signal.SIGKILL)
    gridplay.train(config="killed/config.toml", out="unbroken")
    assert not same_checkpoints("killed", "unbroken")
    gridplay.train(resume="killed")
    assert same_checkpoints("killed", "unbroken")


def test_a_saved_config_repeats_its_run_however_it_is_saved():
    run = gridplay.train("tetris", preset="classic", episodes=20, seed=3, env={"width": 6})
    text = (
        (run.path / "config.toml")
        .read_text()
        .upper()
        .replace("FALSE", "false")
        .replace("TRUE", "true")
    )
    Path("untidy.toml").write_bytes(("\ufeff\n" + text).replace("\n", "\r\n").encode())
    assert same_checkpoints(run.path, gridplay.train(config="untidy.toml").path)
    assert not same_checkpoints(run.path, gridplay.train(config="untidy.toml", seed=4).path)


def test_settings_go_over_the_file_which_goes_over_the_preset():
    Path("mine.toml").write_text('game = "tetris"\ngamma = 0.5\nhidden = 8\n[env]\nwidth = 6\n')
    config = resolve_config(
        {"hidden": 9, "steps": 10, "env": {"height": 8}}, "classic", "mine.toml"
    )
    settings = config.settings
    assert (settings.baseline, settings.gamma, settings.hidden) == ("episode", 0.5, 9)
    assert (settings.steps, settings.episodes) == (10, None)
    assert config.task.options == {
        "observation": "summary",
        "reward": "survival",
        "width": 6,
        "height": 8,
    }
    assert resolve_config({}, file="mine.toml").task.options == {
        "height": resolve_config({"game": "tetris"}).task.options["height"],
        "observation": "afterstates",
        "width": 6,
    }


def test_a_run_is_never_overwritten_or_trained_twice_at_once():
    run = gridplay.train("tetris", out="run", **SMALL)
    with pytest.raises(UsageError, match="already holds a run"):
        gridplay.train("tetris", out="run", **SMALL)
    with pytest.raises(UsageError, match="gamma cannot be changed"):
        gridplay.train(resume="run", gamma=0.5)
    with FileLock("run/.lock"), pytest.raises(UsageError, match="another process"):
        gridplay.train(resume="run")
    assert gridplay.train(resume="run").steps == run.steps


def test_a_users_own_network_trains_and_loads():
    def network():
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3, 3))

    threads = torch.get_num_threads()
    own = network()
    generator = torch.get_rng_state()
    run = gridplay.train("ladder", network=own, learning_rate=0.1, threads=2, **SMALL)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), generator)
    assert gridplay.evaluate("ladder", gridplay.load(run.path, network()), 5).mean == 4
    with pytest.raises(UsageError, match="your own network"):
        gridplay.load(run.path)


def test_a_diverged_run_keeps_its_last_good_checkpoint():
    class Exploding(torch.nn.Linear):
        calls = 0

        def forward(self, observations):
            self.calls += self.training
            return super().forward(observations.flatten(1)) * (1 if self.calls < 3 else torch.nan)

    with pytest.raises(UsageError, match="diverged"):
        gridplay.train("ladder", network=Exploding(3, 3), out="run", **SMALL)
    assert all(
        tensor.isfinite().all() for tensor in load_file("run/checkpoint.safetensors").values()
    )


def test_a_network_says_which_boards_and_games_it_cannot_play():
    run = gridplay.train("tetris", preset="classic", episodes=2)
    assert gridplay.evaluate("tetris", run.policy, 2, env={"height": 8}).ends == ["topped_out"] * 2
    with pytest.raises(UsageError, match="40 actions"):
        gridplay.evaluate("tetris", run.policy, 2, env={"width": 8})
    with pytest.raises(UsageError, match="trained on tetris, not ladder"):
        gridplay.evaluate("ladder", run.policy, 2)


def test_code_named_in_a_file_runs_only_when_trusted():
    Path("sparring.py").write_text("def play(observation):\n    return 0\n")
    Path("mine.toml").write_text('game = "nim"\nsteps = 10\n[env]\nOpponent = "py:sparring.play"\n')
    with pytest.raises(UsageError, match="--trust"):
        gridplay.train(config="mine.toml")
    assert "sparring" not in sys.modules
    run = gridplay.train(config="mine.toml", trust=True)
    with pytest.raises(UsageError, match="--trust"):
        gridplay.evaluate("nim", run.path, 1)


def test_a_stored_run_of_format_1_plays_and_resumes():
    shutil.copytree(FIXTURES / "run-1", "run")
    assert gridplay.evaluate("tetris", "run", 20).mean > 10  # random: 0.1
    assert gridplay.train(resume="run").steps >= 40_000


def test_a_truncated_checkpoint_is_named():
    shutil.copytree(FIXTURES / "run-1", "run")
    checkpoint = Path("run/checkpoint.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-50])
    with pytest.raises(UsageError, match="cannot read the checkpoint"):
        gridplay.load("run")
