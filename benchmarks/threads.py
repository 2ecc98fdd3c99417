"""Two threads against one, for batched steps and searches. The goal is 1.6 times as fast.

A batch is timed inside `step`, since choosing actions is the caller's work. Needs two idle cores.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import gymnasium as gym
import numpy as np

import gridplay
from gridplay.envs.batch import random_actions
from gridplay.envs.chance import make_rngs
from gridplay.envs.registry import GAMES
from gridplay.policies.policy import Turn
from gridplay.trainers.specs import prepared_policy

Work = Callable[[], float]  # does a fixed amount, and returns the seconds that count

SIZES = (1024, 8192)
OTHER_OBSERVATIONS = {"tetris": ["afterstates"], "snake": ["moves"]}
SEARCHES = ("mcts:simulations=1000", "alphabeta:depth=2", "alphabeta:depth=3")
POSITIONS = 16
ROUNDS = 5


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
    policy, states = prepared_policy(f"{spec},num_threads={threads}", envs.game), envs.snapshot()

    def work() -> float:
        turn = Turn(states, states.masks(), np.arange(POSITIONS), make_rngs(range(POSITIONS)))
        started = time.perf_counter()
        policy.act(turn)
        return time.perf_counter() - started

    return work


def workloads() -> Iterator[tuple[str, int, Callable[[int], Work]]]:
    for game in GAMES:
        for observation in ("board", *OTHER_OBSERVATIONS.get(game, ())):
            for size in SIZES:
                yield f"{game}, `{observation}`", size, partial(batch, game, size, observation)
    for spec in SEARCHES:
        yield f"gomoku, `{spec}`", POSITIONS, partial(search, spec)


def rates(make: Callable[[int], Work], seconds: float) -> tuple[float, float]:
    """Calls a second on one thread and on two. They take turns, so that drift affects both."""
    one, two, calls, spent = make(1), make(2), 0, 0.0
    one(), two()
    while spent < seconds / (2 * ROUNDS):  # warms up, and sizes a round
        calls, spent = calls + 1, spent + (one() + two()) / 2
    rounds = [[sum(work() for _ in range(calls)) for work in (one, two)] for _ in range(ROUNDS)]
    alone, shared = (calls / median(times) for times in zip(*rounds, strict=True))
    return alone, shared


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose name holds this")
    parser.add_argument("--seconds", type=float, default=1.0, help="about how long to time a row")
    args = parser.parse_args()
    print("| Workload | Games | Moves a second, one thread | Two | Ratio |\n|---|--:|--:|--:|--:|")
    for name, games, make in workloads():
        if args.only.lower() in name:
            one, two = (games * rate for rate in rates(make, args.seconds))
            print(f"| {name} | {games:,} | {one:,.0f} | {two:,.0f} | {two / one:.2f} |", flush=True)


if __name__ == "__main__":
    main()
