"""The cost of Snake's planning: cells searched, seconds a game, and a step against the length."""

import time
from statistics import median

import gymnasium as gym
import numpy as np

import gridplay
from gridplay.envs.core.batch import Batch, EnvOptions
from gridplay.envs.core.state import State
from gridplay.envs.games.snake.rules import RIGHT
from gridplay.policies.games.snake.paths import PATHS, shortest_path
from gridplay.policies.games.snake.planner import new_records
from timing import BATCH, Meter, steady

STEPS = 60
RECORD_BOARD = {"size": 30, "start_length": 1, "solid_tail": True}


def new_foods(games: int) -> list[State]:
    """Every position in which food has just appeared, in games that `bfs` plays on 15x15."""
    env, states = gym.make("gridplay/Snake-v0"), []
    policy = gridplay.make_policy("bfs", env)
    for seed in range(games):
        observation, info = env.reset(seed=seed)
        while "end" not in info:
            if (state := env.snapshot()).record.hunger == 0:
                states.append(state)
            observation, *_, info = env.step(policy(observation, info))
    return states


def report_cells_expanded() -> None:
    paths, states = new_records(PATHS)[0], new_foods(10)
    print("| Length | Searches | Plain | Bidirectional |\n|---|--:|--:|--:|")
    for low, high in ((3, 50), (51, 150), (151, 224)):
        chosen, means = [state for state in states if low <= state.record.length <= high], []
        for both_ends in (False, True):
            total = 0
            for state in chosen:
                shortest_path(state.game.rules, state.record, state.record.food, both_ends, paths)
                total += paths.expanded
            means.append(total / len(chosen))
        print(f"| {low} to {high} | {len(chosen):,} | {means[0]:.0f} | {means[1]:.0f} |")


def rule_steps(length: int) -> Meter:
    """Steps of the rules and no more, for a snake that winds from the top of a 64x64 board."""
    game = gridplay.make_game("snake", size=64)
    arrows = np.tile(np.array([*">" * 63, *"v", *"<" * 63, *"v"]), 32)
    arrows[length - 1], arrows[length:], arrows[-1] = "@", ".", "*"
    rows = arrows.reshape(64, 64)
    rows[1::2] = rows[1::2, ::-1].copy()
    start = game.from_text("\n".join(map("".join, rows))).batch.records
    # `length` leaves the head at the left wall, from where it runs right for most of a row.
    batch, moves = Batch(game, EnvOptions(), BATCH), np.full(BATCH, RIGHT)

    def run() -> float:
        batch.start(batch.everyone, start)
        started = time.perf_counter()
        for _ in range(STEPS):
            batch.step(batch.everyone, moves)
        seconds = time.perf_counter() - started
        assert not batch.over.any()
        return STEPS * BATCH / seconds

    return lambda: median(run() for _ in range(9))


def report_step_cost() -> None:
    for length in (1, 513, 3969):
        print(f"a step at length {length:,}: {1e9 / steady(rule_steps(length)):.0f} ns")


def report_seconds_a_game() -> None:
    gridplay.evaluate("snake", "perfect", 1, env={"size": 4})  # compiles
    for name, batches in (("in a batch of 100", [(100, 0)]), ("alone", [(1, s) for s in range(5)])):
        started = time.perf_counter()
        results = [
            gridplay.evaluate("snake", "perfect", count, seed=seed, env=RECORD_BOARD)
            for count, seed in batches
        ]
        steps = [each for result in results for each in result.steps]
        seconds = (time.perf_counter() - started) / len(steps)
        wins = sum(result.ends.count("won") for result in results)
        print(
            f"perfect on 30x30, {name}: {seconds:.2f} s a game; won {wins} of {len(steps)} "
            f"in {np.mean(steps):,.0f} steps (standard deviation {np.std(steps, ddof=1):,.0f})"
        )


if __name__ == "__main__":
    report_cells_expanded()
    report_step_cost()
    report_seconds_a_game()
