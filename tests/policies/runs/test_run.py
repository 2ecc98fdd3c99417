"""`Run`, as `train` and `open_run` give it."""

import pickle
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridplay
from gridplay import UsageError
from helpers import same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

SMALL = {"num_envs": 4, "segment_steps": 8, "steps": 128, "network": "mlp", "hidden": 4}


def weights(policy):
    return torch.nn.utils.parameters_to_vector(policy.agent.parameters()).tolist()


def test_an_opened_run_is_the_one_that_was_trained():
    updates = []
    trained = gridplay.train("ladder", "ppo", on_update=updates.append, out="run", **SMALL)
    for run in (trained, gridplay.open_run("run"), pickle.loads(pickle.dumps(trained))):
        assert isinstance(run, gridplay.Run)
        assert (run.path, run.steps, run.episodes) == (Path("run"), 128, updates[-1].episodes)
        assert weights(run.policy) == weights(gridplay.load("run"))
        assert run.checkpoints == [128]
        assert weights(run.load(128)) == weights(run.policy)


def test_its_metrics_are_tensorboards():
    run = gridplay.train("ladder", "ppo", on_update=lambda u: u.log("mine", u.steps / 2), **SMALL)
    events = EventAccumulator(str(run.path)).Reload()
    assert run.tags == events.Tags()["scalars"]
    for tag in run.tags:
        columns = run.metrics(tag)
        expected = [(event.step, event.value) for event in events.Scalars(tag)]
        assert list(zip(columns["step"], columns["value"], strict=True)) == expected
    assert run.metrics("mine")["value"].tolist() == [16, 32, 48, 64]
    assert run.metrics("mine")["seconds"][-1] == pytest.approx(run.seconds, rel=1e-4)
    with pytest.raises(UsageError, match="did you mean 'loss/value'"):
        run.metrics("loss/values")
    gridplay.train(resume=run, steps=192)
    assert run.metrics("loss/value")["step"].tolist() == list(range(32, 193, 32))


def test_its_config_is_plain_values_that_train_it_again():
    run = gridplay.train("nim", "ppo", env={"opponent": None}, strength_games=0, **SMALL)
    stored = tomllib.loads((run.path / "config.toml").read_text())
    assert run.config.keys() == stored.keys() - {"format", "digests"}
    assert (run.config["episodes"], run.config["env"]["opponent"]) == (None, None)
    assert {type(run.config[name]) for name in ("game", "algo", "network")} == {str}
    assert same_checkpoints(run, gridplay.train(**run.config))


def test_each_checkpoint_holds_the_weights_of_its_step():
    seen = {}

    def on_update(update):
        seen[update.steps] = weights(update.policy)
        if update.steps == 96:
            update.stop()

    run = gridplay.train("ladder", "ppo", checkpoint_every=64, on_update=on_update, **SMALL)
    assert run.checkpoints == [64, 96]
    assert [weights(run.load(steps)) for steps in run.checkpoints] == [seen[64], seen[96]]
    with pytest.raises(UsageError, match="no checkpoint at 10 steps"):
        run.load(10)
    assert not run.load(sample=True).greedy


def test_loading_a_checkpoint_leaves_a_users_module_alone():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3, 3))
    run = gridplay.train("ladder", "ppo", checkpoint_every=32, **SMALL | {"network": module})
    last = module[1].weight.clone()
    assert not torch.equal(run.load(32).agent.actor[1].weight, last)
    assert torch.equal(module[1].weight, last)
    opened = gridplay.open_run(run)
    assert opened.steps == 128
    with pytest.raises(UsageError, match="needs your own network"):
        opened.load()
    assert weights(gridplay.open_run(run, module).policy) == weights(run.policy)


def test_it_stands_wherever_its_path_does():
    run = gridplay.train("nim", "ppo", **SMALL)
    assert np.isfinite(gridplay.evaluate("nim", run, 2).mean)
    assert gridplay.arena("nim", [run, "random"], 2, workers=0).policies[0].name in (
        str(run.path),
        "random",
    )
    rival = gridplay.train("nim", "ppo", init=run, env={"opponent": run}, steps=1)
    assert Path(rival.config["env"]["opponent"]) == Path(rival.config["init"]) == run.path


def test_a_folder_that_is_no_run_is_refused():
    with pytest.raises(UsageError, match="not a run folder"):
        gridplay.open_run(".")
