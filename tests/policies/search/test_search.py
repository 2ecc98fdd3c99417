"""The generic searches, against the textbook's and the papers' forms, and against solved games."""

import functools
import math
import pickle
import zlib

import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.search import gumbel, simulations, uct
from gridplay.policies.search.chance import NoChance, Payoff
from gridplay.policies.search.evaluations import Scratch
from gridplay.policies.search.heuristics import heuristics_for
from gridplay.policies.specs import prepared_policy
from helpers import TWO_PLAYER_GAMES

TIC_TAC_TOE = gridplay.make_game("gomoku", size=3, connect=3)
NINE = gridplay.make_game("gomoku", size=9)


def analyze(spec, state, seed=0):
    return prepared_policy(spec, state.game).analyze(state, make_rngs([seed]))


def after(game, *actions):
    return functools.reduce(gridplay.State.result, actions, game.new_state())


def random_positions(game, count, moves):
    rng, found = np.random.default_rng(0), []
    while len(found) < count:
        state = game.new_state()
        for _ in range(rng.integers(*moves)):
            state = state if state.terminal else state.result(rng.choice(state.legal_actions()))
        found += [] if state.terminal else [state]
    return found


@functools.cache
def true_value(state):
    """For player 0, by the textbook's minimax."""
    if state.terminal:
        return state.utility(0)
    values = [true_value(state.result(action)) for action in state.legal_actions()]
    return max(values) if state.player == 0 else min(values)


@pytest.mark.parametrize("name", ["minimax", "alphabeta"])
@pytest.mark.parametrize(
    ("game", "moves"),
    [
        (gridplay.make_game("nim", pile=10), (0, 5)),
        (TIC_TAC_TOE, (3, 8)),
        (gridplay.make_game("gomoku", size=3, connect=3, skills=True), (5, 9)),
    ],
    ids=["repeated turns", "tic-tac-toe", "skills"],
)
def test_full_depth_finds_the_true_value_and_a_line_that_reaches_it(name, game, moves):
    for state in random_positions(game, 20, moves):
        analysis = analyze(f"{name}:depth=full", state)
        assert analysis.value == true_value(state) * (1 - 2 * state.player)
        end = functools.reduce(gridplay.State.result, analysis.line, state)
        assert end.terminal
        assert end.utility(state.player) == analysis.value


@pytest.mark.parametrize(
    ("width", "height", "connect", "value"),
    [(3, 3, 3, 0), (4, 3, 3, 1), (4, 4, 3, 1), (4, 4, 4, 0)],
)
def test_solved_games(width, height, connect, value):
    game = gridplay.make_game("gomoku", width=width, height=height, connect=connect)
    assert analyze("alphabeta:depth=full", game.new_state()).value == value


def test_minimax_visits_the_whole_tree_of_tic_tac_toe():
    stats = analyze("minimax:depth=full", TIC_TAC_TOE.new_state()).stats
    assert (stats.nodes + 1, stats.cutoffs) == (549_946, 0)


def textbook_alpha_beta(state, alpha, beta, ply):
    """The value for player 0, which favours a quick win, and the positions that it examined."""
    if state.terminal:
        return state.utility(0) * (100 - ply), 0
    values, nodes = [], 0
    for action in state.legal_actions():
        value, below = textbook_alpha_beta(state.result(action), alpha, beta, ply + 1)
        values, nodes = [*values, value], nodes + 1 + below
        alpha, beta = (alpha, min(beta, value)) if state.player else (max(alpha, value), beta)
        if alpha >= beta:
            break
    return min(values) if state.player else max(values), nodes


@pytest.mark.parametrize(
    "game", [TIC_TAC_TOE, gridplay.make_game("nim", pile=10)], ids=["gomoku", "nim"]
)
def test_alpha_beta_cuts_where_the_textbook_does_and_wins_as_soon(game):
    for state in random_positions(game, 6, (2, 4)):
        value, nodes = textbook_alpha_beta(state, -math.inf, math.inf, 0)
        found = analyze("alphabeta:depth=full,ordering=false", state)
        assert found.stats.nodes == nodes
        assert value == 0 or len(found.line) == 100 - abs(value)


@pytest.mark.parametrize("name", [n for n in TWO_PLAYER_GAMES if not gridplay.make_game(n).chance])
def test_pruning_and_ordering_change_no_value(name):
    nodes = np.zeros(3)
    for state in random_positions(gridplay.make_game(name), 8, (2, 12)):
        specs = ("minimax:depth=2", "alphabeta:depth=2", "alphabeta:depth=2,ordering=false")
        plain, pruned, unordered = found = [analyze(spec, state) for spec in specs]
        assert plain.value == pruned.value == unordered.value
        assert plain.action == pruned.action
        nodes += [analysis.stats.nodes for analysis in found]
    assert nodes[1] < nodes[0] >= nodes[2]


def test_only_a_value_that_pruning_may_have_raised_is_called_a_bound():
    state = after(NINE, 40, 41, 31)
    assert (
        analyze("alphabeta:depth=1", state).candidates
        == analyze("minimax:depth=1", state).candidates
    )
    exact = {each.action: each.value for each in analyze("minimax:depth=3", state).candidates}
    for each in analyze("alphabeta:depth=3", state).candidates:
        assert each.value >= exact[each.action] if each.notes else each.value == exact[each.action]


def test_ordering_saves_nodes():
    state = after(NINE, 40, 41, 31, 49, 32)
    ordered, unordered = (analyze(f"alphabeta:depth=3,ordering={on}", state) for on in (1, 0))
    assert ordered.stats.nodes < unordered.stats.nodes / 2


@pytest.mark.parametrize(
    "spec",
    [
        "greedy",
        "minimax",
        "alphabeta:nodes=3000",
        "mcts:rollout=tactical",
        "mcts:simulations=30000",
    ],
)
def test_a_win_is_taken_and_a_loss_is_stopped(spec):
    fours = [0, 72, 1, 73, 2, 74, 3]
    assert analyze(spec, after(NINE, *fours)).action == 4
    assert analyze(spec, after(NINE, *fours, 75)).action == 4
    assert analyze(spec, after(NINE, *fours, 75, 40)).action == 76


def test_greedy_stops_one_of_two_wins():
    assert analyze("greedy", after(NINE, 38, 0, 39, 8, 40, 72, 41)).action in (37, 42)


def test_a_block_and_its_stone_are_one_unit_of_depth():
    game = gridplay.make_game("gomoku", size=9, skills=True)
    line = analyze("greedy", after(game, 38, 0, 39, 8, 40, 72, 41)).line
    assert line in ([81 + 37, 42], [81 + 42, 37])


def test_runs_are_worth_more_when_longer_and_open():
    def value(*actions):  # of the first player's last stone
        found = analyze("minimax:depth=1", after(NINE, *actions[:-1])).candidates
        return next(each.value for each in found if each.action == actions[-1])

    open_three, closed_three = value(39, 0, 40, 80, 41), value(39, 38, 40, 80, 41)
    assert open_three > closed_three > value(39, 38, 40, 42, 41)
    assert open_three > value(39, 0, 40)


@pytest.mark.parametrize("rollout", ["random", "tactical"])
@pytest.mark.parametrize(
    "game", [TIC_TAC_TOE, gridplay.make_game("nim", pile=8)], ids=["gomoku", "nim"]
)
def test_mcts_converges_on_a_best_move(rollout, game):
    simulations = 5000 if game is TIC_TAC_TOE else 300
    for state in random_positions(game, 6, (2, 6)):
        analysis = analyze(f"mcts:simulations={simulations},rollout={rollout}", state)
        assert true_value(state.result(analysis.action)) == true_value(state)
        assert sum(each.notes["visits"] for each in analysis.candidates) == simulations


@pytest.mark.parametrize("exploration", [0.5, 1, 4])
def test_uct_visits_two_arms_of_known_value_as_ucb1_does(exploration):
    state = TIC_TAC_TOE.from_text("player: 1\nXX.\nOOX\nXO.")
    means, visits = {2: 0, 8: -1}, {2: 1, 8: 1}  # the block draws, and the other move loses
    for total in range(2, 500):
        bounds = {a: means[a] + exploration * math.sqrt(math.log(total) / visits[a]) for a in means}
        visits[max(bounds, key=bounds.get)] += 1
    found = analyze(f"mcts:simulations=500,exploration={exploration}", state)
    assert {each.action: each.notes["visits"] for each in found.candidates} == visits


def test_random_selection_measures_the_win_rate_of_random_play():
    # Of random games of tic-tac-toe the first player wins 737/1260 and loses 121/420.
    found = analyze("mcts:simulations=90000,selection=random", TIC_TAC_TOE.new_state()).candidates
    assert np.mean([each.value for each in found]) == pytest.approx(
        737 / 1260 - 121 / 420, abs=0.012
    )
    assert found[0].action == 4


def test_a_full_tree_stops_growing_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(uct, "MAX_NODES", 40)
    analysis = analyze("mcts:simulations=3000", after(TIC_TAC_TOE, 0, 3, 1, 4))
    assert (analysis.action, analysis.stats.simulations) == (2, 3000)


@pytest.mark.parametrize("name", ["minimax", "alphabeta", "mcts"])
def test_a_node_budget_is_kept_and_repeats_whatever_came_before(name):
    policy, state = prepared_policy(f"{name}:nodes=2500", NINE), after(NINE, 40, 41)
    first = policy.analyze(state, make_rngs([1]))
    policy.analyze(after(NINE, 3), make_rngs([2]))
    for same in (policy, pickle.loads(pickle.dumps(policy))):
        again = same.analyze(state, make_rngs([1]))
        assert (again.candidates, again.stats.nodes) == (first.candidates, 2500)
    assert analyze(f"{name}:nodes=1", state).action in state.legal_actions()


@pytest.mark.parametrize("spec", ["minimax:depth=full", "mcts:simulations=2000000000"])
def test_the_clock_ends_a_search_that_would_not_end(spec):
    assert analyze(f"{spec},seconds=0.01", NINE.new_state()).action in range(81)


def test_a_search_says_which_games_it_cannot_play():
    with pytest.raises(gridplay.UsageError, match="unknown tetris policy 'minimax'"):
        gridplay.evaluate("tetris", "minimax")
    with pytest.raises(gridplay.UsageError, match="choose from runs, tactical, random"):
        gridplay.evaluate("gomoku", "mcts:rollout=clever")


def made_up_network(state):
    """A prior and a value that depend on the position alone."""
    rng = np.random.default_rng(zlib.crc32(state.to_text().encode()))
    prior = rng.random(state.game.num_actions) ** 4 * state.batch.masks()[0]
    return (prior / prior.sum()).astype(np.float32), rng.uniform(-1, 1)


class PapersNode:
    """A node of Danihelka et al.'s search, in plain NumPy, for players who alternate."""

    def __init__(self, state):
        self.state, self.children = state, {}
        self.prior, self.value = made_up_network(state)
        self.results = [self.value]

    def improved(self):
        """The improved policy, the completed q's, and the visits."""
        visits, q = np.zeros((2, len(self.prior)))
        for action, child in self.children.items():
            visits[action], q[action] = len(child.results), -np.mean(child.results)
        mean = np.average(q, weights=self.prior * (visits > 0)) if self.children else 0
        q[visits == 0] = (self.value + visits.sum() * mean) / (1 + visits.sum())
        weights = self.prior * np.exp((50 + visits.max()) * 0.1 * q / max(np.ptp(q), 0.02))
        return weights / weights.sum(), q, visits

    def simulate(self, action=None):
        if action is None:
            policy, _, visits = self.improved()
            action = np.argmax(policy - visits / (1 + visits.sum()))
        if action in self.children:
            self.children[action].simulate()
        else:
            self.children[action] = PapersNode(self.state.result(action))
        self.results.append(-self.children[action].results[-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_gumbel_search_is_the_papers(seed):
    # No line is deep enough to come near a win, so screening has no part in it.
    game, rngs = gridplay.make_game("gomoku", size=7, connect=7), make_rngs([0])
    state, noise = after(game, seed), np.random.default_rng(seed).gumbel(size=49)
    root, contenders = PapersNode(state), state.legal_actions()
    for keep, visits_each in ((8, 2), (4, 4), (2, 8), (1, 0)):  # 48 simulations in three rounds
        policy, q, _ = root.improved()
        contenders = sorted(contenders, key=lambda a: -noise[a] - math.log(policy[a]))[:keep]
        for action in contenders * visits_each:
            root.simulate(action)

    trees, scratch = simulations.Trees.of(game, 1, 48), Scratch.of(game)
    schedule = simulations.Schedule(8, 48, True, True, False, Payoff())
    simulations.set_root(trees, state.batch.records.copy(), rngs, 1.0, Payoff())
    trees.noise[0] = noise
    for _ in range(1 + 48):
        simulations.descend(
            game.rules,
            NoChance(),
            heuristics_for(game).ordering,
            trees,
            schedule,
            scratch,
            rngs,
        )
        prior, value = made_up_network(game.state_of(trees.states[0, trees.roots[0].leaf]))
        simulations.expand(
            trees, schedule, np.array([0]), prior[None], np.array([value], np.float32)
        )
    actions, policies, values = np.zeros(1, int), np.zeros((1, 49), np.float32), np.zeros(1)
    gumbel.conclude(trees, actions, policies, values)
    assert actions.tolist() == contenders
    assert policies[0] == pytest.approx(policy, rel=1e-4)
    assert values[0] == pytest.approx(policy @ q, abs=1e-5)
