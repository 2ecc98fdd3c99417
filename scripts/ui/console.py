"""What the subcommands print with: tables, and progress and notices on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from ...common.options import needs_options
from ...envs.registry import GAMES, find_name

_LOG_SECONDS = 10
_PIPE_COLUMNS = 200


def make_console() -> Console:
    """Standard output, on which text is never read as markup."""
    width = None if sys.stdout.isatty() else _PIPE_COLUMNS
    return Console(markup=False, emoji=False, highlight=False, width=width)


def score_format(largest: float) -> Callable[[float], str]:
    """Writes scores up to this size with about three significant digits."""
    return f"{{:z,.{0 if abs(largest) >= 1000 else 1 if abs(largest) >= 10 else 2}f}}".format


def print_saved(paths: Sequence[str | None], whose: str = "") -> None:
    saved = [path for path in paths if path]
    if saved:
        print(f"{whose}replays {' to '.join(dict.fromkeys([saved[0], saved[-1]]))}")
    if len(saved) < len(paths):
        print(f"{whose}{len(paths) - len(saved):,} games had more moves than a replay can hold")


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A column whose name starts with `>` is aligned right."""
    heads = [
        Column(name.lstrip(">"), justify="right" if name[:1] == ">" else "left", overflow="fold")
        for name in columns
    ]
    table = Table(*heads, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = make_console()
    console.print(title, style="bold", soft_wrap=True)
    console.print(table)
    console.print()


@contextmanager
def progress_display(label: str) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction done, text)`: a live bar on a terminal, else a line now and then."""
    console = Console(stderr=True)
    if not console.is_terminal:
        logged_at = time.monotonic()

        def log(fraction: float, text: str) -> None:
            nonlocal logged_at
            if time.monotonic() - logged_at >= _LOG_SECONDS:
                logged_at = time.monotonic()
                print(f"{label} {fraction:4.0%} {text}", file=sys.stderr, flush=True)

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
        yield lambda fraction, text: bar.update(task, completed=fraction, text=text)


def _compiling_text(game: str | None) -> str:
    name = find_name(game or "")
    if name is None or isinstance(GAMES[name].source, str):
        return "compiling; later runs start at once"
    # A user's own game is never cached. Around a plain one, only a few small helpers compile.
    kind = GAMES[name].load()
    is_compiled = needs_options(kind) or isinstance(kind().rules, tuple)
    return f"compiling {name}, as every run will" if is_compiled else ""


@contextmanager
def announce_compiling(game: str | None) -> Iterator[None]:
    """Say so on standard error when the first kernel compiles."""
    text, earlier_records = _compiling_text(game), count()
    notice = logging.StreamHandler()
    notice.setFormatter(logging.Formatter(f"gridplay: {text}", validate=False))
    notice.addFilter(lambda record: bool(text) and next(earlier_records) == 0)
    log = logging.getLogger("gridplay.compiled")
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        yield
    finally:
        log.removeHandler(notice)


class _Notice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("gridplay:", record.getMessage(), file=sys.stderr)


@contextmanager
def notices() -> Iterator[None]:
    """The package's warnings, a line each. They follow standard error under a progress bar."""
    log, handler = logging.getLogger("gridplay"), _Notice(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
