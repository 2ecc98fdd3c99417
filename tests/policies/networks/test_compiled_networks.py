"""Small networks run by a kernel, held to torch's own outputs."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn

import gridplay
from gridplay.envs.jit import vectors
from gridplay.learners import NetworkPolicy
from gridplay.policies.networks import compiled
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent
from helpers import FIXTURES

ACTIONS, CATEGORIES = 5, (3, 70, 2, 9, 4)


def policy_of(kind="scorer", hidden=16, layers=1, categories=(), follows_policy=True):
    torch.manual_seed(0)
    shape = (ACTIONS, len(categories) + 7)
    built = Architecture(
        kind, shape, ACTIONS, hidden, layers, 20, follows_policy, categories=categories
    )
    agent = make_agent(built).eval()
    for name, tensor in agent.state_dict().items():
        tensor.uniform_(0.5, 2) if name.endswith("scale") else tensor.normal_(std=0.3)
    return NetworkPolicy(agent)


def inputs_for(policy, count=37):
    rng, built = np.random.default_rng(0), policy.agent.architecture
    observations = rng.normal(size=(count, *built.shape)).astype(np.float32)
    for place, size in enumerate(built.categories):  # some lie outside their range
        observations[..., place] = rng.integers(-1, size + 1, (count, ACTIONS))
    masks = rng.integers(2, size=(count, ACTIONS), dtype=np.int8)
    masks[:, 0] = 1
    return observations * masks[..., None], masks


def assert_as_in_torch(policy):
    observations, masks = inputs_for(policy)
    dtype = policy.agent.critic[0].weight.dtype
    with torch.no_grad():
        tensors = torch.tensor(observations, dtype=dtype), torch.tensor(masks).bool()
        logits, (log_policy, values) = policy.agent.logits(*tensors), policy.agent(*tensors)
    close = {"rtol": 1e-4, "atol": 1e-4}
    np.testing.assert_allclose(
        policy.scores(observations, masks)[masks > 0], logits[masks > 0], **close
    )
    probabilities, found = policy.evaluate(observations, masks)
    np.testing.assert_allclose(probabilities, log_policy.exp(), **close)
    np.testing.assert_allclose(found, values, **close)


@pytest.mark.parametrize(
    "design",
    [
        {"layers": 0},
        {"layers": 0, "follows_policy": False},
        {"hidden": 1},
        {"hidden": 5, "layers": 3},
        {"hidden": 100, "layers": 2},
        {"kind": "mlp", "layers": 0},
        {"kind": "mlp", "hidden": 48, "layers": 2},
        {"kind": "mlp", "hidden": 128, "layers": 2},
        {"categories": CATEGORIES, "layers": 0},
        {"categories": CATEGORIES, "hidden": 112},
        {"categories": CATEGORIES, "hidden": 64, "layers": 3},
    ],
    ids=str,
)
def test_the_kernel_gives_torchs_outputs_whatever_the_batch(design):
    policy = policy_of(**design)
    assert policy._compiled("actor")
    assert policy._compiled("critic")
    assert_as_in_torch(policy)
    observations, masks = inputs_for(policy)
    assert (
        policy.scores(observations[3:4], masks[3:4]) == policy.scores(observations, masks)[3]
    ).all()


@pytest.mark.parametrize(
    "design", [{"hidden": 300, "layers": 2}, {"categories": CATEGORIES, "hidden": 20}]
)
def test_other_networks_go_through_torch(design):
    policy = policy_of(**design)
    assert policy._compiled("actor") is None
    assert_as_in_torch(policy)


@pytest.mark.parametrize(
    "change",
    [
        lambda actor: actor[0].weight.data.mul_(2),
        lambda actor: actor[0].scale.add_(1),
        lambda actor: setattr(actor[2].weight, "data", torch.randn(1, 16)),
        lambda actor: setattr(actor[0].weight, "data", torch.randn(7, 16).T),
        lambda actor: actor.__setitem__(1, nn.Tanh()),
        lambda actor: actor.__setitem__(2, nn.Linear(16, 1, bias=False)),
        lambda actor: actor[0].register_forward_hook(lambda *args: -args[2]),
    ],
)
def test_whatever_is_done_to_the_network_is_followed(change):
    policy = policy_of()
    before = policy.scores(*inputs_for(policy))
    for own in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)), policy):
        change(own.agent.actor)
        assert_as_in_torch(own)
        assert not np.allclose(own.scores(*inputs_for(own)), before)


def test_weights_or_rows_of_the_wrong_shape_never_reach_the_kernel():
    policy = policy_of(categories=CATEGORIES)
    observations, masks = inputs_for(policy)
    with pytest.raises(ValueError, match="do not fit"):
        policy._compiled("actor")(observations[0], masks[0, :2])
    observations[0, 0, :3] = np.nan, np.inf, 1e30
    assert np.isfinite(policy.scores(observations, masks)).all()
    policy.agent.actor[0].table = nn.Parameter(torch.zeros(3, 16))
    with pytest.raises(IndexError):
        policy.scores(observations, masks)


def test_the_vector_operation_means_in_python_what_it_does_when_compiled(monkeypatch):
    policy = policy_of(categories=CATEGORIES, hidden=112, layers=2)
    interpreted = vars(compiled)["_run"].__wrapped__
    monkeypatch.setattr(compiled, "_run", interpreted)
    assert compiled.add_rows is vectors.add_rows
    assert_as_in_torch(policy)


def test_evaluation_takes_the_kernel_by_itself(monkeypatch):
    policy = gridplay.load(FIXTURES / "run-1")
    monkeypatch.setattr(policy.agent, "logits", None)
    assert gridplay.evaluate("tetris", policy, 2, env={"max_episode_steps": 9}).steps == [9, 9]
