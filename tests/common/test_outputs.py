"""No file is lost, and a failed start blocks nothing."""

import codecs
import csv
import os
import shlex
import shutil
import signal
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gridplay
from gridplay import UsageError
from gridplay.common import files
from gridplay.scripts.main import main
from gridplay.trainers.runs.metrics import MetricWriter
from gridplay.trainers.sweeps import jobs, plans
from gridplay.trainers.trainer import Trainer
from helpers import FIXTURES, interrupt_after, read_metric, read_metrics, run_json

pytestmark = pytest.mark.usefixtures("no_pictures")

TRAIN = "train ladder --steps 100 --num-envs 4"
SWEEP = "sweep ladder --steps 100 --num-envs 4 --seeds 2 --eval-episodes 2 --workers 0"
ARENA = "arena nim random random --games 2 --workers 0"
WRITERS = {"a run": TRAIN, "a sweep": SWEEP, "an arena": ARENA}


def everything_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def refusal(capsys, command):
    assert main(shlex.split(command)) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize("first", WRITERS)
def test_a_folder_that_holds_something_else_is_refused_and_untouched(capsys, first):
    run_json(capsys, f"{WRITERS[first]} --out taken")
    Path("notes/deep").mkdir(parents=True)
    Path("notes/deep/config.toml").write_text("mine")
    before = everything_in(".")
    for noun, command in WRITERS.items():
        assert f"it holds {Path('deep/config.toml')}" in refusal(capsys, f"{command} --out notes")
        assert "it is a file" in refusal(capsys, f"{command} --out notes/deep/config.toml")
        if (noun, first) != ("a sweep", "a sweep"):
            message = f"already holds {noun}" if noun == first else "is not an empty folder"
            assert message in refusal(capsys, f"{command} --out taken")
    assert everything_in(".") == before


def test_a_failed_start_does_not_block_the_corrected_command(capsys):
    Path("file").touch()
    assert "cannot write to file" in refusal(capsys, f"{ARENA} --out a --replays file/games")
    assert len(run_json(capsys, f"{ARENA} --out a --replays a/games")["games"]) == 2
    assert "every run failed" in refusal(capsys, f"{SWEEP} --out s --grid network=scorer")
    assert len(run_json(capsys, f"{SWEEP} --out s --grid network=mlp")["rows"]) == 1
    assert not Path("s/network=scorer").exists()


def test_a_run_gives_way_only_until_it_has_saved_an_update(monkeypatch):
    def start(**settings):
        with pytest.raises(KeyboardInterrupt):
            gridplay.train("ladder", out="run", on_update=interrupt_after(0), **settings)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "learn_once", Mock(side_effect=KeyboardInterrupt))
        start()
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="already holds a run"):
        gridplay.train("ladder", out="run")
    Path("run/notes.txt").unlink()
    start(checkpoint_seconds=0, gamma=0.5)
    assert "gamma = 0.5" in Path("run/config.toml").read_text()
    assert len(list(Path("run").glob("events.*"))) == 2  # the settings, and the metrics
    with pytest.raises(UsageError, match="already holds a run"):
        gridplay.train("ladder", out="run")


def test_a_run_inside_a_failed_starts_folder_is_not_cleared_away(capsys):
    refusal(capsys, f"{SWEEP} --out s --grid network=scorer")
    gridplay.train("ladder", steps=1, out="s/mine/seed-0")
    before = everything_in("s/mine")
    assert "runs that this one lacks" in refusal(capsys, f"{SWEEP} --out s --grid network=mlp")
    assert everything_in("s/mine") == before


def test_a_sweep_interrupted_while_it_makes_its_folders_goes_on_as_it_says(capsys, monkeypatch):
    def make_one_then_stop(path, text, make=plans.new_run):
        if path.name != "seed-0":
            raise KeyboardInterrupt
        return make(path, text)

    with monkeypatch.context() as patch:
        patch.setattr(plans, "new_run", make_one_then_stop)
        assert main(shlex.split(f"{SWEEP} --out random")) == 130
    advice = capsys.readouterr().err.partition("Go on with: gridplay ")[2].replace("\\", "/")
    (row,) = run_json(capsys, f"{advice} --workers 0")["rows"]
    assert row["scores"] == run_json(capsys, f"{SWEEP} --out whole")["rows"][0]["scores"]


def test_a_stored_sweep_of_format_2_makes_its_pending_runs(capsys):
    shutil.copytree(FIXTURES / "sweep-2", "s")  # one run is scored, and one has no folder yet
    (row,) = run_json(capsys, "sweep --resume s --workers 0")["rows"]
    assert (row["scores"], row["ci95"]) == ([2.5, 4], pytest.approx([-6.28, 12.78], abs=0.01))


@pytest.mark.skipif(sys.platform == "win32", reason="there SIGTERM cannot be caught")
def test_sigterm_ends_an_arena_as_ctrl_c_does():
    Path("fatal.py").write_text(
        "import os, pathlib\n"
        "def act(state):\n"
        "    if pathlib.Path('games/nim-0002.json').exists():\n"
        f"        os.kill(os.getpid(), {signal.SIGTERM})\n"
        "    return 0\n"
    )
    line = "arena nim random py:fatal.act --games 9 --workers 0 --out a --replays games"
    assert main(line.split()) == 130
    assert sorted(os.listdir("games")) == ["nim-0001.json", "nim-0002.json"]  # noqa: PTH208
    assert Path("a/standings.csv").exists()


def test_of_many_writers_of_one_name_one_wins_and_the_file_is_whole():
    won = []

    def write(number):
        for name in range(30):
            if files.write_if_absent(Path(str(name)), bytes([number]) * 9999):
                won.append((name, number))
            files.write_atomically(Path("shared"), bytes([number]) * 9999)

    threads = [threading.Thread(target=write, args=(number,)) for number in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sorted(name for name, _ in won) == list(range(30))
    assert all(Path(str(name)).read_bytes() == bytes([number]) * 9999 for name, number in won)
    assert len(set(Path("shared").read_bytes())) == 1


def test_on_windows_a_file_that_a_reader_holds_is_replaced_once_it_lets_go(monkeypatch):
    denials, replace = [PermissionError(13, "Access is denied")] * 3, Path.replace

    def as_on_windows(self, target):
        if denials:
            raise denials.pop()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(files, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(files, "_SHARING_SECONDS", 0)
    files.write_atomically(Path("file"), b"new")
    denials += [PermissionError(13, "Access is denied")] * 999
    with pytest.raises(UsageError, match="cannot write to file: Access is denied"):
        files.write_atomically(Path("file"), b"newer")
    assert everything_in(".") == {Path("file"): b"new"}


def test_an_open_tensorboard_sees_the_curves_that_come_back_from_a_cluster_grow():
    there, here = Path("there"), Path("here")
    there.mkdir()
    writer, board = MetricWriter(there), EventAccumulator(str(here))
    for step in (1, 2, 3):
        writer.add_metrics({"score": step / 2}, step)
        jobs.write_files(here, jobs.read_files(there))
        assert len(board.Reload().Scalars("score")) == step
    assert read_metric(here, "score")[1].tolist() == [0.5, 1, 1.5]


def test_our_reader_of_events_agrees_with_tensorboards_on_a_resumed_and_torn_run():
    with pytest.raises(KeyboardInterrupt):
        gridplay.train("ladder", out="run", steps=400, on_update=interrupt_after(0.5))
    gridplay.train(resume="run")
    last = max(Path("run").glob("events.*"))
    last.write_bytes(last.read_bytes()[:-9])
    board = EventAccumulator("run").Reload()
    theirs = {
        tag: [(e.step, e.value) for e in board.Scalars(tag)] for tag in board.Tags()["scalars"]
    }
    assert {
        tag: list(zip(*own, strict=True)) for tag, own in read_metrics(Path("run")).items()
    } == theirs


def test_a_csv_has_the_bom_that_excel_needs_only_if_it_is_not_ascii():
    def 五子棋(state):
        return 0

    gridplay.arena("nim", ["random", "random"], 2, workers=0, out="plain")
    gridplay.arena("nim", ["random", "random", 五子棋], 2, workers=0, out="named")
    for name, rows in (("games.csv", 7), ("standings.csv", 4)):
        assert Path("plain", name).read_bytes().isascii()
        assert Path("named", name).read_bytes().count(codecs.BOM_UTF8) == 1
        table = list(csv.reader(Path("named", name).read_text("utf-8-sig").splitlines()))
        assert len(table) == rows
        assert "五子棋" in table[-1]
        assert table[0][0].isascii()
