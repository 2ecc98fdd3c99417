import shlex
from pathlib import Path

import pytest
from PIL import Image
from torch.utils.tensorboard import SummaryWriter

from gridplay.scripts.main import main
from helpers import run_json


def fake_run(folder, scores, **settings):
    """Logs `scores` at steps 10, 20, ..., at 5 steps a second."""
    with SummaryWriter(folder) as writer:
        for update, score in enumerate(scores, 1):
            writer.add_scalar("episode/score", score, 10 * update)
            writer.add_scalar("train/steps_per_second", 5, 10 * update)
    lines = [f"{name} = {value!r}" for name, value in {"game": "ladder", **settings}.items()]
    Path(folder, "config.toml").write_text("\n".join(lines))


@pytest.fixture(autouse=True)
def runs(in_scratch_folder):
    fake_run("runs/a", [1, 2, 3, 4], seed=0, gamma=0.5)
    fake_run("runs/deep/b", [3, 6, 9, 12, 99], seed=1, gamma=0.5)
    fake_run("runs/c", [0, 2, 4, 8], seed=0, gamma=0.9)


def test_seeds_make_one_mean_and_band_as_far_as_all_of_them_got(capsys):
    both, alone = run_json(capsys, "plot runs runs/a")["curves"]
    assert (both["label"], alone["label"], len(both["runs"])) == ("gamma=0.5", "gamma=0.9", 2)
    assert (both["x"], both["mean"]) == ([10, 20, 30, 40], [2, 4, 6, 8])
    assert both["high"] == pytest.approx([3, 6, 9, 12])  # two values lie one error from their mean
    assert alone["low"] == alone["high"] == [0, 2, 4, 8]
    assert Image.open("curves.png").format == "PNG"


def test_bands_of_three_runs(capsys):
    fake_run("runs/d", [0, 0, 0, 8], seed=2, gamma=0.5)
    error, span = (run_json(capsys, f"plot runs --band {band}") for band in ("error", "range"))
    assert error["curves"][0]["low"][-1] == pytest.approx(8 - 4 / 3**0.5)
    assert (span["curves"][0]["low"][-1], span["curves"][0]["high"][-1]) == (4, 12)


def test_a_95_percent_band_is_students_and_named_in_each_format(capsys):
    fake_run("runs/d", [2, 4, 6, 8], seed=2, gamma=0.5)
    found = run_json(capsys, "plot runs/a runs/deep runs/d --band ci95 --out chart.SVG")
    (curve,), reach = found["curves"], 4.303 * 4 / 3**0.5  # the runs end at 4, 8 and 12
    assert (curve["low"][-1], curve["high"][-1]) == pytest.approx((8 - reach, 8 + reach))
    assert "mean of 3 runs, with its 95% interval" in Path("chart.SVG").read_text()
    run_json(capsys, "plot runs --out chart.pdf")
    assert Path("chart.pdf").read_bytes().startswith(b"%PDF")


def test_smoothing_seconds_and_another_tag(capsys):
    command = "plot runs/c --points 2 --x seconds --log --labels '_$mine$'"
    (curve,) = run_json(capsys, command)["curves"]
    assert (curve["label"], curve["x"], curve["mean"]) == ("_$mine$", [3, 7], [1, 6])
    with SummaryWriter("runs/c") as writer:
        writer.add_scalar("strength/random", 0.75, 40)
    found = run_json(capsys, "plot runs")
    assert (found["tag"], len(found["left_out"])) == ("strength/random", 2)
    assert main(shlex.split("plot runs --tag Episode/Score")) == 0
    assert "4 to 12" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("runs/none", "neither is nor holds a run"),
        ("runs --tag episode/scor", "did you mean 'episode/score'"),
        ("runs --labels one", "give 2 labels, not 1"),
        ("runs --out runs/a/config.toml", "name a .png or .svg or .pdf file"),
        ("runs --out no/folder.png", "cannot write"),
        ("runs --band wide", "band must be"),
    ],
)
def test_a_mistake_is_named(capsys, flags, message):
    assert main(["plot", *flags.split()]) == 2
    assert message in capsys.readouterr().err
