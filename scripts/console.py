"""What the subcommands share: common flags, tables, and progress on standard error."""

import argparse
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

_LOG_SECONDS = 10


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


def print_saved(paths: Sequence[str | None], whose: str = "") -> None:
    saved = [path for path in paths if path]
    if saved:
        print(f"{whose}replays {' to '.join(dict.fromkeys([saved[0], saved[-1]]))}")
    if len(saved) < len(paths):
        print(f"{whose}{len(paths) - len(saved):,} games had more moves than a replay can hold")


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A column whose name starts with `>` is aligned right. Cells are never read as markup."""
    heads = [
        Column(name.lstrip(">"), justify="right" if name[:1] == ">" else "left", overflow="fold")
        for name in columns
    ]
    table = Table(*heads, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)
    console.print()


@contextmanager
def progress_display(label: str) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(share done, text)`: a live bar on a terminal, else a line now and then."""
    console = Console(stderr=True)
    if not console.is_terminal:
        logged_at = time.monotonic()

        def log(share: float, text: str) -> None:
            nonlocal logged_at
            if time.monotonic() - logged_at >= _LOG_SECONDS:
                logged_at = time.monotonic()
                print(f"{label} {share:4.0%} {text}", file=sys.stderr, flush=True)

        yield log
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(16),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[text]}", markup=False),
    )
    with Progress(*columns, console=console, refresh_per_second=4, transient=True) as bar:
        task = bar.add_task(label, total=1, text="")
        yield lambda share, text: bar.update(task, completed=share, text=text)


class _CompilingNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            print("gridplay: compiling; later runs start at once", file=sys.stderr, flush=True)


@contextmanager
def announce_compiling() -> Iterator[None]:
    log, notice = logging.getLogger("gridplay.compiled"), _CompilingNotice()
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        yield
    finally:
        log.removeHandler(notice)
