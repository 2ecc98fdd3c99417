"""Two threads against one, for batched steps and searches. The goal is 1.6 times as fast.

A batch is timed inside `step`, since choosing actions is the caller's work. Needs two idle cores.
What those give varies on a virtual machine, so each row is beside that of plain arithmetic.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean, median
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import gridplay
from gridplay.envs.core.batch import random_actions
from gridplay.envs.core.rng import make_rngs, random_bits
from gridplay.envs.jit.compiled import jitable, kernel
from gridplay.envs.jit.threads import ThreadPool, over_rows, thread_pool
from gridplay.envs.registry import GAMES
from gridplay.policies.choice import best_actions
from gridplay.policies.policy import Turn
from gridplay.policies.specs import prepared_policy

Work = Callable[[], float]  # does a fixed amount, and returns the seconds that count

SIZES = (1024, 8192, 32768)
OTHER_OBSERVATIONS = {"tetris": ["afterstates"], "snake": ["moves"]}
SEARCHES = ("mcts:simulations=1000", "alphabeta:depth=2", "alphabeta:depth=3", "expert")
POSITIONS = 16
ROUNDS = 25


def batch(game: str, size: int, observation: str, threads: int) -> Work:
    entry = GAMES[game]
    options: dict[str, Any] = {"opponent": None} if entry.players == 2 else {}
    envs = gym.make_vec(entry.env_id, size, observation=observation, num_threads=threads, **options)
    rngs, (_, info) = make_rngs(range(size)), envs.reset(seed=0)

    def work() -> float:
        nonlocal info
        actions, started = random_actions(info["action_mask"], rngs), time.perf_counter()
        info = envs.step(actions)[-1]
        return time.perf_counter() - started

    return work


def search(spec: str, threads: int) -> Work:
    envs = gym.make_vec("gridplay/Gomoku-v0", POSITIONS, opponent=None)
    gridplay.rollout(envs, "random", steps=6, seed=0)
    spec += f"{',' if ':' in spec else ':'}num_threads={threads}"
    policy, states = prepared_policy(spec, envs.game), envs.snapshot()

    def work() -> float:
        turn = Turn(states, states.masks(), np.arange(POSITIONS), make_rngs(range(POSITIONS)))
        started = time.perf_counter()
        policy.act(turn)
        return time.perf_counter() - started

    return work


def beside_torch(threads: int) -> Work:
    """A whole loop, with a network on two of torch's threads: ours must not slow it."""
    envs = gym.make_vec("gridplay/Tetris-v0", 1024, observation="afterstates", num_threads=threads)
    network = torch.nn.Sequential(torch.nn.Linear(9, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
    torch.set_num_threads(2)
    seen, info = envs.reset(seed=0)

    @torch.no_grad()
    def work() -> float:
        nonlocal seen, info
        started = time.perf_counter()
        scores = network(torch.from_numpy(seen)).numpy()[..., 0]
        seen, *_, info = envs.step(best_actions(scores, info["action_mask"]))
        return time.perf_counter() - started

    return work


@jitable
def _draw_rows(rngs: np.ndarray, first: int, end: int) -> int:
    odd = 0
    for _ in range(500 * (end - first)):
        odd += np.int64(random_bits(rngs[first])) & 1
    return odd


@kernel
def _draw(pool: ThreadPool, rngs: np.ndarray) -> int:
    return over_rows(pool, len(rngs), _draw_rows, (rngs,))


def arithmetic(threads: int) -> Work:
    rngs = make_rngs(range(2048))

    def work() -> float:
        started = time.perf_counter()
        _draw(thread_pool(threads), rngs)
        return time.perf_counter() - started

    return work


def workloads() -> Iterator[tuple[str, int, Callable[[int], Work]]]:
    for game in GAMES:
        for observation in ("board", *OTHER_OBSERVATIONS.get(game, ())):
            for size in SIZES:
                yield f"{game}, `{observation}`", size, partial(batch, game, size, observation)
    for spec in SEARCHES:
        yield f"gomoku, `{spec}`", POSITIONS, partial(search, spec)
    yield "tetris, `afterstates`, with torch", 1024, beside_torch


def gains(make: Callable[[int], Work], seconds: float) -> tuple[float, float, float]:
    """Calls a second on one thread; what a second gains; and what it gains at arithmetic.

    The four take turns, so that drift affects all alike.
    """
    works = [make(1), make(2), arithmetic(1), arithmetic(2)]

    def mean_seconds(work: Work) -> float:
        times = [work(), work()]  # the first refills the caches
        while sum(times) < seconds / ROUNDS / len(works):
            times.append(work())
        return fmean(times[1:])

    one, two, plain_one, plain_two = np.transpose(
        [list(map(mean_seconds, works)) for _ in range(ROUNDS)]
    )
    return 1 / median(one), median(one / two), median(plain_one / plain_two)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument("--seconds", type=float, default=2.0, help="about how long to time a row")
    args = parser.parse_args()
    print("| Workload | Games | Moves a second, one thread | Gain from two | Arithmetic's |")
    print("|---|--:|--:|--:|--:|")
    for name, games, make in workloads():
        if args.only.lower() in name:
            rate, gain, plain = gains(make, args.seconds)
            cells = (name, f"{games:,}", f"{games * rate:,.0f}", f"{gain:.2f}", f"{plain:.2f}")
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
