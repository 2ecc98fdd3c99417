"""Extending a run, its history, and what `on_update` can do."""

import dataclasses
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import gridplay
from gridplay import UsageError
from gridplay.common.seeds import Stream, game_seeds
from gridplay.trainers.runs import history
from gridplay.trainers.trainer import Trainer
from helpers import FIXTURES, interrupt_after, read_metric, run_json, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures")
SMALL = {"steps": 320, "num_envs": 4, "segment_steps": 8, "hidden": 4, "checkpoint_seconds": 0}
TETRIS = {"game": "tetris", "env": {"height": 5, "width": 6}}


def train(game="tetris", **settings):
    return gridplay.train(
        algo="ppo", **SMALL | (TETRIS if game == "tetris" else {"game": game}) | settings
    )


def same_weights(*policies):
    first, second = (policy.agent.state_dict() for policy in policies)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_an_extended_run_keeps_its_curves_and_its_rate_and_its_config_repeats_it(capsys):
    train(out="run")
    rate = read_metric(Path("run"), "train/learning_rate")[1][0]
    assert run_json(capsys, "train --resume run --steps 480")["steps"] == 480
    gridplay.train(resume="run", steps=640)
    steps, rates = read_metric(Path("run"), "train/learning_rate")
    assert steps.tolist() == list(range(32, 641, 32))
    assert rates == pytest.approx(rate * np.maximum(0.1, 1 - 0.9 * (steps - 32) / 320))
    assert same_checkpoints("run", gridplay.train(config="run/config.toml").path)
    assert gridplay.train(resume="run").steps == 640
    with pytest.raises(UsageError, match="has made 640 steps: steps is the total"):
        gridplay.train(resume="run", steps=100)


def test_a_run_with_a_budget_of_episodes_extends_without_a_jump():
    first = gridplay.train("ladder", episodes=40, num_envs=4, out="run")
    assert gridplay.train(resume="run", episodes=80).episodes == 80
    steps, rates = read_metric(first.path, "train/learning_rate")
    assert rates[steps > first.steps] == pytest.approx([rates[0] / 10] * 10)


@pytest.mark.parametrize("name", ["run-1", "run-1-ppo-self-play", "run-2-plain", "run-3"])
def test_a_stored_run_extends_and_begins_a_history(name):
    made = gridplay.train(resume=shutil.copytree(FIXTURES / name, "run")).steps
    run = gridplay.train(resume="run", steps=made + 1, checkpoint_every=1)
    assert run.steps > made
    assert same_weights(gridplay.load(f"run:checkpoint={run.steps}"), run.policy)
    assert gridplay.train(resume="run").steps == run.steps


def test_a_stored_run_of_format_3_has_its_history():
    run = FIXTURES / "run-3"
    scores = [
        gridplay.evaluate("ladder", f"{run}:checkpoint={n}", 1).mean for n in (64, "best", "last")
    ]
    assert scores == [1, 4, 4]


def test_the_history_holds_each_multiple_and_the_best_and_changes_nothing(capsys):
    seen = {}
    run = train(
        checkpoint_every=100, eval_every=64, on_update=lambda u: seen.update({u.steps: u.policy})
    )
    assert same_checkpoints(run.path, train().path)
    kept = {path.stem for path in (run.path / "history").iterdir()}
    assert kept == {"128", "224", "320", "best"}
    for asked, steps in {100: 128, 128: 128, "2e2": 224, 300: 320, "LAST": 320}.items():
        assert same_weights(gridplay.load(f"{run.path}:checkpoint={asked}"), seen[steps])
    assert not same_weights(seen[128], seen[224])
    steps, scores = read_metric(run.path, "eval/greedy_score")
    assert steps.tolist() == [64, 128, 192, 256, 320]
    assert len(set(scores)) > 1
    best = steps[scores == scores.max()][-1]
    assert same_weights(gridplay.load(f"{run.path}:checkpoint=best"), seen[best])
    spec = f"{run.path.as_posix()}:checkpoint=100"
    found = run_json(capsys, f"eval tetris {spec} lookahead:scorer={spec} --episodes 5 --workers 0")
    assert found["policies"][0]["steps"] == gridplay.evaluate("tetris", seen[128], 5).steps
    for asked in (50, 400):
        with pytest.raises(
            UsageError, match=f"no checkpoint at {asked} steps; it has 128, 224, 320"
        ):
            gridplay.load(f"{run.path}:checkpoint={asked}")


def test_a_run_without_a_history_says_how_to_get_one():
    for which, setting in (("best", "eval_every"), (5, "checkpoint_every")):
        with pytest.raises(UsageError, match=f"only training with {setting}"):
            gridplay.evaluate("tetris", f"{FIXTURES / 'run-1'}:checkpoint={which}")


def test_the_logged_score_is_the_greedy_policys_on_seeds_of_its_own(monkeypatch):
    run = train(eval_every=320, eval_games=20, seed=3)
    (logged,) = read_metric(run.path, "eval/greedy_score")[1]
    assert gridplay.evaluate("tetris", run.policy, 20, seed=3).mean != pytest.approx(logged)
    own = game_seeds(3, Stream.VALIDATION, 20)
    monkeypatch.setattr("gridplay.envs.task.game_seeds", lambda *_: own)
    assert gridplay.evaluate("tetris", run.policy, 20).mean == pytest.approx(logged)


class Counting(gridplay.Policy):
    """Its move depends on how many it has made in that place."""

    reads = "mask"

    def __init__(self):
        self.moves = np.zeros(4096, int)

    def act(self, turn):
        self.moves[turn.games] += 1
        return self.moves[turn.games] % turn.masks.sum(axis=1)


@pytest.mark.parametrize("opponent", [Counting, lambda: None], ids=["remembering", "self-play"])
def test_scoring_leaves_a_two_player_run_as_it_is(opponent):
    plain, scored = (
        train("nim", env={"opponent": opponent()}, strength_games=0, eval_every=every)
        for every in (None, 64)
    )
    assert same_checkpoints(plain.path, scored.path)
    assert len(read_metric(scored.path, "eval/greedy_score")[0]) == 5


def test_the_best_weights_outlast_a_resume(monkeypatch):
    scores = iter([1, 9, 2, 3, 4])
    monkeypatch.setattr(
        history.Validation, "metrics", lambda *_: {history.GREEDY_SCORE: next(scores)}
    )
    with pytest.raises(KeyboardInterrupt):
        train(out="run", eval_every=64, checkpoint_every=64, on_update=interrupt_after(0.5))
    gridplay.train(resume="run")
    np.testing.assert_equal(*(load_file(f"run/history/{n}.safetensors") for n in ("best", 128)))


def test_a_callback_plays_logs_and_stops_and_the_run_goes_on_as_if_it_had_not():
    played, updates = [], []

    def on_update(update):
        played.append(gridplay.evaluate("tetris", update.policy, 4).mean)
        update.policy.agent.actor[0].weight.data.zero_()
        update.log("My/score", torch.tensor(played[-1]))
        updates.append(update)
        if update.steps == 96:
            update.stop()

    run = train(on_update=on_update, checkpoint_seconds=1000)
    assert run.steps == 96
    assert same_weights(gridplay.load(run.path), run.policy)
    assert gridplay.evaluate("tetris", run.path, 4).mean == played[-1]
    assert read_metric(run.path, "My/score")[1].tolist() == played
    assert same_checkpoints(gridplay.train(resume=run.path).path, train().path)
    assert read_metric(run.path, "My/score")[0].tolist() == [32, 64, 96]
    with pytest.raises(UsageError, match=r"use Update\.stop inside on_update"):
        updates[0].stop()


def test_an_update_is_still_plain_data_and_refuses_what_cannot_be_logged():
    def on_update(update):
        assert pickle.loads(pickle.dumps(update)) == update
        assert list(dataclasses.asdict(update)) == [
            "path",
            "share_done",
            "steps",
            "episodes",
            "figures",
        ]
        for tag, value in (("loss/policy", 1), ("", 1), ("mine", "1"), ("mine", torch.ones(2))):
            with pytest.raises(UsageError, match=r"needs a tag|must be one number"):
                update.log(tag, value)
        update.stop()

    assert train(on_update=on_update).steps == 32


def test_a_number_of_steps_names_the_same_weights_whatever_checkpoint_every_becomes():
    settings = {"num_envs": 4, "segment_steps": 16}  # 64 steps an update
    run = gridplay.train("ladder", "ppo", steps=640, checkpoint_every=300, **settings).path
    gridplay.train(resume=run, steps=1280, checkpoint_every=100)
    for asked, found in ((300, 320), (600, 640), (700, 704), (1000, 1024)):
        assert gridplay.open_run(run).read_checkpoint(asked).progress.steps == found
    for asked in (100, 400, 500):
        with pytest.raises(UsageError, match=f"no checkpoint at {asked} steps"):
            gridplay.load(f"{run}:checkpoint={asked}")


def test_in_self_play_the_best_is_the_one_that_beats_the_others(monkeypatch):
    """Its last weights are spoiled, and the games against `random` do not show it."""
    monkeypatch.setattr("gridplay.trainers.runs.history.fmean", lambda scores: 1.0)
    learn = Trainer.learn_once

    def spoiling(trainer):
        metrics = learn(trainer)
        if trainer.progress.steps >= trainer.settings.steps:
            trainer.agent.actor[-1].weight.data *= -1
        return metrics

    monkeypatch.setattr(Trainer, "learn_once", spoiling)
    settings = {"steps": 8000, "eval_every": 4000, "segment_steps": 8, "network": "mlp"}
    run = gridplay.train("nim", "ppo", env={"opponent": None}, learning_rate=0.01, **settings)
    assert run.read_checkpoint("best").progress.steps == 4096
    assert read_metric(run.path, "eval/against_best")[1][0] < 0.3
