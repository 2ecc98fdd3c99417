"""How long a user waits, in new processes: when warm, and on a game's first use ever.

The goals are 0.5 s for `--help`, 1.5 s for import, `gym.make` and a step, and 15 s for a first use.

python benchmarks/startup.py [GAME...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from gridplay.envs.registry import GAMES

COMMAND = ("-m", "gridplay.scripts")
FIRST_STEP = """
import sys, gymnasium as gym, gridplay
env = gym.make(sys.argv[1])
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def timed(cache: str, *args: str) -> tuple[float, str]:
    """The seconds that Python takes with this cache of compiled code, and its standard error."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *args],
        env=env | {"XDG_CACHE_HOME": cache},
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - started, done.stderr


def games_compiled(cache: str) -> list[str]:
    """Numba's index files name the classes that each kernel was compiled for."""
    indexes = b"".join(path.read_bytes() for path in Path(cache).rglob("*.nbi"))
    return [name for name in GAMES if f"gridplay.envs.games.{name}.".encode() in indexes]


def row(game: str, repeats: int) -> str:
    evaluate = (*COMMAND, "eval", game, "random", "--episodes", "2")
    step = ("-c", FIRST_STEP, GAMES[game].env_id)
    with tempfile.TemporaryDirectory() as cache:
        first, notices = timed(cache, *evaluate)
        assert notices.count("compiling") == 1, f"the command said: {notices!r}"
        assert "compiling" not in timed(cache, *evaluate)[1], "it compiled again"
        compiled = ", ".join(games_compiled(cache))
        timed(cache, *step)
        warm = median(timed(cache, *step)[0] for _ in range(repeats))
    return f"| {game} | {first:.1f} | {compiled} | {warm:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(GAMES))
    parser.add_argument("--repeats", type=int, default=7, help="a warm time is their median")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        for words in (["--help"], ["train", "--help"]):
            seconds = median(timed(cache, *COMMAND, *words)[0] for _ in range(args.repeats))
            print(f"gridplay {' '.join(words)}: {seconds:.2f} s")
    print("\n| Game | First `eval GAME random`, s | It compiled | Warm import, make and step, s |")
    print("|---|--:|---|--:|")
    for game in args.games:
        print(row(game, args.repeats), flush=True)


if __name__ == "__main__":
    main()
