"""Two workers against one, on a whole `gridplay arena` command. The goal is 1.7 times as fast.

python benchmarks/workers.py --seconds 60
"""

import argparse
import time
from typing import Any

from learning import gridplay

ARENA = ("arena", "gomoku", "alphabeta", "mcts", "--nodes", 20_000)
TRIAL_GAMES = 4


def timed(games: int, workers: int) -> tuple[float, list[dict[str, Any]]]:
    started = time.perf_counter()
    result = gridplay(*ARENA, "--games", games, "--workers", workers)
    return time.perf_counter() - started, result["games"]


def games_that_take(seconds: float) -> int:
    """From the time that the moves of a few games took. This also compiles."""
    trial = gridplay(*ARENA, "--games", TRIAL_GAMES, "--workers", 1)
    moves = sum(len(game["actions"]) - game["opening_moves"] for game in trial["games"])
    move_seconds = sum(policy["ms_per_move"] for policy in trial["policies"]) / 2000
    return max(2, round(seconds * TRIAL_GAMES / (moves * move_seconds)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="about what one worker needs")
    games = games_that_take(parser.parse_args().seconds)
    (one, alone), (two, shared) = timed(games, 1), timed(games, 2)
    assert alone == shared, "the workers changed the games"
    print("gridplay", *ARENA, "--games", games)
    print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast; the same games")


if __name__ == "__main__":
    main()
