"""Scoring by deaths."""

import math

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.common.intervals import count_interval
from gridplay.scripts.main import main
from helpers import run_json


class Decay(gym.Env):
    """Scores 2 a step, and dies with a chance of 1 in 50 at each: 100 a death."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 2.0, self.np_random.random() < 0.02, False, {}


@pytest.mark.parametrize(
    ("count", "exact"),
    [
        (0, (0, 3.68888)),
        (1, (0.0253178, 5.57164)),
        (2, (0.242209, 7.22469)),
        (5, (1.62349, 11.6683)),
        (100, (81.3640, 121.627)),
        (10**6, (998_041, 1_001_962)),
    ],
)
def test_the_interval_of_a_count_is_garwoods(count, exact):
    assert count_interval(count) == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize(
    "limits", [{"deaths": 8}, {"steps": 400, "env": {"max_episode_steps": 30}}]
)
def test_the_interval_holds_the_true_mean_as_often_as_it_should(limits):
    results = [gridplay.evaluate(Decay, "random", seed=seed, **limits) for seed in range(100)]
    assert np.mean([low < 100 < high for low, high in (each.ci95 for each in results)]) >= 0.92
    pooled = sum(sum(each.scores) for each in results) / sum(each.deaths for each in results)
    assert pooled == pytest.approx(100, rel=0.1)
    assert all(each.capped == each.ends.count("step_limit") for each in results)
    assert (sum(each.capped for each in results) > 100) == ("steps" in limits)


@pytest.mark.slow
def test_lines_a_death_agree_with_uncapped_games_of_dt10():
    env = {"height": 7}
    whole = gridplay.evaluate("tetris", "dt10", 2000, env=env | {"max_episode_steps": None})
    found = gridplay.evaluate("tetris", "dt10", deaths=1600, env=env)
    assert (whole.capped, found.capped) == (0, 0)
    assert found.ci95[0] < whole.ci95[1]
    assert whole.ci95[0] < found.ci95[1] < 1.11 * found.ci95[0]
    assert 1600 == found.deaths == found.ends.count("topped_out")
    assert sum(found.scores) == pytest.approx(0.4 * sum(found.steps), rel=0.05)


def test_workers_change_nothing_and_no_death_gives_a_bound(capsys):
    line = "eval tetris dt10 --deaths 6 --env height=5 --workers"
    assert run_json(capsys, f"{line} 0") == run_json(capsys, f"{line} 2")
    found = run_json(capsys, "eval tetris dt10 --steps 1e3 --workers 0")
    assert (found["mean"], found["deaths"], found["steps"]) == (None, 0, [1000])
    assert found["ci95"] == [pytest.approx(found["scores"][0] / 3.689, rel=0.01), None]
    assert main(["eval", "tetris", "dt10", "--steps", "1000", "--workers", "0"]) == 0
    assert "at least 10" in capsys.readouterr().out
    assert gridplay.evaluate("tetris", "dt10", steps=100).mean == math.inf


def test_a_life_is_any_whole_game_and_one_of_bounded_score_is_never_cut_short():
    found = gridplay.evaluate("snake", "bfs", deaths=100, env={"size": 8})
    assert (found.mean, found.deaths) == (np.mean(found.scores), 100)
    assert 45 < found.ci95[0] < found.mean <= found.ci95[1] == 61
    with pytest.raises(UsageError, match="cannot go on for ever"):
        gridplay.evaluate("snake", "bfs", steps=5000, env={"size": 8})
    timed = gridplay.evaluate("MountainCar-v0", "random", deaths=3)  # it never reaches the flag
    assert (timed.mean, timed.deaths) == (-200, 3)


def test_two_players_have_no_deaths():
    with pytest.raises(UsageError, match="for one-player games"):
        gridplay.evaluate("nim", "random", deaths=3)
