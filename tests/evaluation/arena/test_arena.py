import csv
import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gridplay
from gridplay import UsageError, arena
from gridplay.common.intervals import score_interval
from gridplay.evaluation.arena.ratings import elo_ratings
from gridplay.evaluation.suite import load_suite

SMALL = {"size": 6, "connect": 4}


def test_elo_recovers_known_ratings():
    elos = np.array([-300.0, 50, 250])
    points = 1e6 * (1 - np.eye(3)) / (1 + 10 ** ((elos - elos[:, None]) / 400))
    assert elo_ratings(points)[0] == pytest.approx(elos, abs=0.01)


def test_elo_errors_match_the_spread_of_simulated_matches():
    wins = np.random.default_rng(0).binomial(200, 0.7, 1000)
    found = np.array([elo_ratings(np.array([[0, won], [200 - won, 0]])) for won in wins])
    assert found[:, 1, 0].mean() == pytest.approx(found[:, 0, 0].std(), rel=0.07)


def test_a_clean_sweep_is_finite():
    elos, errors = elo_ratings(np.array([[0, 100], [0, 0]]))
    assert elos[0] - elos[1] == pytest.approx(400 * np.log10(100.5 / 0.5))
    assert np.isfinite(errors).all()


def test_wilsons_interval():
    assert score_interval(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_openings_are_paired_and_varied_and_workers_change_nothing():
    policies = ["random", "greedy", "mcts:simulations=50"]
    here, forked = (arena("gomoku", policies, 8, env=SMALL, workers=count) for count in (0, 3))
    assert [(g.seats, g.actions, g.result) for g in here.games] == [
        (g.seats, g.actions, g.result) for g in forked.games
    ]
    games = [game for game in here.games if 2 not in game.seats]
    assert [game.seats for game in games] == [(0, 1), (1, 0)] * 4
    openings = [tuple(game.actions[: game.opening_moves]) for game in games]
    assert openings[::2] == openings[1::2]
    assert len(set(openings)) == 4

    random, greedy, mcts = forked.policies
    assert greedy.wins + greedy.draws + greedy.losses == 16
    assert greedy.elo > random.elo
    assert (random.nodes_per_move, mcts.simulations_per_move) == (0, 50)
    for game in here.games:
        state = gridplay.make_game("gomoku", **SMALL).new_state()
        for action in game.actions:
            state = state.result(action)
        assert state.terminal
        assert state.utility(0) == game.result


def test_perfect_players_draw_and_repeat_themselves_without_openings():
    solver = "alphabeta:depth=full"
    result = arena("gomoku", [solver, solver], 6, env={"size": 3, "connect": 3}, openings=0)
    assert (result.pairs[0].draws, result.distinct_games) == (6, 1)


def test_games_can_begin_from_the_suites_openings():
    games = arena("gomoku", ["random", "random"], 4, openings="suite", workers=0).games
    assert [game.actions[: game.opening_moves] for game in games[::2]] == load_suite(
        "gomoku"
    ).openings[:2]
    with pytest.raises(UsageError, match="openings are for"):
        arena("gomoku", ["random", "random"], openings="suite", env=SMALL)


def test_a_node_budget_goes_to_every_search():
    result = arena("gomoku", ["alphabeta", "mcts"], 2, env=SMALL, nodes=300, workers=0)
    assert result.policies[0].cutoffs > 0
    assert 150 < result.policies[0].nodes_per_move <= result.policies[1].nodes_per_move == 300


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda state: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda state: 99, "played the illegal action 99"),
        (lambda state: "left", "must be whole numbers"),
        (lambda state: time.sleep(1000), "gave no move in 1 s"),
        (lambda state: os._exit(7), "ended its process (status 7)"),
    ],
)
def test_a_faulty_policy_loses_only_its_own_games(fault, reason):
    result = arena("nim", ["random", fault, "random"], 2, timeout=1, workers=2, openings=0)
    faulty = result.policies[1]
    assert (faulty.losses, faulty.forfeits, len(result.games)) == (4, 4, 6)
    assert all((reason in game.reason) == (1 in game.seats) for game in result.games)


def test_finished_games_survive_an_interrupt_and_names_stay_text():
    def formula(state):
        return 0

    def interrupt(match, done, total):
        assert len(Path("out/games.csv").read_text().splitlines()) == 1 + done
        if done == 3:
            raise KeyboardInterrupt

    formula.__name__ = '=1+$x$, "y'
    with pytest.raises(KeyboardInterrupt) as caught:
        arena("nim", [formula, "random"], 50, out="out", on_game=interrupt)
    assert len(caught.value.result.games) == 3
    saved = json.loads(Path("out/results.json").read_text())
    assert (saved["interrupted"], len(saved["games"])) == (True, 3)
    rows = list(csv.DictReader(Path("out/standings.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == ["'" + formula.__name__, "random"]
    assert Image.open("out/elo.png").format == "PNG"
    with pytest.raises(UsageError, match="already holds an arena"):
        arena("nim", ["random", "random"], out="out")


def test_a_run_meets_a_search_on_the_runs_own_board():
    run = gridplay.train("gomoku", env={"size": 5, "connect": 4}, steps=200)
    result = arena("gomoku", [run.path, "greedy"], 2)
    assert (result.env["width"], result.policies[0].forfeits) == (5, 0)
    with pytest.raises(UsageError, match="use the board it was trained on"):
        arena("gomoku", [run.path, "greedy"], env={"size": 7})
