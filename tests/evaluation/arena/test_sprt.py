import json
import math

import numpy as np
import pytest

import gridplay
from gridplay.evaluation.arena.matches import Match
from gridplay.evaluation.arena.sprt import SequentialTest, log_likelihood_ratio
from gridplay.scripts.main import main

GAME = gridplay.make_game("gomoku")
SMALL = {"size": 5, "connect": 4}


@pytest.mark.parametrize(
    ("pairs", "elos", "expected"),
    [
        ([39, 2226, 31451, 2412, 40], (0, 2), -1.6893),
        ([12, 3, 61, 5, 30], (0, 50), 4.1123),
        ([7, 0, 20, 0, 1], (-5, 20), -1.5945),
    ],
)
def test_the_ratio_is_that_of_fishtests_formula(pairs, elos, expected):
    """The figures are `LLR_logistic`'s, of github.com/vdbergh/pentanomial."""
    assert log_likelihood_ratio(pairs, *elos) == pytest.approx(expected, abs=1e-3)


def test_a_clean_sweep_gives_the_ratio_of_the_two_expected_scores():
    elo = 400 * math.log10(3)
    assert log_likelihood_ratio([0, 0, 0, 0, 9], 0, elo) == pytest.approx(9 * math.log(1.5), 0.01)


def game(number, result):
    return Match((0, 1), 0, 0, [number], result)


def test_pairs_count_in_order_and_only_once():
    test = SequentialTest((0, 50), GAME)
    finished = {1: game(1, -1), 2: game(2, 1), 3: game(3, 0)}
    assert (test.is_over(finished), test.result.pairs) == (False, [0] * 5)
    finished |= {0: game(0, 1), 4: game(0, 1), 5: game(1, -1)}
    assert (test.is_over(finished), test.result.pairs) == (False, [0, 0, 0, 1, 1])


@pytest.mark.parametrize(("elo", "truth"), [(0, "H0"), (200, "H1")])
def test_it_is_seldom_wrong(elo, truth):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        test, finished = SequentialTest((0, 200), GAME), {}
        while not test.is_over(finished):
            won, number = rng.random() < 1 / (1 + 10 ** (-elo / 400)), len(finished)
            finished[number] = game(number, (1 if won else -1) * (-1) ** number)
        verdicts.append(test.result.accepted)
    assert verdicts.count(truth) >= 35


def test_an_arena_stops_at_its_verdict(capsys):
    result = gridplay.arena(
        "gomoku", ["greedy", "random"], 2000, env=SMALL, sprt=(0, 100), workers=0
    )
    assert result.sprt.accepted == "H1"
    assert len(result.games) == 2 * sum(result.sprt.pairs) < 60
    command = "arena gomoku random greedy --env size=5 connect=4 --sprt -10 100 --workers 2"
    words = command.split()
    assert main(words) == 0
    assert "H0 accepted: random is at -10 Elo rather than +100" in capsys.readouterr().out
    assert main([*words, "--games", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sprt"]["accepted"] is None


def test_repeated_games_decide_nothing():
    policies = [lambda _, info: int(info["action_mask"].argmax())] * 2
    result = gridplay.arena(
        "gomoku", policies, 2000, env=SMALL, sprt=(0, 100), openings=0, workers=0
    )
    assert (result.sprt.accepted, result.sprt.pairs) == (None, [0, 0, 1, 0, 0])
    assert len(result.games) == 102


@pytest.mark.parametrize(("count", "sprt"), [(3, (0, 5)), (2, (5, 0)), (2, 5), (2, (0, math.nan))])
def test_a_test_that_makes_no_sense_is_refused(count, sprt):
    with pytest.raises(gridplay.UsageError, match="sprt"):
        gridplay.arena("gomoku", ["random"] * count, env=SMALL, sprt=sprt)
