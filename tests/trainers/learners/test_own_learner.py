"""A user's own learner gets all that ours do."""

import ast
import runpy
import shlex
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError, evaluate, train
from gridplay.scripts.main import main
from gridplay.trainers.learners.registry import LEARNERS
from helpers import ROOT, interrupt_after, read_metric, run_json, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration", "forgetting_learners")

EXAMPLE = ROOT / "examples" / "own_learner.py"
IMPORT = f"--import {shlex.quote(str(EXAMPLE))}"


def test_the_example_uses_only_public_names_and_learns_tetris():
    for node in ast.walk(ast.parse(EXAMPLE.read_text())):
        assert not isinstance(node, ast.ImportFrom)
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "gridplay" or node.attr in gridplay.__all__
    assert runpy.run_path(str(EXAMPLE), run_name="__main__")["result"].mean > 30  # random: 0.1


def test_it_gets_flags_a_listing_tensorboard_and_eval(capsys):
    listed = run_json(capsys, f"list ladder {IMPORT}")["algos"]["soft_q"]
    assert listed["about"].startswith("One-step soft Q-learning")
    assert listed["options"]["learning_rate"]["default"] == 0.01
    with pytest.raises(SystemExit):
        main(["train", "--import", str(EXAMPLE), "--help"])
    assert "dqn, soft_q: how far the target" in capsys.readouterr().out
    for flag in ("--target-rate 2", "--num-envs 0"):  # a new default keeps the old range
        assert main(f"train ladder --algo soft_q {flag} {IMPORT}".split()) == 2
        assert "must be" in capsys.readouterr().err

    flags = "--algo soft_q --steps 40000 --gamma 0.5 --temperature 0.3 --out run"
    run_json(capsys, f"train ladder {flags} {IMPORT}")
    assert read_metric(Path("run"), "loss/q")[1][-1] < 0.01
    del LEARNERS["soft_q"]  # playing and plotting need no learner
    assert run_json(capsys, "eval ladder run --workers 0")["mean"] == 4
    assert run_json(capsys, "plot run --tag train/mean_q")["curves"][0]["label"] == "soft_q"
    assert main(["train", "--resume", "run"]) == 2
    assert "--import" in capsys.readouterr().err


@pytest.mark.parametrize(("game", "env"), [("tetris", {}), ("nim", {"opponent": None})])
def test_it_resumes_exactly(game, env):
    runpy.run_path(str(EXAMPLE))
    settings = {"steps": 400, "num_envs": 4, "env": env, "checkpoint_seconds": 0}
    train(game, "soft_q", out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(game, "soft_q", out="broken", on_update=interrupt_after(0.4), **settings)
    assert not same_checkpoints("unbroken", "broken")
    assert same_checkpoints("unbroken", train(resume="broken").path)


@pytest.mark.slow
def test_it_is_swept_by_a_worker_that_was_not_forked(capsys, spawned):
    flags = "--algo soft_q --steps 20000 --temperature 0.3 --seeds 1 --workers 1"
    rows = run_json(capsys, f"sweep ladder {flags} --grid gamma=0,1 {IMPORT}")["rows"]
    assert [(row["settings"]["gamma"], row["mean"]) for row in rows] == [("1", 4), ("0", 1)]


class Hoarder(gridplay.Learner):
    """Its weights come to depend on every kind of state."""

    def setup(self):
        self.heads = [torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)]
        self.scale = torch.nn.Parameter(torch.ones(1))
        parameters = [self.scale, *self.heads[1].parameters(), *self.agent.actor.parameters()]
        self._optimiser = torch.optim.RMSprop(parameters, momentum=0.5)
        self.schedule = torch.optim.lr_scheduler.StepLR(self._optimiser, 2)
        self.replay, self.visits, self.updates, self.best = deque(maxlen=3), {}, 0, None

    def collect(self, seeds):
        return gridplay.rollout(self.envs, self.policy, episodes=4, seed=seeds)

    def update(self, played):
        self.replay.append((played.flat_observations, torch.rand(2)))
        self.visits[played.steps, "steps"] = self.visits.get((played.steps, "steps"), 0) + 1
        self.updates, self.best = self.updates + 1, np.float32(max(self.best or 0, played.steps))
        observations, noise = self.replay[0]
        logits = self.agent.actor(self.tensor(observations).flatten(1))
        aim = self.updates + max(self.visits.values()) + float(self.best) + noise.sum()
        (self.heads[1](self.scale) * logits - aim).square().mean().backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.schedule.step()
        return {}


def test_whatever_a_learner_keeps_comes_back():
    gridplay.register_learner("hoarder", Hoarder)
    settings = {"steps": 60, "num_envs": 4, "network": "mlp", "checkpoint_seconds": 0}
    train("ladder", "hoarder", out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train("ladder", "hoarder", out="broken", on_update=interrupt_after(0.5), **settings)
    assert same_checkpoints("unbroken", train(resume="broken").path)
    assert evaluate("ladder", "broken", 1).ends == ["stopped"]


def test_state_that_cannot_be_saved_is_named_before_a_folder_is_made():
    class Leaky(Hoarder):
        def setup(self):
            self.rng = np.random.default_rng(0)

    gridplay.register_learner("leaky", Leaky)
    with pytest.raises(UsageError, match=r"cannot save learner\.rng, a Generator"):
        train("ladder", "leaky", out="run")
    assert not Path("run").exists()


class Clashing(Hoarder):
    class Settings(gridplay.Learner.Settings):
        workers: int = 2


@pytest.mark.parametrize(
    ("name", "learner", "message"),
    [
        ("ppo", Hoarder, "built-in"),
        ("My learner", Hoarder, "lower case"),
        ("mine", object, "subclass of Learner"),
        ("mine", Clashing, "cannot be named workers"),
    ],
)
def test_a_learner_that_cannot_be_registered_is_told_why(name, learner, message):
    with pytest.raises(UsageError, match=message):
        gridplay.register_learner(name, learner)
