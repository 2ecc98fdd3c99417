"""The flags that several subcommands take."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gymnasium.vector import VectorWrapper

from ..common.errors import UsageError
from ..common.imports import import_users, imported
from ..common.options import Options, Typed, parse_pairs

_Flags = TypeVar("_Flags", bound=Options)


def add_game_argument(parser: argparse.ArgumentParser, help: str, nargs: Any = None) -> None:
    parser.add_argument("game", nargs=nargs, metavar="GAME", help=help)
    add_import_argument(parser)
    parser.add_argument(
        "--trust", action="store_true", help="run the code that a run or file names"
    )


def add_import_argument(parser: argparse.ArgumentParser) -> None:
    text = "the module or .py file that registers your own game, env or learner"
    parser.add_argument("--import", dest="module", metavar="MODULE", help=text)


def import_module_of(module: str) -> None:
    """Carry out `--import`."""
    if module.endswith(".py"):
        path = Path(module).expanduser()
        if not path.is_file():
            raise UsageError(f"cannot import {module}: there is no such file")
        sys.path.insert(0, str(path.parent.absolute()))
        module = path.stem
    import_users(module)


def add_env_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="env options, such as height=10; `gridplay list GAME` shows them",
    )


def add_wrap_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, what in (("--wrap", "each single env"), ("--vector-wrap", "the whole batch")):
        words: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument(flag, metavar="py:MODULE.NAME", help=f"wrappers around {what}", **words)


def task_flags(args: argparse.Namespace) -> dict[str, Any]:
    """`--env` and the wrappers, as far as given. A `VectorWrapper` goes around the batch."""
    is_vector = {name: _is_vector_wrapper(imported(name)) for name in args.wrap}
    given = {
        "env": parse_pairs(args.env),
        "wrappers": [name for name in args.wrap if not is_vector[name]],
        "vector_wrappers": [name for name in args.wrap if is_vector[name]] + args.vector_wrap,
    }
    return {key: value for key, value in given.items() if value}


def _is_vector_wrapper(wrapper: Any) -> bool:
    kind = wrapper.func if isinstance(wrapper, partial) else wrapper
    return isinstance(kind, type) and issubclass(kind, VectorWrapper)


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
