"""Jiaqi's tables: static against Monte Carlo evaluation, each policy's strength, the balance."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from statistics import mean, median

import numpy as np

import gridplay
from gridplay.common.intervals import score_interval
from gridplay.envs.core.state import States
from gridplay.envs.games.jiaqi.board import NUM_POINTS, touching
from gridplay.envs.games.jiaqi.rules import NUM_STONES
from gridplay.evaluation.arena.matches import Match

SECONDS = 0.002  # a move, at equal time
GAMES, PAPER_GAMES, TIMED_MOVES = 400, 50, 20
# Depth, playouts at a leaf, and games. The dearest row plays only as many as the paper did.
EQUAL_DEPTHS = [(1, 10, 1000), (1, 100, 1000), (1, 1000, 50), (2, 10, 1000)]
RIVALS = ["static", "montecarlo", "mcts", "hybrid"]
POINTS = {
    "an eight-way crossing": 8,
    "a four-way crossing": 4,
    "an edge": 5,
    "a corner": 3,
}  # joins
SELF_PLAY = {"random": 1000, "static": 500, "expert:nodes=2000": 300}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*titles: str) -> None:
    row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def share(results: Sequence[int]) -> str:
    """The share of the points, a draw counting a half, with its 95% interval."""
    points = sum(result + 1 for result in results) / 2
    low, high = score_interval(points / len(results), len(results))
    return f"{points / len(results):.1%} ({100 * low:.1f} to {100 * high:.1f})"


def first_entrants(matches: list[Match]) -> list[int]:
    return [match.result * (1 - 2 * match.seats[0]) for match in matches]


def early_ms(matches: list[Match], entrant: int) -> str:
    times = (match.seconds[match.seats.index(entrant)][:TIMED_MOVES] for match in matches)
    return f"{1000 * mean(map(mean, times)):.2f}"


def play(args: argparse.Namespace, *policies: str, games: int, first_slide: int = 1) -> list[Match]:
    env = {"first_slide": first_slide}
    result = gridplay.arena("jiaqi", policies, games, seed=args.seed, env=env, workers=args.workers)
    if faults := [match.reason for match in result.games if match.reason]:
        raise SystemExit(f"a policy forfeited: it {faults[0]}")
    return result.games


def paper(args: argparse.Namespace) -> None:
    def compare(name: str, static: str, dynamic: str, games: int) -> None:
        matches = play(args, static, dynamic, games=games)
        results = first_entrants(matches)
        few = "-".join(str(results[:PAPER_GAMES].count(result)) for result in (1, 0, -1))
        row(name, few, f"{games:,}", share(results), early_ms(matches, 0), early_ms(matches, 1))

    head("Both have", "First 50", "Games", "Static scores", "Static, ms", "Monte Carlo, ms")
    for depth, playouts, games in EQUAL_DEPTHS:
        dynamic = f"alphabeta:evaluation=montecarlo,depth={depth},playouts={playouts}"
        compare(f"depth {depth}; {playouts:,} playouts", f"static:depth={depth}", dynamic, games)
    compare(f"{1000 * SECONDS:g} ms a move", timed("static"), timed("montecarlo"), GAMES)


def timed(name: str) -> str:
    return f"{name}:seconds={SECONDS}"


def strength(args: argparse.Namespace) -> None:
    head("Match", "Score", "ms a move")
    pairs = [("static", "random"), *((timed("expert"), timed(rival)) for rival in RIVALS)]
    for pair in pairs:
        matches = play(args, *pair, games=GAMES)
        name = " against ".join(f"`{spec.partition(':')[0]}`" for spec in pair)
        row(
            name,
            share(first_entrants(matches)),
            " and ".join(map(partial(early_ms, matches), (0, 1))),
        )


def balance(args: argparse.Namespace) -> None:
    ends = ("wiped_out", "quiet_limit", "slide_limit")
    head("Both play", "`first_slide`", "Games", "First seat", "Slides: median", "mean", *ends)
    for policy, games in SELF_PLAY.items():
        for first_slide in (1, 0):
            # Swapping the seats of one policy would only repeat each game.
            matches = play(args, policy, policy, games=2 * games, first_slide=first_slide)[::2]
            slides = [len(match.actions) - NUM_STONES for match in matches]
            counts = Counter(match.end for match in matches)
            row(
                f"`{policy}`",
                first_slide,
                f"{games:,}",
                share([match.result for match in matches]),
                f"{median(slides):.0f}",
                f"{mean(slides):.0f}",
                *(f"{counts[end] / games:.1%}" for end in ends),
            )


def worth(args: argparse.Namespace) -> None:
    """By `pretrained`'s critic: what the mover gains if a stone is theirs and not the other's."""
    game, network = gridplay.make_game("jiaqi"), gridplay.load("pretrained", game="jiaqi").network
    gains = defaultdict(list)
    for match in play(args, *["pretrained:simulations=32"] * 2, games=GAMES)[::2]:
        states = accumulate(match.actions[:60], gridplay.State.result, initial=game.new_state())
        for number, state in list(enumerate(states))[10:-1:3]:
            points = np.flatnonzero(int(state.record["stones"].sum()) >> np.arange(NUM_POINTS) & 1)
            records = state.batch.records.repeat(1 + len(points))
            records["stones"][1:] ^= 1 << points[:, None]
            seen = States(game, records)
            values = network.evaluate(seen.observe(network.reads), seen.masks())[1]
            signs = 1 - 2 * (state.record["stones"][state.player] >> points & 1)
            for point, gain in zip(points.tolist(), signs * (values[1:] - values[0]), strict=True):
                gains[touching(1 << point).bit_count(), number >= NUM_STONES].append(gain)
    head("A stone on", "While placing", "While sliding")
    for name, joins in POINTS.items():
        row(name, *(f"{np.mean(gains[joins, sliding]):.3f}" for sliding in (False, True)))


def main() -> None:
    tables = {table.__name__: table for table in (paper, strength, balance, worth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="processes; by default one a core")
    args = parser.parse_args()
    tables[args.table](args)


if __name__ == "__main__":
    main()
