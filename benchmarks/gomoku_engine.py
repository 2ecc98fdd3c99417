"""Gomoku's `expert` against an outside Gomocup engine. Keep the machine quiet.

    python benchmarks/gomoku_engine.py ENGINE                       # the four usual matches
    python benchmarks/gomoku_engine.py ENGINE --match 15 freestyle 0.1 100

Each pair of games has its own opening: 3 to 6 random stones that the expert rates as even.
"""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

import gridplay
from gridplay.common.intervals import mean_interval
from gridplay.envs.core.state import State
from gridplay.policies.games.gomoku.engine import Engine
from gridplay.policies.games.gomoku.expert import Expert

MATCHES = [
    (15, "freestyle", 0.1, 400),
    (15, "freestyle", 1, 100),
    (20, "freestyle", 0.1, 200),
    (15, "renju", 0.1, 200),
]
BOX, EVEN = 7, 0.2  # the stones lie in a square of this side; the most that the value may be


class TimedEngine(Engine):
    """Its times leave out the manager's pause, which the arena's include."""

    def __init__(self, path: str, seconds: float) -> None:
        super().__init__(path, seconds)
        self.times = list[float]()

    def act(self, turn: gridplay.Turn) -> np.ndarray:
        self.wait_until_listening()
        started, actions = time.perf_counter(), super().act(turn)
        self.times.append(time.perf_counter() - started)
        return actions


def even_openings(size: int, rule: str, seed: int) -> Iterator[list[int]]:
    game, rng = gridplay.make_game("gomoku", size=size, rule=rule), np.random.default_rng(seed)
    judges = [(Expert(nodes=1000), 2 * EVEN), (Expert(nodes=50_000), EVEN)]
    while True:
        top, left = rng.integers(0, size - BOX + 1, 2)
        rows, columns = np.divmod(rng.choice(BOX * BOX, rng.integers(3, 7), replace=False), BOX)
        cells = ((top + rows) * size + left + columns).tolist()
        state = reduce(State.result, cells, game.new_state())
        if all(abs(judge.analyze(state, np.empty(0)).value) < most for judge, most in judges):
            yield cells


class Played(NamedTuple):
    results: list[int]  # for the expert
    forfeits: list[int]  # the expert's first, here and below
    seconds: list[float]
    moves: list[int]


def play_pair(path: str, env: dict[str, Any], seconds: float, opening: list[int]) -> Played:
    engine, expert = TimedEngine(path, seconds), Expert(seconds=seconds)
    result = gridplay.arena("gomoku", [expert, engine], 2, env=env, openings=[opening], workers=0)
    return Played(
        [result.games[0].result, -result.games[1].result],
        [each.forfeits for each in result.policies],
        [expert.stats.seconds, sum(engine.times)],
        [expert.stats.decisions, len(engine.times)],
    )


def match(pool: Executor, path: str, terms: tuple[int, str, float, int], seed: int) -> str:
    """A row of the table. The interval is over pairs of games."""
    size, rule, seconds, games = terms
    openings = list(islice(even_openings(size, rule, seed), games // 2))
    pairs = pool.map(partial(play_pair, path, {"size": size, "rule": rule}, seconds), openings)
    results, forfeits, spent, moves = map(np.array, zip(*pairs, strict=True))
    scores = (1 + results.mean(axis=1)) / 2
    low, high = mean_interval(scores.tolist(), (0, 1)) or (0, 1)
    cells = [
        f"{size}x{size} {rule}, {seconds:g} s",
        "-".join(str((results == each).sum()) for each in (1, 0, -1)),
        f"{scores.mean():.1%}",
        f"{100 * low:.0f} to {100 * high:.0f}",
        "{:.0f}, {:.0f}".format(*1000 * spent.sum(axis=0) / moves.sum(axis=0)),
        "{}, {}".format(*forfeits.sum(axis=0)),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engine")
    words = ("SIZE", "RULE", "SECONDS", "GAMES")
    parser.add_argument("--match", nargs=4, action="append", metavar=words)
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--workers", type=int, default=2, help="games at a time; a core each")
    args = parser.parse_args()
    print("| Match | Wins-draws-losses | Score | Interval | ms a move | Forfeits |")
    print("|---|---|--:|--:|--:|--:|")
    with ProcessPoolExecutor(args.workers) as pool:
        for size, rule, seconds, games in args.match or MATCHES:
            terms = int(size), rule, float(seconds), int(games)
            print(match(pool, args.engine, terms, args.seed), flush=True)


if __name__ == "__main__":
    main()
