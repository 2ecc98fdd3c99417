"""Users' own modules."""

import pytest
import torch
from torch import nn

import gridplay
import users
from gridplay import UsageError, evaluate, train
from gridplay.scripts.main import main
from helpers import interrupt_after, read_metric, run_json, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")


def regularised(dropout=0.3):
    torch.manual_seed(0)
    layers = nn.Linear(3, 16), nn.BatchNorm1d(16), nn.Dropout(dropout), nn.ReLU(), nn.Linear(16, 3)
    return nn.Sequential(nn.Flatten(), *layers)


@pytest.mark.parametrize("algo", ["reinforce", "a2c", "ppo"])
def test_a_modules_own_critic_learns_the_values_in_units_of_reward(algo):
    segments = {} if algo == "reinforce" else {"segment_steps": 4}
    settings = {"steps": 20_000, "num_envs": 64, "learning_rate": 0.1, "gamma": 0.5, **segments}
    run = train("ladder", algo, network=users.TwoHeads, **settings)
    assert evaluate("ladder", run.policy, 1).mean == 4
    _, values = run.policy.agent.actor(torch.eye(3)[[2, 1]])
    assert values.ravel().tolist() == pytest.approx([2, 4], abs=0.3)


def test_an_unchanged_network_has_a_ratio_of_one_under_batch_normalisation():
    network = regularised(dropout=0)
    run = train("ladder", "ppo", network=network, steps=5000, learning_rate=0, minibatch=100)
    assert read_metric(run.path, "train/kl")[1] == pytest.approx([0] * 3, abs=1e-7)
    assert not read_metric(run.path, "train/clipped_share")[1].any()
    assert network[2].running_var.max() < 0.9  # it starts at 1, and follows the observations


@pytest.mark.parametrize("algo", ["reinforce", "a2c", "ppo", "dqn"])
def test_dropout_acts_in_the_update_and_not_in_play(algo):
    """Dropping every unit leaves the layers below without a gradient."""
    networks = {rate: regularised(rate) for rate in (0, 1)}
    before = networks[0][1].weight.clone()
    runs = {r: train("ladder", algo, network=each, steps=1500) for r, each in networks.items()}
    assert not torch.equal(networks[0][1].weight, before)
    assert torch.equal(networks[1][1].weight, before)
    logits = runs[1].policy.module(torch.eye(3).view(3, 1, 1, 3), torch.ones(3, 3))[0]
    assert len(logits.unique(dim=0)) == 3


@pytest.mark.parametrize("algo", ["reinforce", "ppo"])
def test_such_a_network_learns_and_resumes_exactly(algo):
    settings = {"steps": 3000, "learning_rate": 0.03, "checkpoint_seconds": 0}
    settings |= {"segment_steps": 4} if algo == "ppo" else {}
    run = train("ladder", algo, network=regularised(), **settings)
    assert evaluate("ladder", run.policy, 1).mean == 4
    with pytest.raises(KeyboardInterrupt):
        stop = interrupt_after(0.4)
        train("ladder", algo, network=regularised(), out="broken", on_update=stop, **settings)
    assert same_checkpoints(run.path, train(resume="broken", network=regularised()).path)


def test_the_command_builds_a_named_network_and_loads_it_only_on_trust(capsys):
    flags = "--network py:users.TwoHeads --steps 2000 --learning-rate 0.1"
    trained = run_json(capsys, f"train nim {flags} --env pile=3 --out run")
    assert run_json(capsys, trained["eval_command"].removeprefix("gridplay"))["mean"] == 1
    assert gridplay.load("run", trust=True).agent.actor.high == 1  # the space's, not infinity
    assert gridplay.load("run", users.TwoHeads).agent.actor.high == 1
    for command in ("eval nim run", "arena nim run random", "watch nim run", "train --resume run"):
        assert main(command.split()) == 2
        assert "pass --trust" in capsys.readouterr().err
        assert run_json(capsys, f"{command} --trust")


class WideValue(users.TwoHeads):
    def forward(self, observations):
        return super().forward(observations)[0], observations


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("custom", "--network py:module.name"),
        ("transformer", "unknown network"),
        ("py:users.Nothing", "cannot import"),
        (lambda observations, actions: 3, "must be a torch.nn.Module, not int"),
        (3, "must be a torch.nn.Module, not int"),
        (nn.Linear(3, 3), r"logits of shape \(2, 3\)"),
        (WideValue, r"a value of shape \(2,\)"),
    ],
)
def test_a_network_that_cannot_work_gets_one_line(network, message):
    with pytest.raises(UsageError, match=message):
        train("ladder", network=network)
