"""The wargame's policies against each other on `skirmish`, and the balance of its seats."""

import argparse

import numpy as np

import gridplay

PAIRS = [
    ("expectimax", "random"),
    ("expert", "greedy"),
    ("expert", "expert"),
    ("expert", "alphabeta"),
    ("expert", "expectimax:enemy=greedy"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(PAIRS)), help="from 0")
    args = parser.parse_args()
    print("| First | Second | First scores | 95% interval | Blue scores | Drawn | Distinct games |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for first, second in (PAIRS[row] for row in args.rows):
        result = gridplay.arena("wargame", [first, second], args.games, workers=args.workers)
        (pair,), results = result.pairs, np.array([game.result for game in result.games])
        cells = (
            f"`{first}` | `{second}` | {pair.score:.1%}",
            "{:.1%} to {:.1%}".format(*pair.ci95),
            f"{(results.mean() + 1) / 2:.1%} | {np.mean(results == 0):.1%}",
            str(len({tuple(game.actions) for game in result.games})),
        )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
