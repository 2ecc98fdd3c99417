import csv
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
from werkzeug.test import Client

import gridplay
from gridplay.common.intervals import mean_interval
from gridplay.scripts.main import main
from gridplay.trainers.sweeps.plans import parse_grid, run_folder
from helpers import FIXTURES, run_json
from sweeping import MID_TRAINING, RIVALRY, assert_same_but_resumed, mortal_policy

LADDER = (
    "sweep ladder --steps 600 --learning-rate 0.1 --layers 0 --eval-episodes 4 --out s --workers 0"
)


def ask_hparams(logdir, route, request):
    events = EventMultiplexer().AddRunsFromDirectory(logdir).Reload()
    plugin = HParamsPlugin(TBContext(data_provider=MultiplexerDataProvider(events, logdir)))
    return Client(plugin.get_plugin_apps()[route]).post(data=json.dumps(request)).json


@pytest.mark.parametrize(("count", "quantile"), [(2, 12.706), (5, 2.776), (9, 2.306), (31, 2.042)])
def test_students_interval_matches_the_tables(count, quantile):
    low, high = mean_interval([count] + [0] * (count - 1))  # mean 1, standard error 1
    assert (low, high) == pytest.approx((1 - quantile, 1 + quantile), abs=0.002)


def test_a_sweep_ends_in_a_table_and_in_hparams(capsys):
    # Without foresight, stepping off for 1 beats climbing for 4.
    found = run_json(capsys, f"{LADDER} --grid Gamma=0,1 --seeds 2")
    assert [(row["settings"], row["scores"], row["ci95"]) for row in found["rows"]] == [
        ({"gamma": "1"}, [4, 4], [4, 4]),
        ({"gamma": "0"}, [1, 1], [1, 1]),
    ]
    assert gridplay.evaluate("ladder", found["rows"][0]["runs"][1], 1).mean == 4
    table = list(csv.reader(Path("s/results.csv").read_text().splitlines()))
    assert table[:2] == [["gamma", "seeds", "mean", "low", "high"], ["1", "2", "4.0", "4.0", "4.0"]]
    assert Path("s/curves.png").exists()

    everything = {"sliceSize": 9, "allowedStatuses": ["STATUS_UNKNOWN"]}
    shown = [
        (group["hparams"]["gamma"], group["hparams"]["seed"], metric["value"])
        for group in ask_hparams("s", "/session_groups", everything)["sessionGroups"]
        for metric in group["metricValues"]
        if metric["name"]["tag"] == "eval/score"
    ]
    assert sorted(shown) == [(0, 0, 1), (0, 1, 1), (1, 0, 4), (1, 1, 4)]


def test_a_sweep_grows_or_is_scored_anew_without_training_again(capsys):
    (row,) = run_json(capsys, f"{LADDER} --grid gamma=1 --seeds 1")["rows"]
    assert row["ci95"] is None
    stamps = {path: path.stat().st_mtime_ns for path in Path(row["runs"][0]).glob("[!.]*")}
    assert len(run_json(capsys, f"{LADDER} --grid gamma=1,0 --seeds 1")["rows"]) == 2
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    cut = f"{LADDER} --grid gamma=1,0 --seeds 1 --eval-env max_episode_steps=1"
    assert [row["mean"] for row in run_json(capsys, cut)["rows"]] == [1, 0]
    for change, message in (("gamma=1", "that this one lacks"), ("gamma=0,1 --hidden 3", "other")):
        assert main(shlex.split(f"{LADDER} --seeds 1 --grid {change}")) == 2
        assert message in capsys.readouterr().err


def test_a_killed_worker_goes_on_from_its_checkpoint(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "rival", raising=False)
    Path("rival.py").write_text(mortal_policy("killed", MID_TRAINING))
    hurt = run_json(capsys, f"{RIVALRY} --out hurt --workers 1")
    assert_same_but_resumed(hurt, run_json(capsys, f"{RIVALRY} --out whole --workers 2"))
    assert main(["sweep", "--resume", "hurt"]) == 2
    assert "pass --trust" in capsys.readouterr().err


def test_a_users_game_reaches_a_worker_that_was_not_forked(capsys, spawned):
    assert main(shlex.split(f"{LADDER} --grid algo=reinforce --seeds 1 --workers 1")) == 0
    assert "4.00" in capsys.readouterr().out


def test_a_run_that_fails_spoils_no_other(capsys):
    assert main(shlex.split(f"{LADDER} --grid network=mlp,scorer --seeds 1")) == 0
    table = capsys.readouterr().out
    assert "network=scorer/seed-0 failed: network=scorer needs" in table
    assert "4.00" in table


def test_a_stored_sweep_picks_up_where_it_stopped(capsys):
    shutil.copytree(FIXTURES / "sweep-1", "s")  # its first run is scored, and its second not begun
    (row,) = run_json(capsys, "sweep --resume s --workers 0")["rows"]
    assert row["scores"] == [2.5, 4]
    assert row["ci95"] == pytest.approx([3.25 - 12.706 * 0.75, 3.25 + 12.706 * 0.75])
    Path("s/sweep.json").write_text('{"format": 3}')
    assert main(["sweep", "--resume", "s"]) == 2
    assert "needs a newer gridplay" in capsys.readouterr().err


def test_specs_keep_their_commas_and_folders_stay_inside_the_sweep():
    grid = parse_grid(["env.opponent=random,mcts:simulations=5,nodes=9, ../a/b,..-a-b"])
    assert grid == {"env.opponent": ["random", "mcts:simulations=5,nodes=9", "../a/b", "..-a-b"]}
    folders = {run_folder({"env.opponent": value}, 0) for value in grid["env.opponent"]}
    assert [len(folder.parts) for folder in folders] == [2] * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("ladder --grid gama=0,1", "did you mean 'gamma'"),
        ("ladder --grid gamma=0,2", "gamma must be"),
        ("ladder --grid gamma=0.5,.5", "gamma=.5 twice"),
        ("ladder --grid gamma=", "with its values"),
        ("ladder --grid seed=1,2", "--seeds says"),
        ("ladder --grid gamma=0,1 --seeds 501", "at most 1,000 runs"),
        ("ladder --eval-env pile=0", "pile must be"),
        ("nim --grid env.opponent=random,gredy", "did you mean 'greedy'"),
        ("ladder --out ..", "is not an empty folder"),
        ("--resume nowhere", "not a sweep's folder"),
        ("--resume nowhere --seeds 4", "keeps its own settings"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(capsys, flags, message):
    assert main(["sweep", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_presets_of_other_boards_are_ranked_on_one(capsys):
    line = "sweep tetris --grid algo=a2c,td --steps 1 --num-envs 2 --seeds 1 --eval-episodes 5"
    rows = run_json(capsys, f"{line} --workers 0")["rows"]
    assert [row["env"] for row in rows] == [{"height": 7}] * 2
    for row in rows:
        assert gridplay.evaluate("tetris", row["runs"][0], 5, env={"height": 7}).mean == row["mean"]


def test_a_grid_of_games_is_not_ranked_unless_all_are_scored_on_one(capsys):
    line = "sweep tetris --grid env.height=4,9 --steps 1 --num-envs 2 --seeds 1 --workers 0 --out s"
    low, high = run_json(capsys, line)["rows"]
    assert (low["env"], high["env"]) == ({"height": 4}, {"height": 9})
    assert main(line.split()) == 0
    assert capsys.readouterr().out.count("each run's score") == 2
    rows = run_json(capsys, f"{line} --eval-env height=6")["rows"]
    assert [row["env"] for row in rows] == [{"height": 6}] * 2


def test_a_run_that_was_extended_is_scored_anew_and_shows_its_new_steps(capsys):
    line = f"{LADDER.replace('600', '1')} --seeds 1 --gamma 1"
    (row,) = run_json(capsys, line)["rows"]
    stored = Path(row["runs"][0], "score.json")
    stale = json.loads(stored.read_text()) | {"mean": -7}
    gridplay.train(resume=row["runs"][0], steps=3000)
    assert not stored.exists()
    stored.write_text(json.dumps(stale))  # as an earlier release would have left it
    assert run_json(capsys, "sweep --resume s --workers 0")["rows"][0]["mean"] == 4
    everything = {"sliceSize": 9, "allowedStatuses": ["STATUS_UNKNOWN"]}
    (group,) = ask_hparams("s", "/session_groups", everything)["sessionGroups"]
    assert group["hparams"]["steps"] == 3000


def test_a_stored_score_of_format_3_stands(capsys):
    shutil.copytree(FIXTURES / "sweep-3", "s")
    before = Path("s/default/seed-0/score.json").stat().st_mtime_ns
    assert run_json(capsys, "sweep --resume s --workers 0")["rows"][0]["mean"] == 4
    assert Path("s/default/seed-0/score.json").stat().st_mtime_ns == before
