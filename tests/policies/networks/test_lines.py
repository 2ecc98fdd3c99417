"""The network `lines`: its three forms against a slow reading of its definition."""

import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.jit.compiled import kernel
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent
from gridplay.policies.networks.lines.network import SUM_SCALE, Lines
from gridplay.policies.networks.lines.patterns import RAYS
from gridplay.policies.networks.policy import NetworkPolicy
from gridplay.policies.networks.seeding import seeded

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

WALL = 3
BRIEFLY = {"network": "lines", "steps": 32, "num_envs": 4, "layers": 1, "strength_games": 0}


def agent_of(hidden=32, layers=2):
    with seeded(0), torch.no_grad():
        agent = make_agent(Architecture("lines", (2, 9, 9), 81, hidden, layers))
        for weights in agent.parameters():
            weights += 0.03 * torch.randn_like(weights)
    return agent


def boards_of(height, width, count=6):
    """From empty to full. Some cells have both planes set, and so are walls."""
    rng, fills = np.random.default_rng(0), np.linspace(0, 1, count) ** 3
    cells = rng.choice([1, 2, WALL], (count, height, width), p=[0.45, 0.45, 0.1])
    cells *= rng.random(cells.shape) < fills[:, None, None]
    return torch.tensor(np.stack([cells & 1, cells >> 1], 1), dtype=torch.int8)


def outputs(agent, boards):
    logits, summary = agent.logits_and_summary(boards, torch.ones(len(boards), 1))
    return logits, agent.values(summary)


def by_definition(agent, planes):
    board = {
        cell: int(planes[0][cell] + 2 * planes[1][cell]) for cell in np.ndindex(planes[0].shape)
    }
    middle = (np.array(planes[0].shape) - 1) / 2

    def ahead(cell, way, count):
        return [(cell[0] + far * way[0], cell[1] + far * way[1]) for far in range(1, count + 1)]

    def ray(cell, way):
        seen = [board.get(each, WALL) for each in ahead(cell, way, 4)]
        return RAYS.tolist().index([WALL if WALL in seen[:at] else seen[at] for at in range(4)])

    def line(cell, ways):
        return [each for way in ways for each in ahead(cell, way, 3)]

    lines = [(way, (-way[0], -way[1])) for way in [(0, 1), (1, 0), (1, 1), (1, -1)]]
    vectors = {
        cell: agent.actor.patterns(torch.tensor([[ray(cell, way) for way in own] for own in lines]))
        for cell, stone in board.items()
        if not stone
        and (
            max(abs(cell - middle)) < 1
            or any(board.get(each) in (1, 2) for own in lines for each in line(cell, own))
        )
    }
    zero = torch.zeros(agent.architecture.hidden)
    features = {cell: own[0].sum(0).relu() for cell, own in vectors.items()}
    for layer, mixer in enumerate(agent.actor.mixers, 1):
        heard = {
            cell: torch.stack([sum(features.get(n, zero) for n in line(cell, w)) for w in lines])
            for cell in features
        }
        features = {
            cell: (own + mixer((vectors[cell][layer] * heard[cell]).sum(0))).relu()
            for cell, own in features.items()
        }
    rows = torch.stack([zero, *features.values()])
    summary = torch.cat([SUM_SCALE * rows.sum(0), rows.amax(0)])
    query = agent.actor.query(summary)
    logits = [features[cell] @ query[:-1] if cell in features else query[-1] for cell in board]
    return torch.stack(logits), agent.values(summary)


@pytest.mark.parametrize(("shape", "hidden"), [((7, 10), 32), ((5, 3), 64)])
def test_it_gives_what_its_definition_says(shape, hidden):
    agent, boards = agent_of(hidden), boards_of(*shape)
    with torch.no_grad():
        for planes, *found in zip(boards, *outputs(agent, boards), strict=True):
            torch.testing.assert_close(
                tuple(found), by_definition(agent, planes), atol=1e-4, rtol=0
            )


@pytest.mark.parametrize(("hidden", "layers"), [(32, 2), (64, 1), (32, 0)])
def test_the_kernels_give_the_outputs_and_gradients_of_torchs_operators(
    hidden, layers, monkeypatch
):
    agent, boards = agent_of(hidden, layers), boards_of(8, 11)

    def with_gradients():
        logits, values = outputs(agent, boards)
        loss = logits.sin().mean() + values.square().mean()
        return logits, values, *torch.autograd.grad(loss, list(agent.parameters()))

    by_kernels = with_gradients()
    monkeypatch.setattr(Lines, "suits_kernels", False)
    torch.testing.assert_close(by_kernels, with_gradients(), atol=1e-5, rtol=1e-3)


def test_a_turned_board_gets_the_same_answers_turned():
    agent, boards = agent_of(), boards_of(8, 11)
    logits, values = outputs(agent, boards)
    for turn in (lambda x: x.flip(-1), lambda x: x.flip(-2), lambda x: x.mT):
        wanted = turn(logits.view(-1, 8, 11)).flatten(1), values
        torch.testing.assert_close(outputs(agent, turn(boards)), wanted, atol=1e-4, rtol=0)


@kernel
def evaluate_first(network, rules, states, mask):
    return network.evaluate(rules, states[0], mask, True)


@pytest.mark.parametrize(
    ("options", "hidden"), [({"size": 26}, 32), ({"width": 5, "height": 7}, 64)]
)
def test_inside_a_search_it_gives_what_torch_does_with_the_weights_of_now(options, hidden):
    game, rng = gridplay.make_game("gomoku", **options), np.random.default_rng(0)
    policy, state = NetworkPolicy(agent_of(hidden), reads="board"), game.new_state()
    mask = np.zeros(game.num_actions, np.int8)
    for move in range(30):
        if move % 10 == 0:
            policy.agent.actor.patterns.pairs.bias.data += 0.05
            network = policy.in_search(game)
        value = evaluate_first(network, game.rules, state.batch.records, mask)
        priors, values = policy.evaluate(state.batch.observe("board"), state.batch.masks())
        assert value == pytest.approx(values[0], abs=1e-4)
        assert network.priors == pytest.approx(priors[0], rel=1e-3, abs=1e-9)
        after = state.result(rng.choice(state.legal_actions()))
        state = state if after.terminal else after


def test_a_hook_is_heard_in_a_search():
    policy, game, calls = (
        gridplay.load("pretrained", game="gomoku"),
        gridplay.make_game("gomoku"),
        [],
    )
    policy.prepare(game)
    policy.network.agent.actor.mixers[0].register_forward_hook(lambda *_: calls.append(1))
    assert policy.analyze(game.new_state(), make_rngs([0])).stats.simulations + 1 == len(calls)


def test_it_learns_four_in_a_row_and_then_plays_a_larger_board():
    env = {"size": 6, "connect": 4, "opponent": "random"}
    settings = {"network": "lines", "hidden": 20, "layers": 1, "minibatch": 128, "steps": 6000}
    run = gridplay.train("gomoku", "ppo", env=env, segment_steps=8, **settings)
    assert run.policy.agent.architecture.hidden == 32
    assert gridplay.evaluate("gomoku", run.path, 100, env={"size": 9}).mean > 0.9


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("gomoku", {"env": {"skills": True}}, r"two planes.*not \[6, 6, 6\] and 72 actions"),
        ("gomoku", {"env": {"observation": "threats"}}, "planes of zeros and ones"),
        ("gomoku", {"layer_norm": True}, "neither a layer_norm"),
        ("snake", {"env": {"observation": "board"}}, "network=lines needs"),
    ],
)
def test_what_it_cannot_read_is_refused(game, settings, message):
    with pytest.raises(UsageError, match=message):
        gridplay.train(game, "ppo", **BRIEFLY | settings)
