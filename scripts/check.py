"""`gridplay check`."""

import argparse
from dataclasses import asdict
from typing import Any

from ..common.options import Options, option, parse_pairs
from ..envs.jit.compiled import is_compiled
from ..envs.registry import make_game
from ..evaluation.contract.checks import check_game
from . import flags

_SHOWN_MOVES = 300
_USUAL, _USUAL_COMPILED = 2000, 300  # rules that were written for a compiler are slow without it


class _Extent(Options):
    positions: int | None = option(
        None, f"how many to check (default {_USUAL:,}, or {_USUAL_COMPILED} if compiled)", 1, 10**7
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_game_argument(parser, "a game; for your own, add --import")
    flags.add_flags(parser, _Extent)
    flags.add_env_argument(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    game = make_game(args.game, **parse_pairs(args.env))
    usual = _USUAL_COMPILED if is_compiled(game.rules) else _USUAL
    report = check_game(game, flags.read_flags(args, _Extent).positions or usual, args.seed or 0)
    return {"game": game.name, **asdict(report)}


def show(result: dict[str, Any]) -> None:
    if result["fault"] is None:
        played = f"{result['positions']:,} positions of {result['games']:,} games"
        print(f"{result['game']} keeps the contract in {played}.")
        return
    print(f"{result['game']} fails the check of {result['check']}: {result['fault']}")
    if result["position"] is not None:
        actions = result["actions"]
        moves = ",".join(map(str, actions[:_SHOWN_MOVES])) + ",..." * (len(actions) > _SHOWN_MOVES)
        print(f"\nAfter the actions {moves}:" if actions else "\nAt the start:")
        print(result["position"], end="")
