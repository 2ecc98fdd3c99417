"""Ten times the work takes at most about ten times the CPU time and the memory.

Memory is the peak that Python and NumPy allocate; compiled code here allocates nothing.
"""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import gymnasium as gym

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.registry import GAMES
from gridplay.policies.policy import Policy
from gridplay.policies.specs import prepared_policy

from .sizes import SIZES

TIME_LIMIT, MEMORY_LIMIT = 20, 11  # caches make time the looser: a small job fits in them

Work = Callable[[int], object]  # takes the scale: 1 or 10


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def batch(name: str, scale: int) -> None:
    gridplay.rollout(gym.make_vec(GAMES[name].env_id, 256 * scale), "random", steps=16, seed=0)


def episode(scale: int) -> None:
    envs = gym.make_vec("gridplay/Tetris-v0", 16, max_episode_steps=400 * scale)
    assert gridplay.rollout(envs, "dt10", episodes=16, seed=0).steps == 16 * 400 * scale


def search(spec: str, usual: int, scale: int) -> None:
    game = gridplay.make_game("gomoku", size=9)
    policy: Policy = prepared_policy(f"{spec}:simulations={usual * scale}", game)
    policy.analyze(game.new_state(), make_rngs([0]))


def guided_search(scale: int) -> None:
    search(_self_play_run(), 100, scale)


@cache
def _self_play_run() -> str:
    settings = {"steps": 1, "num_envs": 2, "segment_steps": 1, "strength_games": 0}
    return str(gridplay.train("gomoku", "alphazero", env={"size": 9}, **settings).path)


WORKS: dict[str, Work] = {
    **{f"{name}, 256 envs": partial(batch, name) for name in SIZES},
    "tetris, episodes of 400 steps": episode,
    "mcts, 10,000 simulations": partial(search, "mcts", 10_000),
    "guided search, 100 simulations": guided_search,
}


def peak_bytes(work: Work, scale: int) -> int:
    tracemalloc.start()
    try:
        work(scale)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory_ratio(work: Work) -> float:
    work(1)  # compiles
    return peak_bytes(work, 10) / peak_bytes(work, 1)


def cpu_seconds(work: Work, scale: int) -> float:
    started = time.process_time()
    work(scale)
    return time.process_time() - started


def run() -> Iterator[str]:
    for name, work in WORKS.items():
        memory = memory_ratio(work)
        usual, tenfold = (min(cpu_seconds(work, scale) for _ in range(3)) for scale in (1, 10))
        yield f"{name}, times ten: {tenfold / usual:.1f}x the CPU time, {memory:.1f}x the memory"
        assert tenfold / usual < TIME_LIMIT and memory < MEMORY_LIMIT
