"""The run of every stored format opens whole, and goes on."""

import json
import shutil
from contextlib import suppress
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from safetensors.numpy import load_file

import gridplay
import riddles
import users
from helpers import FIXTURES

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

RELEASED = json.loads((FIXTURES / "released/runs.json").read_text())
every_run = pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("run-*")))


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


@pytest.fixture(autouse=True)
def outside_envs(register):
    register("Corridor-v0", Corridor)
    register("Offset-v0", users.Offset)
    register("One-v0", users.One)
    register("Levers-v0", riddles.Levers)
    register("Picture-v0", riddles.Picture, has_text=True)


def tensors_of(run):
    return {k: v.copy() for k, v in load_file(f"{run}/checkpoint.safetensors").items()}


@every_run
def test_it_resumes_with_its_weights_and_its_optimisers_state(name, monkeypatch):
    run = gridplay.open_run(shutil.copytree(FIXTURES / name, "run"), trust=True)
    before, steps = tensors_of("run"), run.steps
    actors_weights = len(list(getattr(run.policy, "network", run.policy).agent.actor.parameters()))
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):  # once it has been saved anew
        patch.setattr(
            "gridplay.trainers.trainer.Trainer.learn_once", Mock(side_effect=KeyboardInterrupt)
        )
        gridplay.train(resume=run, steps=steps + 1, trust=True)
    after = tensors_of("run")
    for key, stored in before.items():
        if "adam." in key:
            part, number, moment = key.split(".")[-3:]
            number = int(number) + actors_weights * (part == "critic")
            assert np.array_equal(after[f"learner.optimizer.state.{number}.{moment}"], stored), key
        elif key.startswith(("agent.", "learner.", "memory.", "pool.")):
            assert np.array_equal(after[key.replace("memory.", "learner.")], stored), key

    assert gridplay.train(resume=run, trust=True).steps > steps
    assert any(
        not np.array_equal(v, before[k]) for k, v in tensors_of("run").items() if "agent." in k[:6]
    )


@pytest.mark.parametrize("name", [name for name, own in RELEASED.items() if own["game"].islower()])
def test_it_plays_the_games_that_it_played_when_it_was_stored(name):
    policy = gridplay.load(FIXTURES / f"run-1-{name}")
    result = gridplay.evaluate(RELEASED[name]["game"], policy, 6, seed=1)
    assert [result.scores, result.steps] == RELEASED[name]["played"]


def test_a_network_of_format_1_still_reads_the_mask_in_its_dict_observation():
    assert gridplay.evaluate("Corridor-v0", FIXTURES / "run-1-ppo-dict", 2).scores == [1, 1]


@pytest.mark.parametrize("name", ["run-5-centred", "run-5-patterns", "run-5-pixels", "run-7-lines"])
def test_a_network_of_raw_boards_gives_the_scores_that_it_gave_when_it_was_stored(name):
    stored = json.loads((FIXTURES / name / "scores.json").read_text())
    policy = gridplay.open_run(FIXTURES / name).load(simulations=0)
    options = {k: v for k, v in policy.env_options.items() if k not in ("observation", "opponent")}
    states = gridplay.make_game(policy.trained_on, **options).from_text(stored["position"]).batch
    scores = policy.scores(states.observe(policy.reads), states.masks())[states.masks() > 0]
    assert scores == pytest.approx(stored["scores"], abs=1e-5)


@pytest.mark.parametrize("name", ["run-6-box", "run-6-images", "run-6-memory"])
def test_a_network_of_another_space_gives_the_outputs_that_it_gave_when_it_was_stored(name):
    stored = json.loads((FIXTURES / name / "outputs.json").read_text())
    found = gridplay.load(FIXTURES / name).module(*map(np.float32, stored["inputs"]))
    for own, expected in zip(found, stored["outputs"], strict=True):
        assert own.flatten().tolist() == pytest.approx(expected, rel=1e-4, abs=1e-6)
