"""Gomoku's `expert` against an outside Gomocup engine, one game at a time. Keep the machine quiet.

    python benchmarks/gomoku_engine.py ENGINE                       # the four usual matches
    python benchmarks/gomoku_engine.py ENGINE --match 15 freestyle 0.1 100

Each pair of games has its own opening: 3 to 6 random stones that the expert rates as even.
"""

import argparse
import time
from collections.abc import Iterator
from functools import reduce
from itertools import islice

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


def match(path: str, size: int, rule: str, seconds: float, games: int, seed: int) -> str:
    """A row of the table. The interval is over pairs of games."""
    engine, env = TimedEngine(path, seconds), {"size": size, "rule": rule}
    openings = list(islice(even_openings(size, rule, seed), games // 2))
    players = [Expert(seconds=seconds), engine]
    result = gridplay.arena(
        "gomoku", players, 2 * len(openings), env=env, openings=openings, workers=0
    )
    results = np.reshape([game.result for game in result.games], (-1, 2))
    low, high = mean_interval((0.5 + results @ [0.25, -0.25]).tolist(), (0, 1)) or (0, 1)
    ours, theirs = result.policies
    cells = [
        f"{size}x{size} {rule}, {seconds:g} s",
        f"{ours.wins}-{ours.draws}-{ours.losses}",
        f"{ours.score:.1%}",
        f"{100 * low:.0f} to {100 * high:.0f}",
        f"{ours.ms_per_move:.0f}, {1000 * np.mean(engine.times):.0f}",
        f"{ours.forfeits}, {theirs.forfeits} {ours.fault} {theirs.fault}".strip(),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engine")
    words = ("SIZE", "RULE", "SECONDS", "GAMES")
    parser.add_argument("--match", nargs=4, action="append", metavar=words)
    parser.add_argument("--seed", type=int, default=2026)
    args = parser.parse_args()
    print("| Match | Wins-draws-losses | Score | Interval | ms a move | Forfeits |")
    print("|---|---|--:|--:|--:|--:|")
    for size, rule, seconds, games in args.match or MATCHES:
        print(
            match(args.engine, int(size), rule, float(seconds), int(games), args.seed), flush=True
        )


if __name__ == "__main__":
    main()
