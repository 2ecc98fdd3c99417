"""Full disks, read-only folders, and a cache that many processes fill at once.

The mounts are made in a namespace of the command's own, so they need `unshare`, but not root.
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import kills

ROOT = Path(__file__).parents[2]
_COMMAND = shlex.join([sys.executable, "-m", "gridplay.scripts"])
_PLAY = """
import logging, gymnasium as gym, gridplay
logging.basicConfig(level="INFO", format="%(message)s")
env = gym.make("gridplay/Snake-v0")
env.reset(seed=0)
print([env.step(action)[0].sum() for action in (0, 1, 2)], env.snapshot())
"""


def with_mounts(script: str, **variables: str) -> subprocess.CompletedProcess[str]:
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | variables, timeout=600
    )


def fill_the_disk(kilobytes: int) -> str:
    """Training stops with one line. Moved to where there is room, it ends as an unbroken run."""
    updates, rescued = 200, f"rescued-{kilobytes}"
    if not Path("roomy").exists():
        kills.train("roomy", updates)
    done = with_mounts(
        f"mkdir -p tiny; mount -t tmpfs -o size={kilobytes}k tmpfs tiny; "
        f"trap 'cp -r tiny/run {rescued}' EXIT; "
        f"{_COMMAND} train --config roomy/config.toml --out tiny/run"
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    said = done.stderr.splitlines()[-1]  # after any lines of progress
    assert "No space left" in said and "tiny/run" in said, done.stderr
    kills.train(rescued, updates)
    kills.assert_same_runs("roomy", rescued)
    return said


def train_from_a_read_only_install() -> None:
    shutil.copytree(ROOT / "api", "site/gridplay")
    for layer in ("envs", "policies", "trainers", "scripts"):
        shutil.copytree(ROOT / layer, f"site/gridplay/{layer}")
    Path("home").mkdir()
    done = with_mounts(
        "for it in site home; do mount --bind $it $it; mount -o remount,bind,ro $it; done; "
        "if touch home/x 2>&- || touch site/x 2>&-; then exit 9; fi; "
        "unset XDG_CACHE_HOME XDG_CONFIG_HOME NUMBA_CACHE_DIR; "
        f"{_COMMAND} train snake --steps 1 --out made",
        HOME=str(Path("home").resolve()),
        PYTHONPATH="site",
    )
    assert done.returncode == 0 and Path("made/play.gif").exists(), done.stderr


def play_in_processes(count: int, cache: str) -> list[tuple[str, str]]:
    """What each printed, and what it said that it compiled."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = os.environ | {"XDG_CACHE_HOME": cache, "NUMBA_CACHE_DIR": ""}
    players = [
        subprocess.Popen([sys.executable, "-c", _PLAY], env=env, **options) for _ in range(count)
    ]
    outputs = [player.communicate() for player in players]
    assert not any(player.returncode for player in players), outputs
    return outputs


def run() -> Iterator[str]:
    for kilobytes in (80, 200, 240):
        yield f"a disk of {kilobytes} KiB: {fill_the_disk(kilobytes)}; then resumed exactly"
    train_from_a_read_only_install()
    yield "a read-only install and home: trained"

    (played,) = {printed for printed, _ in play_in_processes(8, "cache")}
    assert play_in_processes(1, "cache") == [(played, "")]
    yield "8 processes compiled at once and agreed; a ninth compiled nothing"
    for path in Path("cache").rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert play_in_processes(1, "cache")[0][0] == played
    assert play_in_processes(1, "cache") == [(played, "")]
    yield "a truncated cache: compiled again, once"
    play = shlex.join([sys.executable, "-c", _PLAY])
    done = with_mounts(f"mount -t tmpfs -o size=4k tmpfs tiny; {play}", XDG_CACHE_HOME="tiny")
    assert done.stdout == played, done.stderr
    yield "a cache on a full disk: played"
