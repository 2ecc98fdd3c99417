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
from ..common.options import Option, Options, Typed, parse_pairs

_Flags = TypeVar("_Flags", bound=Options)


def add_game_argument(parser: argparse.ArgumentParser, help: str, nargs: Any = None) -> None:
    parser.add_argument("game", nargs=nargs, metavar="GAME", help=help)
    add_import_argument(parser)
    text = "run the code that a run or file names"
    parser.add_argument("--trust", action="store_true", help=text)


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


def add_list_argument(parser: argparse.ArgumentParser, flag: str, metavar: str, help: str) -> None:
    """A flag that takes several words, and may be repeated."""
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=help)


def add_env_argument(parser: argparse.ArgumentParser) -> None:
    text = "env options, such as height=10; `gridplay list GAME` shows them"
    add_list_argument(parser, "--env", "KEY=VALUE", text)


def add_wrap_arguments(parser: argparse.ArgumentParser) -> None:
    add_list_argument(parser, "--wrap", "py:MODULE.NAME", "wrappers around each single env")
    add_list_argument(parser, "--vector-wrap", "py:MODULE.NAME", "wrappers around the whole batch")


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


def add_pool_arguments(parser: argparse.ArgumentParser, text: str = "") -> None:
    text = text or "processes (default: one a core); 0 stays in this one, for a debugger"
    parser.add_argument("--workers", type=int, metavar="N", help=text)
    parser.add_argument("--ray", metavar="ADDRESS", help="use this Ray cluster: HOST:PORT or auto")


def add_replays_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--replays", metavar="DIR", help="save each game as a replay there")
    text = "json (default), or one of the game's own, such as psq or sgf"
    parser.add_argument("--replay-format", type=str.lower, metavar="FORMAT", help=text)


def add_html_argument(parser: Any, content: str) -> None:
    text = f"write {content} as one web page, which needs no network"
    parser.add_argument("--html", metavar="FILE", help=text)


def add_flags(parser: argparse.ArgumentParser, kind: type[Options]) -> None:
    for name, item in kind.declared().items():
        if bool in item.kinds:
            parser.add_argument(f"--{name}", action="store_true", help=item.help)
        else:
            text = item.help.replace("%", "%%")
            read = str if str in item.kinds else Typed  # a title may be "none"
            parser.add_argument(f"--{name}", type=read, metavar=metavar_of(item), help=text)


def metavar_of(item: Option) -> str:
    plain = "true|false" if bool in item.kinds else "TEXT" if str in item.kinds else "N"
    return "|".join(item.words) or plain


def read_flags(args: argparse.Namespace, kind: type[_Flags]) -> _Flags:
    return kind(**flags_given(args, kind.declared()))


def flags_given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those among `names` that the user typed."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
