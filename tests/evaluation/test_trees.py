"""`analyze --tree`, against searches that are written out here."""

import math

import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.evaluation.search_trees import positions, tree_json
from gridplay.policies.specs import prepared_policy
from gridplay.scripts.main import main
from helpers import run_json

NOUGHTS = gridplay.make_game("gomoku", size=3, connect=3)
SEVEN = gridplay.make_game("gomoku", size=7).new_state().result(24).result(25)
CONTACT = gridplay.make_game("wargame", scenario="duel").from_text(
    "x1: infantry\no1: infantry\no2: artillery\n.x1 . . .o1 .o2 . .\n" + ".......\n" * 4
)


def analyze(spec, state, size=100_000):
    analysis = prepared_policy(spec, state.game).analyze(state, make_rngs([0]), size)
    return analysis, analysis.tree and tree_json(analysis.tree, state)


def nodes_of(node):
    return [node, *(each for child in node["children"] for each in nodes_of(child))]


def textbook(state, me, alpha, beta, seen, action=None):
    """Alpha-beta with a maximiser and a minimiser. Notes each call's action, window and value."""
    seen.append(call := [action, alpha, beta])
    best, skipped = state.utility(me), []
    if not state.terminal:
        best, skipped = -math.inf if state.player == me else math.inf, state.legal_actions()
    while skipped and alpha < beta:
        move = skipped.pop(0)
        value = textbook(state.result(move), me, alpha, beta, seen, move)
        if state.player == me:
            best, alpha = max(best, value), max(alpha, value)
        else:
            best, beta = min(best, value), min(beta, value)
    # The quicker of two wins is better, as in the search.
    depth = sum(len(each) == 3 for each in seen) - 1
    best *= 1000 - depth if state.terminal else 1
    call += [best, list(map(state.game.action_name, skipped))]
    return best


@pytest.mark.parametrize(
    "state",
    [
        NOUGHTS.new_state().result(4).result(0).result(8),
        gridplay.make_game("nim", pile=10).new_state(),
    ],
    ids=["the second player", "repeated turns"],
)
def test_alpha_betas_tree_is_the_textbooks(state):
    def shown(value):
        return None if math.isinf(value) else (value > 0) - (value < 0)

    textbook(state, state.player, -math.inf, math.inf, seen := [])
    nodes = nodes_of(analyze("alphabeta:depth=full,ordering=false", state)[1])
    assert [
        [node["action"], node["alpha"], node["beta"], node["value"], node.get("skipped", [])]
        for node in nodes
    ] == [[action, *map(shown, numbers), skipped] for action, *numbers, skipped in seen]
    assert [node["order"] for node in nodes] == list(range(len(seen)))
    assert any(node.get("cut") for node in nodes) == (state.game == NOUGHTS)  # Nim's best is last


@pytest.mark.parametrize(
    ("spec", "state"),
    [
        ("minimax:depth=2", SEVEN),
        ("alphabeta:depth=3", SEVEN),
        ("alphabeta:depth=2,evaluation=random,playouts=5", SEVEN),
        ("alphabeta:nodes=700", SEVEN),
        ("mcts:simulations=300", SEVEN),
        ("pretrained:simulations=40", SEVEN),
        ("expectimax:depth=3", CONTACT),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_recording_changes_nothing_and_a_truncated_tree_is_part_of_the_whole(spec, state):
    def outcome(analysis):
        return analysis.action, analysis.value, analysis.stats.nodes, analysis.stats.cutoffs

    def facts(node):
        return node["order"], node["name"], node["value"]

    (plain, none), (whole, tree), (part, small) = (analyze(spec, state, n) for n in (0, 10**5, 35))
    assert none is None
    assert outcome(plain) == outcome(whole) == outcome(part)
    searched = [node for node in nodes_of(tree) if not node["name"].startswith("replies")]
    assert "nodes=" in spec or len(searched) == 1 + plain.stats.nodes
    assert not any(node["truncated"] for node in nodes_of(tree))
    assert len(nodes_of(small)) == 35
    assert any(node["truncated"] for node in nodes_of(small))
    assert {facts(node)[1:] for node in nodes_of(small)} <= {facts(n)[1:] for n in nodes_of(tree)}
    values = {child["action"]: child["value"] for child in tree["children"]}
    assert all(values[each.action] == pytest.approx(each.value) for each in plain.candidates)


def test_a_truncated_minimax_keeps_its_top_levels_whole():
    whole, small = (analyze("minimax:depth=3", SEVEN, size)[1] for size in (10**5, 100))
    assert [(each["order"], each["value"]) for each in small["children"]] == [
        (each["order"], each["value"]) for each in whole["children"]
    ]


def test_under_a_clock_the_tree_is_that_of_the_move_played():
    analysis, tree = analyze("alphabeta:seconds=0.01", SEVEN, 200)
    assert tree["value"] == analysis.value
    analysis, tree = analyze("mcts:seconds=0.01", SEVEN, 200)
    assert tree["visits"] == analysis.stats.simulations


def test_visits_add_up_and_a_win_is_worth_most_to_the_root():
    state = NOUGHTS.new_state().result(0)
    analysis, tree = analyze("mcts:simulations=500", state)
    assert tree["visits"] == 500 == sum(child["visits"] for child in tree["children"])
    for (_, _, position), node in zip(positions(analysis.tree, state), nodes_of(tree), strict=True):
        if position.terminal:
            assert node["value"] == pytest.approx(position.utility(1), abs=0.002)
        elif node is not tree:
            assert node["visits"] == 1 + sum(child["visits"] for child in node["children"])


@pytest.mark.parametrize("enemy", ["uniform", "greedy", "minimax"])
def test_expectimax_sums_its_terms_and_weighs_the_replies(enemy):
    tree = analyze(f"expectimax:depth=3,enemy={enemy},prune=none", CONTACT)[1]
    assert tree["T"] == max(plan["T"] for plan in tree["children"])
    for plan in tree["children"]:
        terms = plan["children"]
        assert plan["T"] == pytest.approx(plan["rho"] + sum(term["value"] for term in terms))
        for term in terms:
            replies = [(each["probability"], each["value"]) for each in term["children"]]
            assert sum(chance for chance, _ in replies) == pytest.approx(1)
            assert sum(map(math.prod, replies)) == pytest.approx(term["value"])


def test_the_command_compares_two_searches_and_says_where_it_truncates(capsys):
    line = "analyze gomoku alphabeta:depth=2 --moves b2 --tree --env size=3 connect=3"
    found = run_json(capsys, f"{line} --compare minimax:depth=2")
    assert found["tree_nodes"] < found["compared"]["tree_nodes"] == 1 + 8 + 8 * 7
    assert found["tree"]["value"] == found["compared"]["tree"]["value"] == found["value"]
    assert main([*line.split(), "--tree-size", "12"]) == 0
    out = capsys.readouterr().out
    assert "truncated to 12 nodes" in out
    assert "| | cut: " in out
    assert main(["analyze", "nim", "random", "--tree"]) == 2
    assert "gives no tree" in capsys.readouterr().err
