"""Sparse first layers, held to dense ones and to a plain reading of the patterns."""

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from gridplay.learners import NetworkPolicy
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent

ACTIONS, ROWS, SIZES = 4, 23, (2, 300, 1, 7, 3)
ORDERS = ((0, 1, 2, 3), (3, 0, 2, 1))
DESIGNS = {
    "binary": {"kind": "mlp", "shape": (3, 5, 9), "sparse": True},
    "choices": {"kind": "mlp", "shape": (sum(SIZES),), "sparse": True, "choices": SIZES},
    "patterns": {"kind": "patterns", "shape": (2, 11, 19)},
    "pattern_scorer": {"kind": "pattern_scorer", "shape": (ACTIONS, 1, 10, 10)},
}


def agent_of(name, **sizes):
    torch.manual_seed(0)
    sizes = {"num_actions": ACTIONS, "hidden": 16, "layers": 2} | sizes
    agent = make_agent(Architecture(**DESIGNS[name] | sizes)).eval()
    for key, tensor in agent.state_dict().items():
        tensor.uniform_(0.5, 2) if key.endswith(("scale", "gain")) else tensor.normal_(std=0.2)
    return agent


def inputs_for(agent):
    rng, built = np.random.default_rng(0), agent.architecture
    masks = rng.random((ROWS, ACTIONS)) < [1, 0.5, 0.5, 0.5]
    if built.choices:
        return rng.integers(built.choices, size=(ROWS, len(SIZES)), dtype=np.int32), masks
    densities = np.linspace(0, 1, ROWS).reshape(-1, *[1] * len(built.shape))
    return (rng.random((ROWS, *built.shape)) < densities).astype(np.int8), masks


def patterns_of(planes, layer):
    """How often each row of the table is selected, cell by cell."""
    encoder, counts = layer.encoder, torch.zeros(len(layer.table))
    down, across, side = encoder.down, encoder.across, encoder.side
    found = []
    for plane in planes.reshape(encoder.planes, encoder.height, encoder.width):
        found += [run for row in plane for run in row.split(across)]
        found += [run for column in plane.T for run in column.split(down)]
        found += list(plane.unfold(0, side, 1).unfold(1, side, 1).flatten(0, 1).mT)
    for first, cells in zip(encoder.firsts, found, strict=True):
        bits = sum(cell << bit for bit, cell in enumerate(cells.flatten().tolist()))
        counts[first + bits] += bits > 0
    return counts


def dense_inputs(name, rows, layer):
    if name == "binary":
        return rows.float()
    if name == "choices":
        hot = [one_hot(column.long(), size) for column, size in zip(rows.T, SIZES, strict=True)]
        return torch.cat([each[:, 1:] for each in hot], 1).float()
    return torch.stack([patterns_of(row, layer) for row in rows])


@pytest.mark.parametrize("hidden", [1, 20, 144])
@pytest.mark.parametrize("name", DESIGNS)
def test_outputs_and_gradients_are_the_dense_layers(name, hidden):
    agent = agent_of(name, hidden=hidden)
    layer, rows = agent.actor[0], torch.tensor(inputs_for(agent)[0])
    rows = rows[:, 0].flatten(1) if agent.by_rows else rows.flatten(1)
    if name == "binary":
        rows[0, :3] = torch.tensor([-128, 2, 127])  # an env may stray from its space
    table, upstream = layer.table[:, :hidden], torch.randn(ROWS, hidden)
    dense = layer.bias + layer.gain * dense_inputs(name, rows, layer) @ table
    by_operators = layer.bias + layer.gain * layer.by_operators(rows, table)
    assert "SumOfRows" in str((layer(rows).grad_fn, layer(rows).grad_fn.next_functions))
    wanted = dense, *torch.autograd.grad(dense, [layer.table, layer.bias], upstream, True)
    for outputs in (layer(rows), layer(rows.float()), by_operators):
        found = outputs, *torch.autograd.grad(outputs, [layer.table, layer.bias], upstream, True)
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        *((name, sizes) for name in DESIGNS for sizes in ({"layers": 0}, {"hidden": 70})),
        ("binary", {"layer_norm": True, "hidden": 21}),
        ("binary", {"shared_trunk": True, "later_hidden": 5, "layers": 3}),
        ("choices", {"action_orders": ORDERS, "layer_norm": True}),
    ],
    ids=str,
)
def test_the_kernel_gives_what_torch_gives_on_floats(name, sizes, monkeypatch):
    agent = agent_of(name, **sizes)
    policy, (observations, masks) = NetworkPolicy(agent), inputs_for(agent)
    with torch.no_grad():
        tensors = agent.as_floats(torch.tensor(observations)), torch.tensor(masks)
        logits, (log_policy, values) = agent.logits(*tensors), agent(*tensors)
    assert tensors[0].shape[1:] == agent.architecture.shape
    probabilities, found = policy.evaluate(observations, masks)
    np.testing.assert_allclose(probabilities, log_policy.exp(), atol=1e-4)
    np.testing.assert_allclose(found, values, atol=1e-4)
    monkeypatch.setattr(agent, "logits", None)
    np.testing.assert_allclose(policy.scores(observations, masks)[masks], logits[masks], atol=1e-4)


def test_planes_with_their_channels_last_give_the_same_patterns():
    first, last = agent_of("patterns"), agent_of("patterns", shape=(11, 19, 2), channels_last=True)
    observations, masks = inputs_for(first)
    expected, moved = (
        NetworkPolicy(first).scores(observations, masks),
        observations.transpose(0, 2, 3, 1),
    )
    assert (NetworkPolicy(last).scores(moved, masks) == expected).all()
    logits = last.logits(torch.tensor(moved), torch.tensor(masks)).detach()
    np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_the_first_choice_says_which_output_each_action_gets():
    plain, turned = agent_of("choices"), agent_of("choices", action_orders=ORDERS)
    observations, masks = map(torch.tensor, inputs_for(plain))
    outputs, logits = plain.logits(observations, masks), turned.logits(observations, masks)
    for row, turning in enumerate(observations[:, 0]):
        assert logits[row].tolist() == outputs[row, list(ORDERS[turning])].tolist()


def test_a_choice_outside_its_range_selects_nothing():
    agent = agent_of("choices")
    strays = torch.tensor([[2, 300, 1, -1, 2**31 - 1]], dtype=torch.int32)
    assert agent.actor[0](strays)[0].tolist() == agent.actor[0].bias.tolist()


def test_a_scorer_of_10x10_has_84_places_and_ties_those_away_from_the_walls():
    encoder = agent_of("pattern_scorer").actor[0].encoder
    assert len(encoder.firsts) == 10 + 10 + 64
    assert encoder.rows == (1 + 2) * 2**10 + 2 * 3 * 2**9
