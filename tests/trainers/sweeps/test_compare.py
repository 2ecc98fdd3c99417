"""A sweep's tidy tables, and `gridplay compare`."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gridplay
from gridplay.scripts.main import main
from helpers import FIXTURES, run_json

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

SWEEP = "sweep snake --steps 600 --num-envs 8 --eval-episodes 2 --workers 0 --seeds 2"


def rescore(sweep, scores):
    for trial, score in zip(gridplay.open_sweep(sweep).trials(), scores, strict=True):
        file = trial.run.path / "score.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"mean": score}))


def test_tables_and_comparisons(capsys):
    result = run_json(capsys, f"{SWEEP} --grid env.size=4,5 gamma=0.5,0.9 --out s")
    table, scores = gridplay.open_sweep("s").table(), gridplay.open_sweep("s").scores()
    assert list(table) == ["env.size", "gamma", "seed", "tag", "step", "seconds", "value"]
    rows = list(zip(*table.values(), strict=True))
    curve = gridplay.open_run("s/env.size=5__gamma=0.9/seed-1").metrics("episode/score")
    own = [row[4::2] for row in rows if row[:4] == (5, 0.9, 1, "episode/score")]
    assert own == list(zip(curve["step"], curve["value"], strict=True))
    assert [row[-1] for row in rows if row[3] == "eval/score"] == scores["score"]
    assert sorted(scores["score"]) == sorted(s for row in result["rows"] for s in row["scores"])
    with Path("s/metrics.csv").open() as file:
        assert list(csv.reader(file)) == [list(table), *[list(map(str, row)) for row in rows]]

    # The sizes are tasks, each scaled from 0 to 1, and the discounts are settings.
    rescore("s", [0, 1, 3, 4, 100, 600, 350, 1100])
    found = run_json(capsys, "compare s --out c.pdf")
    low, high = np.array([[0, 0], [0.25, 0.5]]), np.array([[0.75, 0.25], [1, 1]])
    assert [(each["name"], each["iqm"]) for each in found["settings"]] == [
        ("gamma=0.9", 0.875),
        ("gamma=0.5", 0.125),
    ]
    assert found["settings"][1]["ci95"] == list(gridplay.interquartile_mean(low).ci95)
    (pair,) = found["improvements"]
    assert (pair["first"], pair["probability"]) == ("gamma=0.9", 0.875)
    assert pair["ci95"] == list(gridplay.probability_of_improvement(high, low).ci95)
    assert b"/Type3" not in Path("c.pdf").read_bytes()

    shutil.copytree("s", "t")
    assert main(["compare", "s", "t"]) == 2
    assert "two sweeps ran" in capsys.readouterr().err
    Path("s/env.size=4__gamma=0.5/seed-0/score.json").unlink()
    assert main(["compare", "s"]) == 0
    assert "Left out" in capsys.readouterr().out
    Path("s/env.size=4__gamma=0.5/seed-1/score.json").unlink()
    assert main(["compare", "s"]) == 2
    assert "gamma=0.5 has no score on snake" in capsys.readouterr().err


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.glob("sweep-*")))
def test_a_stored_sweep_gives_its_scores(name):
    stored = [
        json.loads(file.read_text())["mean"] for file in (FIXTURES / name).rglob("score.json")
    ]
    sweep = gridplay.open_sweep(FIXTURES / name)
    assert sorted(sweep.scores()["score"]) == sorted(stored)
    assert sweep.table()["tag"].count("eval/score") == len(stored)
