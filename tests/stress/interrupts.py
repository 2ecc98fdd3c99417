"""Ctrl-C is heard within a second, however long the search or the evaluation would have taken.

Python runs a signal's handler only between compiled calls. So a timer ticks while a policy plays,
and the longest gap between its handler's runs is the longest that Ctrl-C could have waited.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from numba.core.compiler_lock import global_compiler_lock

import gridplay
from gridplay.envs.registry import game_class
from gridplay.policies.specs import resolve_policy

from .sizes import SIZES

PATIENCE = 1.0
_TICK = 0.02

# The heaviest that each policy's options allow. They play at the largest size.
HEAVY = {
    "tetris": ["dt10", "lookahead:top=64"],
    "snake": ["bfs", "perfect:tries=1000"],
    "gomoku": [
        "alphabeta:evaluation=random,playouts=10000",
        "mcts:simulations=1e9,rollout=tactical",
        "expert:seconds=1e6",
    ],
    "jiaqi": ["alphabeta:evaluation=random,playouts=10000"],
    "wargame": [
        "alphabeta:evaluation=random,playouts=10000",
        "alphabeta:depth=30,evaluation=tactical",
        "mcts:simulations=1e9,rollout=tactical",
        "expectimax:depth=4,prune=none",
    ],
    "tetris_modern": ["expert:seconds=1e6"],
    "tetris_versus": ["expert:nodes=1e9"],
}

_ENDLESS = """
import os, pathlib
def act(observation, info):
    pathlib.Path("worker").write_text(str(os.getpid()))
    pathlib.Path("playing").touch()
    while True:
        pass
"""


def longest_deafness(work: Callable[[], object], seconds: float) -> float:
    """In seconds of this process's CPU time, compiling apart. `work` is interrupted once it has
    compiled nothing for `seconds`."""
    heard = [time.process_time()]

    def hear(*_: object) -> None:
        if global_compiler_lock.is_locked():
            heard.clear()
        heard.append(time.process_time())
        if heard[-1] - heard[0] > seconds:
            signal.setitimer(signal.ITIMER_PROF, 0)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGPROF, hear)
    signal.setitimer(signal.ITIMER_PROF, _TICK, _TICK)
    try:
        with suppress(KeyboardInterrupt):
            work()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    heard.append(time.process_time())
    return max(later - earlier for earlier, later in pairwise(heard))


def deafness_of(game: str, spec: str, seconds: float) -> float:
    options, policy = SIZES[game]["largest"], resolve_policy(spec, game_class(game))
    return longest_deafness(partial(gridplay.evaluate, game, policy, 10_000, env=options), seconds)


def interrupt_the_command() -> None:
    """A real Ctrl-C: one line, status 130, and no worker left, though its policy never returns."""
    Path("endless.py").write_text(_ENDLESS)
    words = ["eval", "tetris", "py:endless.act", "--workers", "1"]
    command = [sys.executable, "-m", "gridplay.scripts", *words]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        while process.poll() is None and not Path("playing").exists():
            time.sleep(_TICK)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, said.splitlines()[-1]) == (130, "gridplay: interrupted."), said
    with suppress(ProcessLookupError):
        os.kill(int(Path("worker").read_text()), 0)
        raise AssertionError("a worker outlived the command")


def run() -> Iterator[str]:
    worst = 0.0
    for game, specs in HEAVY.items():
        for spec in specs:
            deafness = deafness_of(game, spec, seconds=3.0)
            yield f"{game} {spec}: deaf for at most {deafness:.2f} s"
            worst = max(worst, deafness)
    interrupt_the_command()
    yield "the command: status 130, and no worker left"
    assert worst < PATIENCE
