"""The plan algebra and `expectimax`, against brute force; and the searches' heuristics."""

import functools
import itertools
from collections import Counter

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.games.wargame import plans
from gridplay.policies.games.wargame.expectimax import Expectimax
from gridplay.policies.games.wargame.plans import STAY, UnitPlan, attack, compose, move
from gridplay.policies.search.base import Budget
from gridplay.policies.specs import prepared_policy
from references.wargame import Battle

MODELS = ["uniform", "greedy", "minimax"]
CRAMPED = """
turns = 6
map = '''
. f . . . ~ . . .
. . t . . . . f .
'''
blue = ["infantry a1", "artillery a2", "armour b2"]
orange = ["armour i1", "artillery i2", "infantry h1"]
units = { infantry.movement = 1, armour.movement = 2, artillery.movement = 1 }
"""


@functools.cache
def positions(scenario, count):
    """From games in which the planner makes half of the moves, so that the armies meet."""
    game, rng = gridplay.make_game("wargame", scenario=scenario), np.random.default_rng(0)
    found, state, planner = [], game.new_state(), Expectimax()
    while len(found) < count:
        planned = planner.analyze(state, make_rngs([0])).action
        state = state.result(planned if rng.random() < 0.5 else rng.choice(state.legal_actions()))
        state = game.new_state() if state.terminal else state
        found += [state] if rng.random() < 0.5 else []
    return found


def weigh(state, **options):
    return Expectimax(**options).weigh(state, Budget(options.get("nodes"), None))


def analyze(spec, state):
    return prepared_policy(spec, state.game).explain(state, make_rngs([0]))


def duel(rows, *lines):
    text = "\n".join([*lines, *rows, *["." * 7] * (5 - len(rows))])
    return gridplay.make_game("wargame", scenario="duel").from_text(text)


def test_words_with_the_same_effect_reduce_to_one_plan():
    steps = [move(0, 1), move(1, 0), move(0, 1), move(-1, 0)]
    reduced = {plans.reduce([*word, attack(1, 0)]) for word in itertools.permutations(steps)}
    assert reduced == {UnitPlan(0, 2, 1, 0)}
    assert plans.reduce([move(0, 1), move(0, -1)]) == plans.reduce([]) == STAY
    assert compose(attack(0, 1), STAY) == attack(0, 1)
    with pytest.raises(ValueError, match="ends a plan"):
        compose(attack(0, 1), move(0, 1))


def test_payoffs_add_along_the_states_passed_through_and_not_regardless_of_them():
    record = duel([".x1 f .o1 . . . ."], "x1: armour", "o1: armour").record.copy()
    step, blow = move(0, 1), attack(0, 1)
    whole, payoffs = plans.payoff(record, 0, compose(step, blow)), []
    for generator in (step, blow, blow):
        payoffs.append(plans.payoff(record, 0, generator))
        plans.carry_out(record, 0, generator)
    assert payoffs == [0, 5 - 3, 4 - 1]  # the same blow again is worth something else
    assert whole == sum(payoffs[:2])
    assert sum(payoffs) == record.points[0] - record.points[1]


def test_words_are_counted_as_the_reference_lists_them():
    for state in positions("skirmish", 150)[:30]:
        battle, record = Battle(state), state.record
        start = battle.units[battle.actor].cell
        walks = battle.field.walks(battle.units, battle.actor)
        expected = Counter(move(*np.subtract(path[-1], start).tolist()) for path in walks)
        counted = plans.count_walks(record, record.actor)
        assert {walk: counted[walk] for walk in expected} == expected


@pytest.mark.parametrize("enemy", MODELS)
@pytest.mark.parametrize(
    ("scenario", "depth", "count"),
    [
        ("duel", 1, 5),
        ("duel", 2, 12),
        ("skirmish", 2, 12),
        (CRAMPED, 2, 40),
        (CRAMPED, 3, 20),
        (CRAMPED, 4, 8),
    ],
    ids=["duel1", "duel2", "skirmish2", "cramped2", "cramped3", "cramped4"],
)
def test_every_plans_total_matches_brute_force(scenario, depth, count, enemy):
    for state in positions(scenario, 150)[5::3][:count]:
        battle, found = Battle(state), {}
        here = battle.units[battle.actor].cell
        for plan, _, total, *_ in weigh(state, depth=depth, enemy=enemy, prune="none")[0]:
            cell = (here[0] + plan.down, here[1] + plan.right)
            target = (cell[0] + plan.aim_down, cell[1] + plan.aim_right)
            found[cell, None if target == cell else target] = total
        exact = battle.field.worths(battle.units, battle.actor, depth, enemy)
        exact = {k: float(v) for k, v in exact.items() if k[0] == here or not battle.attacking}
        assert found == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("enemy", MODELS)
@pytest.mark.parametrize(
    ("scenario", "depth"),
    [("skirmish", 2), ("battle", 2), ("skirmish", 3), (CRAMPED, 2), (CRAMPED, 3), (CRAMPED, 4)],
    ids=range(6),
)
def test_the_bound_is_sound_and_saves_nodes(scenario, depth, enemy):
    nodes = np.zeros(2)
    for state in positions(scenario, 150):
        (full, spent), (pruned, less) = (
            weigh(state, depth=depth, enemy=enemy, prune=prune) for prune in ("none", "bound")
        )
        true = {verdict.plan: verdict.total for verdict in full}
        assert pruned[0] == full[0]
        assert all(verdict.total >= true[verdict.plan] - 1e-9 for verdict in pruned)
        nodes += spent.nodes, less.nodes
    assert nodes[1] < nodes[0] * (0.5 if depth == 2 and scenario != CRAMPED else 1)


def test_dropping_below_the_worst_total_can_lose_the_best_plan():
    shortfalls = []
    for state in positions("skirmish", 150) + positions("battle", 150):
        full, hasty = (weigh(state, prune=prune)[0] for prune in ("none", "worst"))
        shortfalls.append(full[0].total - hasty[0].total)
    assert min(shortfalls) > -1e-9
    assert max(shortfalls) > 0.01


def test_with_no_enemy_in_reach_it_advances_around_water():
    rows = [".x1 ~ . . . . .o1", ". ~ ~ ~ ~ ~ ."]
    analysis = analyze("expectimax:prune=none", duel(rows, "x1: infantry", "o1: infantry"))
    assert {candidate.value for candidate in analysis.candidates} == {0}
    assert analysis.action == 2 * 7 + 1


def test_it_explains_a_move_and_then_makes_the_attack_that_it_planned():
    state = duel([".x1 f .o1 . . . ."], "x1: armour", "o1: armour")
    analysis = analyze("expectimax:enemy=minimax", state)
    notes = analysis.candidates[0].notes
    assert (analysis.line[1:], notes["rho"], notes["attacks"]) == ([2], 5 - 3, "c1")
    assert analyze("expectimax:enemy=minimax", state.result(analysis.action)).action == 2


def test_a_budget_is_kept_and_nothing_carries_over():
    states = positions("battle", 150)[-20:]
    for nodes in (1, 50, 400):
        kept = Expectimax(nodes=nodes, depth=3)
        for state in states:
            analysis = kept.analyze(state, make_rngs([0]))
            assert analysis.stats.nodes <= nodes
            assert analysis.action in state.legal_actions()
            assert analysis.line == analyze(f"expectimax:nodes={nodes},depth=3", state).line


def test_a_unit_of_depth_is_one_sides_whole_turn():
    for state in positions("skirmish", 150)[:40]:
        for depth in (1, 2):
            line = analyze(f"alphabeta:depth={depth}", state).line
            seen = list(itertools.accumulate(line, gridplay.State.result, initial=state))
            handovers = [a.player != b.player for a, b in itertools.pairwise(seen)]
            assert seen[-1].terminal or (sum(handovers), handovers[-1]) == (depth, True)


@pytest.mark.parametrize(
    ("strong", "weak", "score"),
    [("expectimax", "random", 0.95), ("expert", "greedy", 0.6), ("greedy", "random", 0.95)],
)
def test_the_policies_rank_as_documented(strong, weak, score):
    result = gridplay.arena("wargame", [strong, weak], games=30, seed=1, workers=0)
    assert result.pairs[0].score >= score
    assert not any(standing.forfeits for standing in result.policies)
