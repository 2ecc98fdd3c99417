"""Networks inside the searches: the guided one, its budget, and a run's critic at the leaves."""

import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.learners import NetworkPolicy
from gridplay.policies.search.heuristics import heuristics_for
from gridplay.policies.specs import prepared_policy
from helpers import FIXTURES

CNN = FIXTURES / "run-1-alphazero-cnn"


def positions(game, count, seed=0):
    rng, state = np.random.default_rng(seed), game.new_state()
    for _ in range(count):
        yield state
        state = state.result(int(rng.choice(state.legal_actions())))
        state = game.new_state() if state.terminal else state


def value_by_torch(network, state):
    seen = torch.tensor(state.observe(network.reads)[None]).float()
    with torch.no_grad():
        return network.agent(seen, torch.tensor(state.batch.masks()).bool())[1].item()


@pytest.mark.parametrize("name", ["jiaqi", "wargame"])
def test_the_search_finds_the_same_inside_the_kernel_as_through_torch(name, monkeypatch):
    game = gridplay.make_game(name)
    policy, states = prepared_policy("pretrained:simulations=12", game), [*positions(game, 60)][::6]
    assert policy.network.in_search(game) is not None
    inside = [policy.analyze(state, make_rngs([0])) for state in states]
    monkeypatch.setattr(NetworkPolicy, "in_search", lambda *_: None)
    monkeypatch.setattr(NetworkPolicy, "_compiled", lambda *_: None)
    for state, found in zip(states, inside, strict=True):
        wanted = policy.analyze(state, make_rngs([0]))
        assert (found.action, found.value) == (wanted.action, pytest.approx(wanted.value, abs=1e-3))


def test_a_budget_is_used_unless_simulations_are_given():
    game = gridplay.make_game("jiaqi")

    def simulations(spec, nodes):
        policy = prepared_policy(spec, game).with_budget(nodes, None)
        return policy.analyze(game.new_state(), make_rngs([0])).stats.simulations

    assert simulations("pretrained", None) == 100
    assert simulations("pretrained", 700) == 700
    assert simulations("pretrained:simulations=100", 700) == 100
    assert simulations("pretrained:simulations=100", 7) == 7


@pytest.mark.parametrize("run", ["pretrained", CNN], ids=["in the kernel", "by torch"])
def test_a_search_of_one_ply_gives_each_move_the_critics_value(run):
    guided = gridplay.load(run, game="jiaqi" if run == "pretrained" else None)
    options = {k: v for k, v in guided.env_options.items() if k in ("width", "height", "connect")}
    game = gridplay.make_game(guided.trained_on, **options)
    policy = prepared_policy(f"minimax:depth=1,evaluation={run}", game).with_budget(10**6, None)
    guided.prepare(game)
    state = [*positions(game, 3)][-1]
    candidates = policy.analyze(state, make_rngs([0])).candidates
    wanted = [-value_by_torch(guided.network, state.result(each.action)) for each in candidates]
    assert len(set(wanted)) > 1
    assert [each.value for each in candidates] == pytest.approx(np.clip(wanted, -1, 1), abs=2e-3)


@pytest.mark.parametrize("search", ["greedy:", "alphabeta:", "mcts:simulations=50,"])
def test_each_generic_search_beats_random_by_a_critic_on_spawned_workers_too(search, request):
    if search == "greedy:":
        request.getfixturevalue("spawned")
    policies = [f"{search}evaluation=pretrained", "random"]
    assert gridplay.arena("jiaqi", policies, games=6, workers=1).pairs[0].wins >= 5


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (FIXTURES / "run-1", "a search needs values"),
        (CNN, "trained on gomoku"),
        ("no/run", "not a run"),
    ],
)
def test_a_run_that_cannot_evaluate_is_refused(run, message):
    with pytest.raises(UsageError, match=message):
        gridplay.evaluate("jiaqi", f"alphabeta:evaluation={run}", 1)


@pytest.mark.parametrize(
    ("name", "options"),
    [("jiaqi", {}), ("wargame", {"scenario": "duel"}), ("gomoku", {"size": 5, "connect": 4})],
)
def test_screening_is_spared_only_where_it_would_find_nothing(name, options):
    game = gridplay.make_game(name, **options)
    ordering, spared = heuristics_for(game).ordering, 0
    for state in positions(game, 48):
        if not ordering.may_end_soon(game.rules, state.record):
            spared += 1
            for after in map(state.result, state.legal_actions()):
                assert not after.terminal
                if after.player != state.player:
                    assert not any(after.result(each).terminal for each in after.legal_actions())
    assert 0 < spared < 48


@pytest.mark.usefixtures("no_pictures", "brief_calibration")
@pytest.mark.parametrize(
    ("algo", "settings"),
    [("ppo", {"shared_trunk": True, "activation": "tanh"}), ("dqn", {"scale_rewards": True})],
)
def test_one_players_network_gives_the_same_inside_the_kernel(algo, settings, monkeypatch):
    settings |= {"learning_starts": 0} if algo == "dqn" else {}
    env, small = {"size": 4, "observation": "centred"}, {"steps": 600, "num_envs": 4, "hidden": 16}
    run = gridplay.train("snake", algo, env=env, **small, **settings)
    game, policy = gridplay.make_game("snake", size=4), run.load(simulations=12)
    assert policy.network.in_search(game) is not None and policy.network.agent.value_units[1] != 1
    inside = [policy.analyze(state, make_rngs([0])).value for state in positions(game, 8)]
    monkeypatch.setattr(NetworkPolicy, "in_search", lambda *_: None)
    monkeypatch.setattr(NetworkPolicy, "_compiled", lambda *_: None)
    wanted = [policy.analyze(state, make_rngs([0])).value for state in positions(game, 8)]
    assert inside == pytest.approx(wanted, abs=1e-3)
