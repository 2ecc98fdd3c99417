"""Each command is killed among its writes. What it leaves is whole, and blocks nothing."""

import csv
import io
import json
import multiprocessing
import os
import shlex
import shutil
import signal
import sys
import tomllib
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from gridplay.scripts.main import main
from helpers import read_metrics

_FORK = multiprocessing.get_context("fork")
_TRAINING = "CartPole-v1 --steps 96 --num-envs 2 --hidden 2 --checkpoint-seconds 0"
_GOMOKU = "--env size=4 connect=3"

COMMANDS = {
    "train": "train snake --algo ppo --steps 64 --num-envs 2 --segment-steps 8 --out out "
    "--checkpoint-every 32 --eval-every 16 --eval-games 2 --env size=4 hunger_limit=4",
    "sweep": f"sweep {_TRAINING} --seeds 2 --eval-episodes 2 --workers 0 --out out",
    "arena": f"arena gomoku random random --games 3 --workers 0 --out out "
    f"--replays games {_GOMOKU}",
    "eval": f"eval gomoku random --episodes 3 --workers 0 --replays games {_GOMOKU}",
    "watch": f"watch gomoku random --gif game.gif --replays games {_GOMOKU}",
    "play": f"play gomoku random --seed 0 --hint random --replays games {_GOMOKU}",
    "analyze": f"analyze gomoku greedy --heatmap heat.png {_GOMOKU}",
    "plot": "plot ../plotted --out curves.png",
}
if find_spec("onnxscript"):
    COMMANDS["export"] = "export snake pretrained --onnx agent.onnx"


def command(line: str) -> tuple[int, str]:
    stdin, sys.stdin = sys.stdin, io.StringIO("b2\nquit\n")
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
            return main(shlex.split(line)), said.getvalue()
    finally:
        sys.stdin = stdin


def _die_after(line: str, writes: int, delay: float, counted: Any) -> None:
    """Chance alone would seldom strike in a write, so the clock starts at one of them."""
    here = Path.cwd()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        is_opening = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_change = is_opening or event in ("os.rename", "os.mkdir", "os.remove")
        if is_change and Path(str(arguments[0])).absolute().is_relative_to(here):
            counted.value += 1
            if counted.value == writes:
                signal.setitimer(
                    signal.ITIMER_REAL, delay
                )  # unhandled, it ends the process at once

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    sys.addaudithook(on_event)
    assert command(line)[0] == 0


def _run_child(line: str, writes: int, delay: float) -> tuple[int | None, int]:
    counted = _FORK.RawValue("i")
    (child := _FORK.Process(target=_die_after, args=(line, writes, delay, counted))).start()
    child.join()
    return child.exitcode, counted.value


def contents(folder: Path) -> dict[str, Any]:
    """Of every file that a user sees. Reading one that is not whole fails."""
    found: dict[str, Any] = {}
    for path in sorted(folder.rglob("[!.]*")):
        name = path.relative_to(folder).as_posix()
        if path.suffix == ".json":
            found[name] = json.loads(path.read_text()).keys()
        elif path.suffix == ".jsonl":
            found[name] = [json.loads(line)["actions"] for line in path.read_text().splitlines()]
        elif path.suffix == ".toml":
            found[name] = tomllib.loads(path.read_text())
        elif path.suffix == ".csv":
            found[name] = [len(row) for row in csv.reader(io.StringIO(path.read_text()))]
            assert path.read_text().endswith("\n") and len(set(found[name])) == 1
        elif path.suffix == ".safetensors":
            found[name] = load_file(path)
        elif path.suffix in (".png", ".gif"):
            with Image.open(path) as picture:
                picture.seek(picture.n_frames - 1)
                found[name] = picture.convert("RGB").size
        elif path.suffix == ".onnx":
            found[name] = [each.name for each in import_module("onnx").load(path).graph.output]
        elif "tfevents" in path.name:
            found[f"{path.parent.name}/loss"] = read_metrics(path.parent).get("loss/policy")
        else:
            assert path.is_dir(), f"nothing checks {path}"
    return found


def kill_and_mend(name: str, kills: int) -> int:
    """Returns how many of the kills came before the command's end."""
    line, rng, struck = COMMANDS[name], Random(0), 0
    if name == "plot":
        assert command(f"train {_TRAINING} --out plotted")[0] == 0
    Path("unbroken").mkdir()
    with chdir("unbroken"):
        assert command(line)[0] == 0  # also compiles, for all the children
    expected = contents(Path("unbroken"))
    Path("killed").mkdir()
    with chdir("killed"):
        writes = _run_child(line, 0, 0)[1]
    for write in rng.choices(range(1, writes + 1), k=kills):
        shutil.rmtree("killed")
        Path("killed").mkdir()
        with chdir("killed"):
            struck += _run_child(line, write, rng.uniform(1e-6, 3e-4))[0] == -signal.SIGALRM
            contents(Path())
            status, said = command(line)
            if "already holds a run" in said:
                status, said = command("train --resume out")
            if "already holds an arena" in said:
                status, said = command("arena --resume out --workers 0")
            assert status == 0, said
        found = contents(Path("killed"))
        if name in ("train", "sweep"):
            np.testing.assert_equal(found, expected)
        assert found.get("out/games.jsonl") == expected.get("out/games.jsonl")
        assert {path.partition("/")[0] for path in found} == {p.partition("/")[0] for p in expected}
    shutil.rmtree("unbroken")
    shutil.rmtree("killed")
    return struck


def run() -> Iterator[str]:
    for name in COMMANDS:
        yield f"{name}: {kill_and_mend(name, 30)} kills left only whole files, and it ran again"
