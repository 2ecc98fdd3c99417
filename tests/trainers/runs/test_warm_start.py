"""`init`, and the shipped agents by name."""

import shutil
import tomllib

import pytest
import torch

import gridplay
import users
from gridplay import UsageError
from helpers import BUILT_IN, FIXTURES, interrupt_after, run_json, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures")
FROZEN = {
    "steps": 1,
    "num_envs": 2,
    "learning_rate": 0,
    "value_learning_rate": 0,
    "episode_steps": 5,
}
STILL = {"steps": 1, "num_envs": 2, "learning_rate": 0}


def same(part, *policies):
    first, second = (getattr(getattr(p, "network", p).agent, part).state_dict() for p in policies)
    return first.keys() == second.keys() and all(map(torch.equal, first.values(), second.values()))


@pytest.mark.parametrize("game", BUILT_IN)
def test_pretrained_loads_by_its_game_and_starts_a_run_under_its_own_options(game):
    assert gridplay.evaluate(
        game, gridplay.load("pretrained", game=game), 1, env={"max_episode_steps": 2}
    ).steps
    shipped = gridplay.load("pretrained:simulations=0", game=game)
    run = gridplay.train(game, init="pretrained", **STILL, segment_steps=2)
    assert same("actor", shipped, run.policy)
    assert run.load(simulations=0).reads == shipped.reads
    config = tomllib.loads((run.path / "config.toml").read_text())
    algo = "td" if "tetris" in game else "ppo" if game == "snake" else "alphazero"
    assert (config["init"], config["algo"]) == ("pretrained", algo)


def test_a_warm_start_goes_on_as_its_source_ended_and_stays_as_strong():
    env = {"max_episode_steps": 150}
    run = gridplay.train("tetris", init="pretrained", steps=3000)
    config = tomllib.loads((run.path / "config.toml").read_text())
    assert (config["objective"], config["learning_rate"]) == ("risk", 5e-6)
    shipped = gridplay.load("pretrained", game="tetris")
    source, warm = (gridplay.evaluate("tetris", p, 20, env=env).mean for p in (shipped, run.policy))
    assert warm > 0.98 * source > 50
    again = gridplay.train(init=run.path, steps=1)
    assert (again.config["learning_rate"], again.config["final_rate"]) == (5e-6, 1)
    faster = gridplay.train(init=run.path, steps=1, learning_rate=0.001)
    assert faster.config["final_rate"] == 0.01


def test_load_takes_a_specs_options_and_names_what_is_missing():
    assert not gridplay.load("Pretrained:sample=true", game="gridplay/Tetris-v0").greedy
    with pytest.raises(UsageError, match="pretrained needs its game, one of tetris, "):
        gridplay.load("pretrained")
    with pytest.raises(UsageError, match="trained on tetris, not snake"):
        gridplay.load(FIXTURES / "run-1", game="snake")


def test_another_board_and_learner_take_what_fits_and_say_what_is_left(capsys, caplog):
    small = gridplay.train("tetris", steps=300, num_envs=4, layers=1, hidden=3, env={"height": 5})
    again = gridplay.train(init=small.path, env={"width": 6}, **FROZEN)
    assert same("actor", small.policy, again.policy)
    assert same("critic", small.policy, again.policy)
    assert dict(again.policy.env_options) == {"height": 5, "width": 6, "observation": "afterstates"}
    assert "took the actor and the critic of" in caplog.text
    other = gridplay.train("tetris", "ppo", init=small.policy, segment_steps=2, **FROZEN)
    assert same("actor", small.policy, other.policy)
    assert not same("critic", small.policy, other.policy)
    assert "left its critic (" in caplog.text


def test_a_cnn_goes_from_a_small_board_to_a_large_one():
    source = FIXTURES / "run-1-alphazero-cnn"
    run = gridplay.train("gomoku", "a2c", init=source, env={"size": 7}, segment_steps=2, **FROZEN)
    assert same("actor", gridplay.load(source), run.policy)


def test_a_critic_keeps_its_values_in_another_learners_units():
    source = gridplay.train("ladder", "ppo", steps=3000, num_envs=8, learning_rate=0.01)
    position = torch.tensor([[[[0, 0, 1]]]]), torch.tensor([[1, 1, 0]])
    value = source.policy.module(*position)[1].item()
    assert 3 < value < 4.3  # it mostly climbs
    for algo in ("reinforce", "a2c"):
        run = gridplay.train("ladder", algo, init=source.path, **FROZEN)
        assert run.policy.module(*position)[1].item() == pytest.approx(value, abs=1e-4)


def test_a_users_own_network_takes_its_own_weights():
    source = gridplay.train("ladder", network=users.TwoHeads, steps=100)
    with pytest.raises(UsageError, match="pass --trust"):
        gridplay.train("ladder", init=source.path)
    assert same(
        "actor", source.policy, gridplay.train(init=source.path, trust=True, **FROZEN).policy
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"layers": 1, "hidden": 3},
            r"does not fit: 0.table is \[6144, 128\] there and \[6144, 16\] here",
        ),
        ({"network": "mlp"}, "does not fit: it is of the kind pattern_scorer"),
        (
            {"env": {"observation": "afterboards"}},
            "does not fit: it reads the observation stacks",
        ),
        ({"init": "nowhere"}, "init: nowhere is not a run folder"),
        ({"init": "pretrained:sample=true"}, "the one option is checkpoint"),
        ({"init": 3}, "init must be a run's folder"),
    ],
)
def test_an_actor_that_does_not_fit_is_refused_before_there_is_a_folder(given, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        gridplay.train("tetris", **STILL | {"init": "pretrained"} | given)
    assert not list(tmp_path.iterdir())


def test_a_warm_run_resumes_without_its_source():
    settings = {"init": f"{shutil.copytree(FIXTURES / 'run-3', 'source')}:checkpoint=64"}
    settings |= {"steps": 300, "checkpoint_seconds": 0}
    whole = gridplay.train("ladder", **settings)
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("ladder", out="run", on_update=interrupt_after(0.3), **settings)
    shutil.rmtree("source")
    assert same_checkpoints(gridplay.train(resume="run").path, whole.path)


def test_a_sweep_compares_a_warm_start_with_none(capsys):
    shutil.copytree(FIXTURES / "run-3", "source")
    line = "sweep ladder --grid init=none,source --steps 1 --learning-rate 0 --seeds 1 --workers 1"
    rows = run_json(capsys, line)["rows"]
    assert [(row["settings"]["init"], row["mean"]) for row in rows] == [("source", 4), ("none", 1)]
