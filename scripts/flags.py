"""The flags that several subcommands take."""

import argparse
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from ..common.errors import UsageError
from ..common.options import Options, Typed

_Flags = TypeVar("_Flags", bound=Options)


def add_game_argument(parser: argparse.ArgumentParser, help: str, nargs: Any = None) -> None:
    parser.add_argument("game", nargs=nargs, metavar="GAME", help=help)
    parser.add_argument(
        "--import",
        dest="module",
        metavar="MODULE",
        help="the module or .py file that registers your own game",
    )


def import_module_of(args: argparse.Namespace) -> None:
    """Carry out `--import`, if the command has it and it was given."""
    if (module := getattr(args, "module", None)) is None:
        return
    from ..policies.specs import import_users

    if module.endswith(".py"):
        path = Path(module).expanduser()
        if not path.is_file():
            raise UsageError(f"cannot import {module}: there is no such file")
        sys.path.insert(0, str(path.parent.absolute()))
        module = path.stem
    import_users(module)


def import_flag(args: argparse.Namespace) -> str:
    """`--import` as it was given, for the end of a command that we suggest."""
    return "" if args.module is None else f" --import {shlex.quote(args.module)}"


def add_env_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="env options, such as height=10; `gridplay list GAME` shows them",
    )


def add_trust_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="store_true", help="allow py: and engine: specs in files")


def add_pool_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="processes (default: one a core); 0 stays in this one, for a debugger",
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="use this Ray cluster: HOST:PORT or auto")


def add_replays_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--replays", metavar="DIR", help="save each game as a replay there")


def add_flags(parser: argparse.ArgumentParser, kind: type[Options]) -> None:
    for name, declared in kind.declared().items():
        parser.add_argument(f"--{name}", type=Typed, metavar="N", help=declared.help)


def read_flags(args: argparse.Namespace, kind: type[_Flags]) -> _Flags:
    return kind(**flags_given(args, kind.declared()))


def flags_given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those among `names` that the user typed."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
