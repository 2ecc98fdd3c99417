"""What is printed means what it seems to: commands, intervals, caps and bounds."""

import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import gymnasium as gym
import mslex
import numpy as np
import pytest

import gridplay
from gridplay.common.intervals import score_interval
from gridplay.evaluation import explanations, tasks
from gridplay.evaluation.arena import matches
from gridplay.scripts.main import main
from gridplay.scripts.ui import shell
from helpers import run_json
from toys import Nim

pytestmark = pytest.mark.usefixtures("no_pictures")
CLIMBER = {"steps": 600, "learning_rate": 0.1, "gamma": 1}  # scores 4, where `random` makes 1.75


@pytest.mark.parametrize("name", ["random", "pretrained", "-x", "it's mine", "engine", "a=b"])
def test_the_command_that_train_prints_scores_that_run(capsys, name):
    trained = run_json(
        capsys, f"train ladder --steps 600 --learning-rate 0.1 --out={shlex.quote(name)}"
    )
    words = (mslex if sys.platform == "win32" else shlex).split(trained["eval_command"])
    assert run_json(capsys, f"{shlex.join(words[1:])} --workers 0")["scores"] == [4] * 100


def test_a_path_or_a_loaded_run_is_never_taken_for_a_built_in_name(caplog):
    run = gridplay.train("ladder", out="random", **CLIMBER)
    assert gridplay.evaluate("ladder", run.path).mean == 4
    assert gridplay.evaluate("ladder", gridplay.load("random")).mean == 4
    assert not caplog.text
    assert gridplay.evaluate("ladder", "random").mean < 3
    assert "the run of that name is ./random" in caplog.text
    rival = gridplay.train("nim", out="greedy", steps=1)
    config = gridplay.train("nim", env={"opponent": rival.policy}, steps=1).path / "config.toml"
    assert 'opponent = ".' in config.read_text()


def test_a_printed_command_is_quoted_for_cmd_on_windows_and_names_a_program_off_the_path(
    monkeypatch,
):
    monkeypatch.setattr(shell.shutil, "which", lambda name: None)
    monkeypatch.setattr(shell, "sys", type("Windows", (), {"platform": "win32", "argv": ["x"]}))
    assert shell.command_line("gridplay", "eval", r"runs\a b&c") == r'gridplay eval "runs\a b&c"'
    shell.sys.argv = [str(Path("venv/bin/gridplay"))]
    assert shell.command_line("tensorboard") == str(Path("venv/bin/tensorboard"))


def test_an_interrupted_sweeps_command_has_trust_if_any_part_needs_it(capsys):
    Path("stop.py").write_text("def act(state):\n    raise KeyboardInterrupt\n")
    line = "sweep nim --steps 1 --workers 0 --out s --eval-env seat=1 opponent=py:stop.act"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gridplay.trainers.sweeps.sweep.warm_up", lambda *_: None)
        assert main(line.split()) == 130
    assert capsys.readouterr().err.endswith("s --trust\n")


def test_one_game_played_thirty_times_counts_once(capsys):
    env = {"opponent": "alphabeta:depth=full", "pile": 9}
    result = gridplay.evaluate("nim", lambda state: 0, 30, env=env)
    assert (result.mean, result.distinct) == (-1, 1)
    assert result.ci95 == pytest.approx((-1, 2 * 1.96**2 / (1 + 1.96**2) - 1))  # Wilson's, 0 of 1
    assert main(["eval", "nim", "greedy", "--env", "opponent=alphabeta", "--workers", "0"]) == 0
    assert "all 100 episodes were the same game" in capsys.readouterr().out


def test_distinct_games_are_counted_as_their_replays_would_be():
    env = {"size": 3, "connect": 3, "opponent": "greedy"}
    result = gridplay.evaluate("gomoku", "random", 400, env=env, replays="games")
    games = {Path(path).read_text().partition('"actions"')[2] for path in result.replays}
    assert result.distinct == len(games) < 300


def test_an_arenas_intervals_are_those_of_its_distinct_games():
    def play(games):
        return gridplay.arena("nim", ["greedy", "alphabeta"], games, openings=[[0], [1]], workers=0)

    few, many = play(4), play(40)
    assert many.pairs[0].distinct == few.pairs[0].distinct <= 4
    assert many.pairs[0].ci95 == score_interval(many.pairs[0].score, many.pairs[0].distinct)
    assert many.policies[0].elo_ci95 == pytest.approx(few.policies[0].elo_ci95)


def test_an_arena_draws_openings_only_as_it_needs_them(monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    drawn, mask_of = [], matches.candidate_mask
    monkeypatch.setattr(matches, "candidate_mask", lambda s: drawn.append(s) or mask_of(s))
    with pytest.raises(KeyboardInterrupt):
        gridplay.arena("nim", ["random"] * 2, 6000, openings=2, workers=0, on_game=stop)
    assert len(drawn) == 2


@pytest.mark.parametrize(
    ("game", "episodes", "least", "most"),
    [
        ("tetris", 30, 0, np.inf),
        ("snake", 3, 0, 222),
        ("nim", 2, -1, 1),
    ],
)
def test_an_interval_lies_within_what_the_score_can_be(game, episodes, least, most):
    results = [gridplay.evaluate(game, "random", episodes, seed=seed) for seed in range(6)]
    assert all(least <= each.ci95[0] <= each.mean <= each.ci95[1] <= most for each in results)
    assert any(each.ci95[0] == least < each.mean or game == "nim" for each in results)


def test_an_evaluation_of_an_endless_env_ends_and_says_so(capsys, monkeypatch):
    monkeypatch.setattr(tasks, "OUTSIDE_CAP", 300)
    Path("stuck.py").write_text("def act(observation):\n    return 3\n")
    cliff = max(name for name in gym.registry if name.startswith("CliffWalking-"))  # v0 in 1.1
    assert main(shlex.split(f"eval {cliff} py:stuck.act --episodes 2 --workers 0")) == 0
    assert "2 met the cap of 300 steps" in capsys.readouterr().out
    assert gridplay.evaluate(lambda: gym.make(cliff), lambda _: 3, 1).steps == [300]
    longer = {"max_episode_steps": 400}
    assert gridplay.evaluate(cliff, lambda _: 3, 1, env=longer).steps == [400]
    assert gridplay.evaluate(lambda: gym.make(cliff, **longer), lambda _: 3, 1).steps == [400]


def test_an_arena_stops_a_game_at_the_cap(monkeypatch):
    monkeypatch.setattr(Nim, "evaluation_cap", 2)
    result = gridplay.arena("nim", ["random"] * 2, 2, openings=0, workers=0)
    assert [(game.end, game.result) for game in result.games] == [("step_limit", 0)] * 2


def test_a_heat_map_colours_values_and_writes_out_bounds(capsys, monkeypatch):
    position = "--env size=9 --moves e5,f6,f4,d6,e6"
    exact = np.array(
        run_json(capsys, f"analyze gomoku minimax:depth=3 {position}")["heat_map"], float
    )
    drawn, chart = [], explanations.chart

    @contextmanager
    def spy(*arguments, **options):
        with chart(*arguments, **options) as axes:
            drawn.append(axes)
            yield axes

    monkeypatch.setattr(explanations, "chart", spy)
    found = run_json(capsys, f"analyze gomoku alphabeta:depth=3 {position} --heatmap heat.png")
    values, is_bound = np.array(found["heat_map"], float), np.array(found["heat_map_bounds"])
    assert (values[is_bound] >= exact[is_bound]).all()
    assert (values[is_bound] > exact[is_bound]).any()
    np.testing.assert_equal(values[~is_bound], exact[~is_bound])
    painted = ~drawn[0].images[0].get_array().mask
    np.testing.assert_equal(painted, ~np.isnan(values) & ~is_bound)
    assert sum(text.get_text().startswith("≤") for text in drawn[0].texts) == is_bound.sum()


def test_an_interval_from_few_episodes_reaches_beyond_what_they_showed():
    found = gridplay.evaluate("FrozenLake-v1", "random", 100)
    assert (min(found.scores), max(found.scores)) == (0, 1)
    reach = 1.984 * np.std(found.scores, ddof=1) / 10
    assert found.ci95 == pytest.approx((found.mean - reach, found.mean + reach), abs=1e-4)
    assert gridplay.evaluate("snake", "bfs", 1, env={"size": 4}).ci95 == (0, 13)
    won = gridplay.evaluate("snake", "perfect", 5, env={"size": 4})
    assert won.ci95 == pytest.approx((13 * 0.4782, 13), rel=1e-3)  # Clopper and Pearson's, 5 of 5


def test_policies_in_one_table_play_one_game(capsys):
    for height in (5, 6):
        gridplay.train("tetris", steps=1, num_envs=2, env={"height": height}, out=f"h{height}")
    line = "eval tetris dt10 h5 h6 --episodes 3 --workers 0"
    rows = run_json(capsys, line)["policies"]
    assert [row["env"]["height"] for row in rows] == [5, 5, 5]
    assert rows[0]["scores"] == gridplay.evaluate("tetris", "dt10", 3, env={"height": 5}).scores
    assert main(line.split()) == 0
    assert "h6 was trained under height=6" in capsys.readouterr().out
    rows = run_json(capsys, f"{line} --env height=4")["policies"]
    assert [row["env"]["height"] for row in rows] == [4, 4, 4]
