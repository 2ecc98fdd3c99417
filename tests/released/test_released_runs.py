"""Stored, unfinished runs: they play, resume, and train again from their configs as they did."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridplay
from gridplay.common.seeds import game_seeds
from gridplay.envs.task import Task

FIXTURES = Path(__file__).parents[1] / "fixtures"
PINNED = json.loads((FIXTURES / "released/runs.json").read_text())
every_run = pytest.mark.parametrize("name", PINNED)


@pytest.fixture(autouse=True)
def seeds_of_the_release(monkeypatch):
    """An outside env now gets shorter ones. Under the same seeds, all else must be as it was."""
    monkeypatch.setattr(Task, "seeds", lambda task, *arguments: game_seeds(*arguments))


class Corridor(gym.Env):
    """Step back, stay or step on. The mask hides a step into the wall, which only stays."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        action_mask=spaces.MultiBinary(3), cell=spaces.Discrete(4), time=spaces.Box(0, 1, (1,))
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.cell, self.time = max(0, self.cell + int(action) - 1), self.time + 1
        return self.observe(), float(self.cell == 3), self.cell == 3, self.time == 8, {}

    def observe(self):
        mask, time = np.int8([self.cell > 0, 1, 1]), np.float32([self.time / 8])
        return {"action_mask": mask, "cell": self.cell, "time": time}


def played(name, path):
    result = gridplay.evaluate(PINNED[name]["game"], gridplay.load(path), 6, seed=1)
    return [result.scores, result.steps]


def assert_weights(run, prefix):
    """A NaN marks a weight whose gradient is only rounding noise, which Adam makes a full step."""
    found = load_file(run.path / "checkpoint.safetensors")
    stored = load_file(FIXTURES / "released/weights.safetensors")
    expected = {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}
    assert expected
    for key, weights in expected.items():
        assert found[key].shape == weights.shape, key
        known = ~np.isnan(weights)
        np.testing.assert_allclose(found[key][known], weights[known], 1e-3, 2e-4, err_msg=key)


@every_run
def test_a_stored_run_plays(name):
    assert played(name, FIXTURES / f"run-1-{name}") == PINNED[name]["played"]


@every_run
def test_a_stored_run_resumes(name):
    run = gridplay.train(resume=shutil.copytree(FIXTURES / f"run-1-{name}", "run"))
    assert [run.steps, run.episodes] == PINNED[name]["resumed"]
    # An outside env's games under way are not saved, so such a run ends unlike an unbroken one.
    assert_weights(run, f"{name}/resumed/" if PINNED[name]["restarts"] else f"{name}/final/")


@every_run
def test_a_stored_config_trains_and_logs_as_it_did(name):
    pinned, updates = PINNED[name], []
    config = FIXTURES / f"run-1-{name}/config.toml"
    run = gridplay.train(config=config, out="run", on_update=updates.append)
    assert [[update.steps, update.episodes] for update in updates] == pinned["progress"]
    assert_weights(run, f"{name}/final/")
    assert set(pinned["files"].split()) <= {path.name for path in run.path.iterdir()}

    events = EventAccumulator(str(run.path)).Reload()
    assert "train/steps_per_second" in events.Tags()["scalars"]
    assert set(pinned["images"]) <= set(events.Tags()["images"])
    assert events.PluginTagToContent("hparams")
    for tag, values in pinned["figures"].items():
        expected = pytest.approx(values, rel=1e-3, abs=1e-4)
        assert [event.value for event in events.Scalars(tag)] == expected, tag
        assert [each.figures[tag] for each in updates if tag in each.figures] == expected, tag


def test_a_stored_run_on_a_dict_observation_plays_and_resumes(monkeypatch):
    monkeypatch.setitem(gym.registry, "Corridor-v0", EnvSpec("Corridor-v0", Corridor))
    path = shutil.copytree(FIXTURES / "run-1-ppo-dict", "run")
    assert gridplay.evaluate("Corridor-v0", gridplay.load(path), 2).scores == [1, 1]
    before = load_file("run/checkpoint.safetensors")["agent.actor.0.weight"].copy()
    run = gridplay.train(resume=path)
    after = load_file("run/checkpoint.safetensors")["agent.actor.0.weight"]
    assert run.steps >= 300
    assert after.shape == before.shape
    assert not np.array_equal(after, before)
    assert gridplay.evaluate("Corridor-v0", path, 2).scores == [1, 1]
