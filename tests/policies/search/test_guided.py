"""The Gumbel search, and the symmetries that AlphaZero uses."""

from functools import reduce

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rectangles import symmetries_of, turnings_of
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.core.state import States
from gridplay.policies.search import guided, gumbel
from gridplay.policies.search.chance import Payoff
from gridplay.policies.search.guided import GuidedSearch
from gridplay.policies.search.minimax import AlphaBeta
from gridplay.policies.search.nodes import NONE, Trees


class Fixed(gridplay.Policy):
    """In place of a network: the same prior and value everywhere."""

    reads, objective = "board", ""

    def __init__(self, weights=1.0):
        self.weights, self.calls = weights, 0

    def in_search(self, game):
        return None

    def payoff(self, game):
        return Payoff()

    def evaluate(self, observations, masks):
        self.calls += len(masks)
        priors = (masks * self.weights).astype(np.float32)
        return priors / priors.sum(1, keepdims=True), np.zeros(len(masks), np.float32)


def search(weights=1.0, **options):
    return GuidedSearch(**options).guided_by(Fixed(weights))


def copies(state, count):
    return States(state.game, state.batch.records.repeat(count))


def wins(state):
    """Whether the player to move can force a win."""
    results = map(state.result, state.legal_actions())
    return any(each.terminal or wins(each) == (each.player == state.player) for each in results)


@pytest.mark.parametrize("pile", range(1, 9))
def test_with_no_knowledge_it_solves_nim_through_repeated_turns(pile):
    state = gridplay.make_game("nim", pile=pile).new_state()
    found = search(simulations=300).analyze(state, make_rngs([0]))
    after = state.result(found.action)
    assert wins(state)
    assert after.terminal or wins(after) == (after.player == state.player)
    assert found.value > 0.5


@pytest.mark.parametrize("considered", [8, None])
def test_a_settled_node_has_the_result_that_minimax_gives(considered):
    game = gridplay.make_game("gomoku", size=3, connect=3)
    policy = search(simulations=2000, considered=considered)
    policy.analyze(game.new_state().result(1), make_rngs([0]))
    trees, results = policy.memory(game, policy._one_tree), set()
    solver = AlphaBeta(depth="full")
    nodes = trees.nodes[0, : trees.roots[0].used]
    for node, state in zip(nodes, States(game, trees.states[0, : len(nodes)]), strict=True):
        if node["settled"] and node["child"] != NONE:
            assert node["guess"] == solver.analyze(state, make_rngs([0])).value
            results.add(node["guess"])
    assert results == {-1, 0, 1}


def test_a_kept_subtree_is_whole_and_only_serves_its_own_position():
    game, policy = (
        gridplay.make_game("gomoku", size=5, connect=4),
        search(simulations=40, noise=True),
    )
    states, trees = copies(game.new_state(), 6), Trees.of(game, 6, 120)
    for move in range(5):
        actions = policy.go_on(states, make_rngs(range(move, move + 6)), trees).actions
        for tree, action in enumerate(actions):
            nodes = trees.nodes[tree, : trees.roots[tree].used]
            held = States(game, trees.states[tree])
            assert len(nodes) > 5 and held[0] == states[tree].result(action)
            for index, node in enumerate(nodes):
                children, child = [], node["child"]
                while child != NONE:
                    assert held[child] == held[index].result(nodes[child]["action"])
                    children, child = [child, *children], nodes[child]["sibling"]
                assert children == np.flatnonzero(nodes["parent"] == index).tolist()
                assert node["settled"] or node["visits"] == 1 + nodes["visits"][children].sum()
        states = states.after(actions, make_rngs(range(6)))
    other, rngs = copies(game.new_state().result(7), 6), make_rngs(range(6))
    kept, fresh = policy.go_on(other, rngs.copy(), trees), policy.decide(other, rngs)
    assert all(np.array_equal(*pair) for pair in zip(kept, fresh, strict=True))


def test_it_takes_a_win_that_the_prior_rules_out_and_blocks_one():
    game = gridplay.make_game("gomoku", size=3, connect=3)
    win, block = game.from_text("XX.\nOO.\n..."), game.from_text("X..\nOO.\n.X.")
    assert search(np.arange(9) != 2, simulations=2).analyze(win, make_rngs([0])).action == 2
    assert search(np.arange(9) != 5, simulations=1).analyze(block, make_rngs([0])).action == 5


def test_screening_drops_only_actions_that_lose_at_once():
    game, rng = (
        gridplay.make_game("gomoku", size=4, connect=3, skills=True),
        np.random.default_rng(0),
    )

    def can_win(state):
        return any(state.result(a).utility(state.player) == 1 for a in state.legal_actions())

    state, dropped = game.new_state(), 0
    for _ in range(150):
        kept = search(simulations=1).decide(state.batch, make_rngs([0])).policies[0].nonzero()[0]
        assert set(kept) <= set(state.legal_actions())
        if can_win(state):
            assert all(state.result(action).utility(state.player) == 1 for action in kept)
        else:
            for after in map(state.result, set(state.legal_actions()) - set(kept)):
                assert after.player != state.player and can_win(after)
                dropped += 1
        state = state.result(rng.choice(state.legal_actions()))
        state = game.new_state() if state.terminal else state
    assert dropped > 100


def test_sequential_halving_shares_out_exactly_its_simulations():
    policy = search(simulations=48, considered=8)
    found = policy.analyze(gridplay.make_game("gomoku", size=9).new_state(), make_rngs([0]))
    # Three rounds of 16: 2 each for eight actions, 4 more for four, 8 more for two.
    assert sorted(each.notes["visits"] for each in found.candidates) == [2] * 4 + [6] * 2 + [14] * 2
    assert (found.stats.simulations, policy.network.calls) == (48, 49)


def tic_tac_toe_positions(count):
    game, rng = gridplay.make_game("gomoku", size=3, connect=3), np.random.default_rng(0)
    for stones in rng.integers(1, 5, count):
        yield reduce(gridplay.State.result, rng.permutation(9)[:stones].tolist(), game.new_state())


def test_a_long_search_plays_as_minimax_does_and_stops_once_it_knows():
    solver, policy = AlphaBeta(depth="full"), search(simulations=1000)
    for state in tic_tac_toe_positions(25):
        found, truth = (each.analyze(state, make_rngs([0])) for each in (policy, solver))
        assert -solver.analyze(state.result(found.action), make_rngs([0])).value == truth.value
        assert found.value == pytest.approx(truth.value, abs=0.1)
        assert found.stats.simulations < 1000 or truth.value == 0


def test_a_long_search_visits_equal_actions_by_their_flattened_priors():
    state, prior = gridplay.make_game("gomoku", size=6, connect=6).new_state(), np.arange(1.0, 37)
    found = search(prior, simulations=3000).decide(state.batch, make_rngs([0]))
    assert found.policies[0][8:] == pytest.approx((prior**0.75 / sum(prior**0.75))[8:], abs=0.002)
    first = search(prior, simulations=1000).analyze(state, make_rngs([0])).candidates[0]
    assert (first.action, first.notes["prior"]) == (35, pytest.approx(36 / prior.sum()))
    halved = search(prior, simulations=1000, considered=4).decide(state.batch, make_rngs([0]))
    assert halved.policies[0] == pytest.approx(prior / prior.sum())


@pytest.mark.parametrize(("limit", "is_kept"), [({"seconds": 60.0}, True), ({}, False)])
def test_only_on_a_clock_does_a_long_search_go_on_from_its_last_tree(limit, is_kept):
    game = gridplay.make_game("gomoku", size=6, connect=6)
    policy, state = search(0.5 ** np.arange(36), simulations=1000, **limit), game.new_state()
    trees = policy.memory(game, policy._one_tree)
    policy.decide(state.batch, make_rngs([0]))
    policy.decide(state.result(0).result(1).batch, make_rngs([0]))
    assert trees.nodes[0, 0]["visits"] == 1001
    assert (policy.stats.simulations < 1950) == is_kept
    nodes, held = trees.nodes[0, 1 : trees.roots[0].used], States(game, trees.states[0])
    assert held[0] == state.result(0).result(1)
    for index, node in enumerate(nodes, 1):
        assert held[index] == held[node["parent"]].result(node["action"])


def test_an_inner_node_takes_the_action_that_falls_furthest_short_of_the_improved_policy():
    game, policy = gridplay.make_game("gomoku", size=7), gridplay.load("pretrained", game="gomoku")
    policy.prepare(game)
    policy.analyze(game.new_state().result(24).result(25), make_rngs([0]))
    trees = policy.memory(game, policy._one_tree)
    nodes = trees.nodes[0, : trees.roots[0].used]
    for index in np.flatnonzero(~nodes["settled"])[1:]:
        gumbel._improve(trees, 0, index)
        shortfalls = np.where(trees.priors[0, index] > 0, trees.improved, -np.inf)
        children = nodes[nodes["parent"] == index]
        shortfalls[children["action"]] -= children["visits"] / nodes[index]["visits"]
        assert shortfalls[gumbel.inner_action(trees, 0, index)] == pytest.approx(shortfalls.max())


def test_where_values_are_equal_noise_draws_from_the_prior():
    state = gridplay.make_game("gomoku", size=3, connect=3).new_state()
    prior = np.arange(1, 10) / 45
    policy = search(prior, simulations=4, considered=4, noise=True)
    found = policy.decide(copies(state, 9000), make_rngs(range(9000)))
    assert np.bincount(found.actions) / 9000 == pytest.approx(prior, abs=0.015)
    assert found.policies[0] == pytest.approx(prior)


def test_a_games_verdict_does_not_depend_on_the_others(monkeypatch):
    states = copies(gridplay.make_game("gomoku", size=4, connect=3).new_state().result(5), 7)
    together = search(simulations=60, noise=True).decide(states, make_rngs(range(7)))
    monkeypatch.setattr(guided, "_TREES_BYTES", 1)
    apart = search(simulations=60, noise=True).decide(states, make_rngs(range(7)))
    assert all(np.array_equal(*pair) for pair in zip(together, apart, strict=True))
    assert len(set(together.values)) > 1


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("gomoku", {"size": 5, "connect": 4, "skills": True}, 8),
        ("gomoku", {"width": 6, "height": 4, "connect": 4}, 4),
        ("jiaqi", {}, 8),
    ],
)
def test_a_turned_game_is_the_same_game(name, options, count):
    game, rng = gridplay.make_game(name, **options), np.random.default_rng(0)
    symmetries = symmetries_of(game)
    assert len(np.unique(symmetries.cells, axis=0)) == count
    for cells, actions in zip(*symmetries, strict=True):
        state = turned = game.new_state()
        while not state.terminal:
            assert sorted(actions[turned.legal_actions()]) == state.legal_actions()
            action = rng.choice(turned.legal_actions())
            state, turned = state.result(actions[action]), turned.result(action)
            planes = state.observe().reshape(-1, len(cells))
            assert (planes[:, cells].ravel() == turned.observe().ravel()).all()
        assert (turned.terminal, turned.utility()) == (True, state.utility())


@pytest.mark.parametrize("kind", ["board", "points"])
def test_a_turned_observation_is_that_of_the_turned_game(kind):
    game, rng = gridplay.make_game("jiaqi"), np.random.default_rng(0)
    assert turnings_of(gridplay.make_game("gomoku"), "threats") == []
    for entries, actions in zip(*turnings_of(game, kind), strict=True):
        state = turned = game.new_state()
        while not state.terminal:
            assert (state.observe(kind).ravel()[entries] == turned.observe(kind).ravel()).all()
            action = rng.choice(turned.legal_actions())
            state, turned = state.result(actions[action]), turned.result(action)


def test_only_the_symmetries_that_keep_actions_on_their_cells_are_used(monkeypatch):
    game = gridplay.make_game("gomoku", size=4, connect=3)
    monkeypatch.setattr(type(game), "num_actions", 4)  # as if they were columns
    assert symmetries_of(game).actions.tolist() == [[0, 1, 2, 3], [3, 2, 1, 0]]
    monkeypatch.setattr(type(game), "action_cell", lambda self, action: None)
    with pytest.raises(gridplay.UsageError, match="action_cell"):
        symmetries_of(game)
