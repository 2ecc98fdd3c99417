"""The entry point: picks the subcommand, and turns a user's mistake into one line."""

import argparse
import json
import os
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import NoReturn

from .. import __version__
from ..envs.errors import UsageError

# Only the chosen command's module is imported. Each has `add_arguments`, `run`, which returns
# the JSON object, and `show`, which prints that object for people.
COMMANDS = {
    "list": ("listing", "list games, policies, presets and their options"),
    "train": ("train", "train an agent into a run folder"),
    "eval": ("evaluate", "score policies over seeded episodes"),
    "arena": ("arena", "rate policies against each other in a round robin"),
    "analyze": ("analyze", "show why a policy chooses a move"),
    "suite": ("suite", "score policies on a game's proven positions"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        _run(list(sys.argv[1:] if argv is None else argv))
    except UsageError as error:
        print("gridplay: error:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print("gridplay: interrupted.", *interrupt.args, file=sys.stderr)
        return 130
    except BrokenPipeError:  # `| head`; without this, Python complains again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if (place := _place_in_users_code(error)) is None and not isinstance(error, OSError):
            raise
        cause = [place or "", *traceback.format_exception_only(error)]
        print("gridplay: error:", *" ".join(cause).split(), file=sys.stderr)
        return 2
    return 0


def _place_in_users_code(error: Exception) -> str | None:
    """The innermost line that is neither ours nor an installed library's, such as a policy's."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        is_installed = file.startswith((sysconfig.get_path("stdlib"), "<")) or "-packages" in file
        if not is_installed and module.partition(".")[0] != __name__.partition(".")[0]:
            return f"{file}, line {line}:"
    return None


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
    command.add_arguments(own)
    own.add_argument("--seed", type=int, metavar="N", help="decides everything random (default 0)")
    own.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    args = own.parse_intermixed_args(argv[1:])

    from .console import announce_compiling

    # Whatever a user's own policy or env prints must not get into the JSON.
    with announce_compiling(), redirect_stdout(sys.stderr if args.json else sys.stdout):
        result = command.run(args)
    if args.json:
        print(json.dumps(result, default=str))
    else:
        command.show(result)
    if result.get("interrupted"):
        raise KeyboardInterrupt("These results are of the games that had finished.")
