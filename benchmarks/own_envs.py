"""Training on what a user brings: Tetris under a reward wrapper, and PettingZoo's tic-tac-toe.

python benchmarks/own_envs.py wrapped
python benchmarks/own_envs.py tictactoe --seeds 0 1 2
"""

import argparse
import tempfile
import time
from statistics import median
from typing import Any

import gymnasium as gym

import gridplay

TURNS, STEPS = 5, 400_000  # of each way to train Tetris
TICTACTOE = "classic/tictactoe-v3"


def bonus_for_lasting(envs: gym.vector.VectorEnv) -> gym.vector.VectorEnv:
    return gym.wrappers.vector.TransformReward(envs, lambda rewards: rewards + 0.01)


def bonus_in_each_env(env: gym.Env) -> gym.Env:
    return gym.wrappers.TransformReward(env, lambda reward: float(reward) + 0.01)


def steps_a_second(**wrapping: Any) -> float:
    with tempfile.TemporaryDirectory() as out:
        run = gridplay.train("tetris", "ppo", steps=STEPS, out=out, **wrapping)
    return run.steps / run.seconds


def wrapped() -> None:
    ways = {"vector_wrappers": bonus_for_lasting, "wrappers": bonus_in_each_env}
    print("| Shaped by | Steps a second | Bare | Ratio |\n|---|--:|--:|--:|")
    for name, wrapper in ways.items():
        turns = [(steps_a_second(**{name: [wrapper]}), steps_a_second()) for _ in range(TURNS)]
        shaped, bare = map(median, zip(*turns, strict=True))
        ratio = median(shaped / bare for shaped, bare in turns)
        print(f"| `{name}=` | {shaped:,.0f} | {bare:,.0f} | {ratio:.2f} |", flush=True)


def tictactoe(seeds: list[int], steps: int, games: int) -> None:
    print("| Opponent | Seed | Seconds | Points as first | As second | Both |")
    print("|---|--:|--:|--:|--:|--:|")
    for env in ({"opponent": "random", "seat": "random"}, {"opponent": None}):
        for seed in seeds:
            with tempfile.TemporaryDirectory() as out:
                started = time.perf_counter()
                run = gridplay.train(TICTACTOE, "ppo", seed, env=env, steps=steps, out=out)
                seconds = time.perf_counter() - started
            results = (
                gridplay.evaluate(TICTACTOE, run.policy, games, seed=seed, env={"seat": seat}).mean
                for seat in (0, 1)
            )
            first, second = ((result + 1) / 2 for result in results)
            points = " | ".join(f"{each:.1%}" for each in (first, second, (first + second) / 2))
            print(
                f"| {env['opponent'] or 'itself'} | {seed} | {seconds:.0f} | {points} |", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["wrapped", "tictactoe"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--steps", type=int, default=160_000)
    parser.add_argument("--games", type=int, default=2000, help="against `random`, in each seat")
    args = parser.parse_args()
    if args.which == "wrapped":
        wrapped()
    else:
        tictactoe(args.seeds, args.steps, args.games)


if __name__ == "__main__":
    main()
