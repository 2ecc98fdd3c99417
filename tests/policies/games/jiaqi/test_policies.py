"""The evaluations, against sums worked out with the reference rules."""

import copy
import json
import random
from collections import Counter

import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.specs import prepared_policy
from gridplay.scripts.main import main
from references.jiaqi import POINTS, Reference, neighbours

GAME = gridplay.make_game("jiaqi")
TERMS = ("sandwich", "gun", "sandwich_threat", "gun_threat")


def explain(spec, state):
    return prepared_policy(spec, GAME).explain(state, make_rngs([0]))


def positions(seed, stride):
    """Every so many positions of a random game, and all from the 38th stone on."""
    reference, rng = Reference(), random.Random(seed)
    while not reference.end:
        if len(reference.board) % stride == 0 or len(reference.board) >= 38:
            yield reference, GAME.from_text(reference.text())
        reference, _ = reference.after(rng.choice(reference.legal()))


def in_stones(value):
    """Undo the squashing of an amount into -1..1."""
    return 4 * value / (1 - abs(value))


def best_line(reference, depth):
    """The mover's captures less the opponent's, over `depth` moves and one reply."""
    return max(move_sum(reference, point, depth) for point in reference.legal())


def move_sum(reference, point, depth):
    after, taken = reference.after(point)
    if depth == 0:
        return taken
    if after.end:
        return 1000 * after.score * (1 - 2 * reference.player)
    return taken + best_line(after, depth - 1) * (1 if after.player == reference.player else -1)


def test_static_scores_a_move_by_its_attack_and_the_best_reply():
    seen = Counter()
    for reference, state in [each for seed in range(3) for each in positions(seed, 9)]:
        for move in explain("static", state).candidates:
            expected = move_sum(reference, POINTS[move.action], 1)
            if abs(expected) < 1000:
                assert in_stones(move.value) == pytest.approx(expected)
                assert (tuple(move.notes), sum(move.notes.values())) == (TERMS, expected)
                seen.update(name for name, amount in move.notes.items() if amount)
                seen["moves again"] += state.result(move.action).player == state.player
    assert all(seen[name] for name in [*TERMS, "moves again"])


@pytest.mark.parametrize("depth", [2, 3])
def test_captures_add_up_along_a_deeper_line(depth):
    late = [each for seed in range(3) for each in positions(seed, 5) if len(each[0].board) >= 35]
    found = [(best_line(each, depth), explain(f"static:depth={depth}", at)) for each, at in late]
    unproven = [(stones, analysis) for stones, analysis in found if abs(stones) < 500]
    assert len(unproven) > 10
    for stones, analysis in unproven:
        assert in_stones(analysis.value) == pytest.approx(stones)


def test_analyze_shows_the_four_terms(capsys):
    # X on e1 sandwiches c1 and then guns a3; O on i7 would then sandwich i5.
    moves = "a1,c1,i5,a3,b2,i3"
    assert main(["analyze", "jiaqi", "static", "--moves", moves, "--json"]) == 0
    found = {each["name"]: each for each in json.loads(capsys.readouterr().out)["candidates"]}
    assert [found["e1"][name] for name in TERMS] == [1, 1, -1, 0]


def worth(reference):
    """The positional evaluation as the game's page gives it, for the player to move."""
    sliding, player = len(reference.board) == 40, reference.player
    worths = {8: 0.25, 4: 0.4, 5: 0.6, 3: 0.7} if sliding else {8: 0.5, 4: 0.5, 5: 0.5, 3: 0.9}
    total = best_line(reference, 0) * (1.15 if sliding else 0.65)
    for side, sign in ((player, 1), (1 - player, -1)):
        stones = reference.stones(side)
        total += sign * sum(worths[len(neighbours(point))] for point in stones)
        if sliding:
            total += sign * 0.2 * len(set(stones) & set(neighbours(*reference.empty())))
        else:
            reference.player = side
            total += sign * 0.5 * sum(reference.after(point)[1] > 0 for point in reference.legal())
            reference.player = player
    return total


def test_positional_adds_material_points_and_mobility():
    for reference, state in positions(5, 12):
        for move in explain("positional", state).candidates:
            after, _ = reference.after(POINTS[move.action])
            if not after.end:
                sign = 1 if after.player == reference.player else -1
                assert in_stones(move.value) == pytest.approx(sign * worth(after))


def random_value(reference):
    """Player 0's expected result when both play at random, close to the slide limit."""
    if reference.end:
        return reference.score
    values = [random_value(reference.after(point)[0]) for point in reference.legal()]
    return sum(values) / len(values)


@pytest.mark.parametrize(
    "spec",
    ["montecarlo:simulations=30000", "alphabeta:evaluation=montecarlo,depth=1,playouts=9000"],
)
def test_monte_carlo_measures_each_moves_win_rate_under_random_play(spec):
    undecided = 0
    for reference in [each for seed in range(3) for each, _ in positions(seed, 40) if each.slides]:
        reference = copy.copy(reference)
        reference.slides = 397
        for move in explain(spec, GAME.from_text(reference.text())).candidates:
            expected = random_value(reference.after(POINTS[move.action])[0])
            assert move.value == pytest.approx(expected * (1 - 2 * reference.player), abs=0.05)
            undecided += abs(expected) < 0.8
    assert undecided


@pytest.mark.parametrize(
    ("stronger", "weaker", "games", "score"),
    [
        ("static", "random", 100, 0.98),
        ("hybrid:nodes=200", "montecarlo:nodes=200", 20, 0.8),
        ("expert:nodes=1500", "static", 20, 0.8),
    ],
)
def test_the_stronger_policy_wins(stronger, weaker, games, score):
    result = gridplay.arena("jiaqi", [stronger, weaker], games, workers=0)
    assert result.pairs[0].score >= score
    assert not any(each.forfeits for each in result.policies)


@pytest.mark.parametrize(
    ("spec", "depth"),
    [("static", 1), ("positional", 1), ("expert", 4), ("expert:depth=2", 2), ("static:nodes=1", 0)],
)
def test_default_depths(spec, depth):
    assert explain(spec, GAME.new_state()).stats.depth == depth
