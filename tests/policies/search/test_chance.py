"""Tree search with one player and with chance, held to games that are solved exactly."""

import re
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.specs import prepared_policy
from helpers import run_json

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")


@cache
def solved(pile, carried):
    """Each action's value. What follows a move counts `carried` times: -1 for two players."""

    def after(taken):
        return (
            np.sign(pile - taken + 0.5)
            if taken >= pile
            else carried * max(solved(pile - taken, carried))
        )

    return after(1), 0.75 * after(2) + 0.25 * after(3)


def analysis_of(spec, name, seed=0, tree_size=0, **options):
    game = gridplay.make_game(name, **options)
    return prepared_policy(spec, game).analyze(game.new_state(), make_rngs([seed]), tree_size)


@pytest.mark.parametrize(
    ("name", "carried"), [("dice", -1), ("hidden_dice", -1), ("solo_dice", 0.5)]
)
def test_mcts_finds_the_best_move_and_nearly_its_value(name, carried):
    for pile in range(2, 7):
        found = analysis_of(f"mcts:simulations=700,discount={abs(carried)}", name, pile=pile)
        exact = np.array(solved(pile, carried))
        assert exact[found.action] >= exact.max() - 1e-9
        assert found.value == pytest.approx(exact.max(), abs=0.15)


def test_listed_outcomes_all_come_and_are_weighed_exactly():
    found = analysis_of("mcts:simulations=6,selection=random", "dice", 1, tree_size=99, pile=2)
    sure, roll = sorted(found.tree.children, key=lambda node: node.action)
    assert "chance" in roll.notes and "chance" not in sure.notes
    assert [(each.notes["probability"], round(each.value)) for each in roll.children] == [
        (0.75, 1),
        (0.25, -1),
    ]
    assert roll.value == pytest.approx(0.5)


def test_the_discount_decides_between_a_reward_now_and_a_greater_one_later():
    for discount, action in ((0.9, 1), (0.4, 0)):  # 1 now, or 4 two moves later
        found = analysis_of(f"mcts:simulations=200,discount={discount}", "ladder", pile=3)
        assert found.action == action
        assert found.value == pytest.approx(max(1, 4 * discount**2), rel=0.1)


def untrained(name, algo, **settings):
    gridplay.train(name, algo, steps=1, network="mlp", out="run", **settings)
    return "./run:untrained=true,simulations={}".format


def test_the_size_of_the_rewards_changes_nothing():
    guided = untrained("solo_dice", "ppo", segment_steps=2)(40)
    for spec in ("mcts:simulations=100", guided):
        small, large = (analysis_of(spec, "solo_dice", stake=2.0**power) for power in (-20, 20))
        assert [each.notes for each in small.candidates] == [
            each.notes for each in large.candidates
        ]
        assert large.value == pytest.approx(small.value * 2**40)


def test_action_values_are_backed_up_as_expectimax_does():
    untrained("solo_dice", "td", gamma=0.5, learning_rate=0)
    policy = gridplay.load("run:simulations=300")
    for pile in (2, 3, 4):
        state = gridplay.make_game("solo_dice").from_text(f"left: {pile}\nrolls: 0")
        found = policy.analyze(state, make_rngs([0]))
        values = [each.value for each in sorted(found.candidates, key=lambda each: each.action)]
        assert values == pytest.approx(solved(pile, 0.5))


@pytest.mark.parametrize(("name", "carried"), [("hidden_dice", -1), ("solo_dice", 0.5)])
def test_alphazero_learns_the_solution(name, carried):
    settings = {"network": "mlp", "num_envs": 16, "simulations": 6, "strength_games": 0}
    settings |= {"gamma": abs(carried), "learning_rate": 0.01, "minibatch": 32, "segment_steps": 8}
    stake = 1.0 if carried < 0 else 500.0
    run = gridplay.train(name, "alphazero", steps=1500, env={"stake": stake}, **settings)
    logits, values = run.policy.module(np.eye(7)[1:, None, None])
    exact = np.array([solved(pile, carried) for pile in range(1, 7)])
    assert (exact.max(1) - exact[range(6), logits.argmax(1)]).max() < 0.05
    assert (values / stake).tolist() == pytest.approx(exact.max(1), abs=0.3)


@pytest.mark.parametrize("spec", ["mcts:simulations=60", "pretrained:simulations=20"])
@pytest.mark.parametrize("game", ["Snake", "Tetris"])
def test_a_search_never_sees_what_the_env_will_deal(game, spec):
    envs = [gym.make(f"gridplay/{game}-v0", width=10, height=10) for _ in range(2)]
    policies, futures_differed = [gridplay.make_policy(spec, env) for env in envs], False
    envs[0].reset(seed=0)
    for move in range(12):
        position = {"position": envs[0].snapshot().to_text()}
        actions = []
        for seed, (env, policy) in enumerate(zip(envs, policies, strict=True)):
            actions.append(policy(*env.reset(seed=2 * move + seed, options=position)))
            *_, info = env.step(actions[-1])
        assert actions[0] == actions[1]
        futures_differed |= envs[0].snapshot() != envs[1].snapshot()
        if "end" in info or envs[0].snapshot().terminal:
            break
    assert futures_differed


def test_mcts_eats():
    assert gridplay.evaluate("snake", "mcts:simulations=200", 4, env={"size": 6}).mean > 8


@pytest.mark.parametrize("spec", ["mcts:simulations=300", "pretrained:simulations=30"])
def test_the_tree_and_its_page_show_chance_as_such(spec, capsys):
    result = run_json(capsys, f"analyze tetris {spec} --tree --html page.html --env height=10")
    move = max(result["tree"]["children"], key=lambda node: node["visits"])
    assert move["chance"] and move["visits"] == sum(each["visits"] for each in move["children"])
    assert sorted(each["name"][-1] for each in move["children"]) == sorted("IOTSZJL")
    assert [each["probability"] for each in move["children"]] == pytest.approx([1 / 7] * 7)
    assert move["value"] == pytest.approx(np.mean([each["value"] for each in move["children"]]))
    assert len(result["line"]) == 1
    assert re.search("piece [IOTSZJL]", Path("page.html").read_text())


def test_a_search_of_two_players_without_chance_says_so():
    with pytest.raises(gridplay.UsageError, match="without chance; try mcts"):
        gridplay.evaluate("dice", "alphabeta", 1)
