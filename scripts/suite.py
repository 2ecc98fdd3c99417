"""`gridplay suite`."""

import argparse
from dataclasses import asdict
from typing import Any

from ..common.options import describe_options
from ..evaluation.suite import load_suite, score_policy
from ..policies.specs import resolve_policy
from .flags import add_game_argument
from .ui.console import print_table, progress_display

_MISSES_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_game_argument(parser, "a game that ships a suite")
    parser.add_argument("policies", nargs="+", metavar="POLICY", help="any policy spec")


def run(args: argparse.Namespace) -> dict[str, Any]:
    suite = load_suite(args.game)
    scores: list[dict[str, Any]] = []
    policies = [resolve_policy(spec, type(suite.game), args.trust) for spec in args.policies]
    with progress_display("suite") as show_progress:
        for spec, policy in zip(args.policies, policies, strict=True):
            show_progress(len(scores) / len(args.policies), spec)
            scores.append({"name": spec, **asdict(score_policy(suite, policy, args.seed or 0))})
    return {"game": suite.game.name, "env": suite.env, "version": suite.version, "policies": scores}


def show(result: dict[str, Any]) -> None:
    totals = result["policies"][0]["total"]
    title = f"{result['game']} {describe_options(result['env'])}: suite {result['version']}"
    kinds = [f">{kind} (of {count})" for kind, count in totals.items()]
    columns = ["policy", *kinds, ">solved", ">ms a move", "missed"]
    print_table(title, columns, list(map(_row, result["policies"])))


def _row(score: dict[str, Any]) -> list[str]:
    missed = list(score["missed"])
    return [
        score["name"],
        *map(str, score["solved"].values()),
        f"{sum(score['solved'].values()) / sum(score['total'].values()):.0%}",
        f"{score['ms_per_move']:,.1f}",
        " ".join(missed[:_MISSES_SHOWN] + ["..."] * (len(missed) > _MISSES_SHOWN)),
    ]
