"""`gridplay arena`."""

import argparse
import logging
from typing import Any

from ..common.options import Typed, describe_options, parse_pairs
from ..envs.registry import find_name
from ..evaluation.arena.plans import DEFAULT_SPRT_GAMES, ArenaSettings
from ..evaluation.arena.reports import as_json
from ..evaluation.arena.tournament import ArenaInterrupted, arena
from ..policies.runs.run import folder_spec
from . import flags
from .ui.console import print_saved, print_table, progress_display
from .ui.shell import command_line

_SHOWN_PAIRS = 66  # those of twelve policies; the JSON and the page have all
_PASSED_ON = (
    "openings",
    "sprt",
    "seed",
    "workers",
    "ray",
    "trust",
    "out",
    "resume",
    "html",
    "replays",
    "replay_format",
)

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_game_argument(parser, "a two-player game", "?")
    text = "two or more policy specs; a folder that is no run enters each of its .py files"
    parser.add_argument("policies", nargs="*", metavar="POLICY", help=text)
    flags.add_flags(parser, ArenaSettings)
    text = "how many random moves begin a game, a file of openings, or `suite` for the shipped ones"
    parser.add_argument("--openings", type=Typed, metavar="N|FILE", help=text)
    text = "stop once it is clear whether the first of two policies leads by ELO0 or by ELO1"
    parser.add_argument("--sprt", type=float, nargs=2, metavar=("ELO0", "ELO1"), help=text)
    parser.add_argument("--out", metavar="DIR", help="a folder for the games, reports and logs")
    text = "go on with the arena in that folder; any policies that are named enter late"
    parser.add_argument("--resume", metavar="DIR", help=text)
    flags.add_html_argument(parser, "the standings and the games")
    flags.add_replays_argument(parser)
    flags.add_env_argument(parser)
    flags.add_pool_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    env = parse_pairs(args.env)
    given = flags.flags_given(args, (*ArenaSettings.declared(), *_PASSED_ON))
    if "sprt" in given:
        given.setdefault("games", DEFAULT_SPRT_GAMES)
    game, policies = args.game, args.policies
    if args.resume and game and not find_name(game):  # the folder knows its game
        game, policies = None, [game, *policies]
    with progress_display("arena") as show_progress:

        def on_game(match: object, done: int, total: int) -> None:
            show_progress(done / total, f"{done:,} of {total:,} games")

        try:
            return as_json(arena(game, policies, env=env, on_game=on_game, **given))
        except ArenaInterrupted as interrupt:
            if folder := args.resume or args.out:
                imports = [] if args.module is None else ["--import", args.module]
                words = "gridplay", "arena", "--resume", folder_spec(folder), *imports
                _log.warning("interrupted. Go on with: %s", command_line(*words))
            return as_json(interrupt.result)


def show(result: dict[str, Any]) -> None:
    title = f"{result['game']} {describe_options(result['env'])}".strip()
    title += f": {len(result['games']):,} games, {result['distinct_games']:,} distinct"
    ranked = sorted(result["policies"], key=lambda standing: -standing["elo"])
    columns = ("policy", ">W-D-L", ">Elo", ">nodes", ">cutoffs", ">sims", ">depth", ">ms")
    print_table(f"{title}; work is per move", columns, list(map(_standing_row, ranked)))
    heads = ("policy", "against", ">W-D-L", ">distinct", ">score", ">95% interval")
    if len(result["pairs"]) <= _SHOWN_PAIRS:
        print_table("Pairs", heads, list(map(_pair_row, result["pairs"])))
    if result["sprt"]:
        print(_verdict(result["policies"][0]["name"], result["sprt"]))
    for row in ranked:
        for reason, count in row["faults"].items():
            print(f"{row['name']} forfeited {count:,}: {reason}")
    if paths := [game["replay"] for game in result["games"] if game["replay"]]:
        print_saved(paths)


def _verdict(name: str, test: dict[str, Any]) -> str:
    null, other = (f"{test[key]:+g}" for key in ("elo0", "elo1"))
    verdicts = {
        "H0": f"H0 accepted: {name} is at {null} Elo rather than {other}",
        "H1": f"H1 accepted: {name} is at {other} Elo rather than {null}",
        None: "undecided: it needs more games, or more openings",
    }
    evidence = f"LLR {test['llr']:z.2f} of ±{test['bounds'][1]:.2f}"
    return f"SPRT, {sum(test['pairs']):,} distinct pairs, {evidence}. {verdicts[test['accepted']]}"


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
    interval = " to ".join(f"{end:.1%}" for end in row["ci95"])
    distinct = f"{row['distinct']:,}"
    return [row["first"], row["second"], _record(row), distinct, f"{row['score']:.1%}", interval]
