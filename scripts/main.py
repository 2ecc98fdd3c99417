"""The entry point: picks the subcommand, and turns a user's mistake into one line."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from .. import __version__
from ..common.errors import UsageError, as_usage_error
from ..common.interrupts import repeating_lost_interrupts, terminating_as_interrupt

# Only the chosen command's module is imported. Each has `add_arguments`, `run`, which returns
# the JSON object, and `show`, which prints that object for people.
COMMANDS = {
    "list": ("listing", "list games, policies, presets and their options"),
    "train": ("train", "train an agent into a run folder"),
    "sweep": ("sweep", "train a grid of settings by seeds, and compare them"),
    "eval": ("evaluate", "score policies over seeded episodes"),
    "arena": ("arena", "rate policies against each other, in a round robin or a gauntlet"),
    "analyze": ("analyze", "show why a policy chooses a move"),
    "plot": ("plot", "compare learning curves, with seeds as a mean and a band"),
    "compare": ("compare", "rank sweeps' settings by robust statistics over seeds and tasks"),
    "watch": (
        "watch",
        "watch policies, or a replay: in the terminal, a window, a GIF or a page",
    ),
    "play": ("play", "play a game yourself, in the terminal, a window or a browser"),
    "check": ("check", "test a game's rules against the contract"),
    "suite": ("suite", "score policies on a game's proven positions"),
    "export": ("export", "write a run's network as ONNX, or a policy's play as a Minari data set"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    _print_any_name()
    try:
        with repeating_lost_interrupts(), terminating_as_interrupt():
            _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt as interrupt:
        print("gridplay: interrupted.", *interrupt.args, file=sys.stderr)
        return 130
    except BrokenPipeError:  # `| head`; without this, Python complains again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if (mistake := as_usage_error(error)) is None:
            raise
        print("gridplay: error:", *str(mistake).splitlines(), file=sys.stderr)
        return 2
    return 0


def _print_any_name() -> None:
    """A path goes out as its own bytes, and a letter that the stream lacks as its code."""
    if isinstance(sys.stdout, TextIOWrapper):
        is_unicode = sys.stdout.encoding.lower() == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if is_unicode else "backslashreplace")


def _run(argv: list[str]) -> None:
    parser = _Parser(prog="gridplay", description="Fast, exact grid games for RL and search.")
    parser.add_argument("--version", action="version", version=f"gridplay {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, (_, text) in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])
    command, own = import_module(f".{COMMANDS[argv[0]][0]}", __package__), parsers[argv[0]]

    from .flags import add_import_argument, import_module_of
    from .ui.console import announce_compiling, notices

    # First, since a user's learner has flags. Whatever their code prints stays out of the JSON.
    output = sys.stderr if "--json" in argv else sys.stdout
    add_import_argument(early := _Parser(prog=own.prog, add_help=False, allow_abbrev=False))
    if (module := early.parse_known_args(argv[1:])[0].module) is not None:
        with redirect_stdout(output):
            import_module_of(module)
    command.add_arguments(own)
    seed_help = f"decides everything random (default {getattr(command, 'DEFAULT_SEED', 0)})"
    own.add_argument("--seed", type=int, metavar="N", help=seed_help)
    own.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    args = own.parse_intermixed_args(argv[1:])
    with redirect_stdout(output), announce_compiling(getattr(args, "game", None)), notices():
        result = command.run(args)
    if args.json:
        print(json.dumps(result, default=str))
    else:
        command.show(result)
    if result.get("fault"):
        raise UsageError(result["fault"])
    if result.get("interrupted"):
        raise KeyboardInterrupt("These results are of the games that had finished.")
