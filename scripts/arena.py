"""`gridplay arena`."""

import argparse
from collections import Counter
from typing import Any

from ..common.options import Typed, describe_options, parse_pairs
from ..evaluation.arena.reports import as_json
from ..evaluation.arena.tournament import ArenaInterrupted, arena
from .flags import (
    add_env_argument,
    add_game_argument,
    add_pool_arguments,
    add_replays_argument,
    flags_given,
)
from .ui.console import print_saved, print_table, progress_display

_SETTINGS = {
    "games": "games a pair, half in each seat (default 20)",
    "seconds": "every search's time for a move",
    "nodes": "every search's nodes for a move",
    "openings": "how many random moves begin a game, or `suite` for the shipped openings",
    "timeout": "seconds after which a move counts as hung (default 60, or 10 x --seconds)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_argument(parser, "a two-player game")
    parser.add_argument("policies", nargs="+", metavar="POLICY", help="two or more policy specs")
    for name, text in _SETTINGS.items():
        parser.add_argument(f"--{name}", type=Typed, metavar="N", help=text)
    parser.add_argument("--out", metavar="DIR", help="a folder for the games, CSV, JSON and plot")
    add_replays_argument(parser)
    add_env_argument(parser)
    add_pool_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    with progress_display("arena") as show_progress:
        try:
            result = arena(
                args.game,
                args.policies,
                seed=args.seed or 0,
                env=parse_pairs(args.env),
                workers=args.workers,
                ray=args.ray,
                trust=args.trust,
                out=args.out,
                replays=args.replays,
                on_game=lambda _, done, total: show_progress(
                    done / total, f"{done:,} of {total:,} games"
                ),
                **flags_given(args, _SETTINGS),
            )
        except ArenaInterrupted as interrupt:
            result = interrupt.result
    return as_json(result)


def show(result: dict[str, Any]) -> None:
    title = f"{result['game']} {describe_options(result['env'])}".strip()
    title += f": {len(result['games']):,} games, {result['distinct_games']:,} distinct"
    ranked = sorted(result["policies"], key=lambda standing: -standing["elo"])
    columns = ("policy", ">W-D-L", ">Elo", ">nodes", ">cutoffs", ">sims", ">depth", ">ms")
    print_table(f"{title}; work is per move", columns, list(map(_standing_row, ranked)))
    heads = ("policy", "against", ">W-D-L", ">score", ">95% interval")
    print_table("Pairs", heads, list(map(_pair_row, result["pairs"])))
    names = [standing["name"] for standing in result["policies"]]
    faults = Counter(
        (names[game["seats"][game["result"] > 0]], game["reason"])
        for game in result["games"]
        if game["reason"]
    )
    for (name, reason), count in faults.most_common(10):
        print(f"{name} forfeited {count:,}: {reason}")
    if paths := [game["replay"] for game in result["games"] if game["replay"]]:
        print_saved(paths)


def _record(row: dict[str, Any]) -> str:
    return f"{row['wins']}-{row['draws']}-{row['losses']}"


def _standing_row(row: dict[str, Any]) -> list[str]:
    return [
        row["name"],
        _record(row),
        f"{row['elo']:z.0f} ± {row['elo_ci95'][1] - row['elo']:.0f}",
        *(f"{row[f'{name}_per_move']:,.0f}" for name in ("nodes", "cutoffs", "simulations")),
        f"{row['depth_per_move']:.1f}",
        f"{row['ms_per_move']:,.2f}",
    ]


def _pair_row(row: dict[str, Any]) -> list[str]:
    low, high = row["ci95"]
    return [
        row["first"],
        row["second"],
        _record(row),
        f"{row['score']:.1%}",
        f"{low:.1%} to {high:.1%}",
    ]
