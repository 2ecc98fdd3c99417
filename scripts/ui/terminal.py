"""A game in the terminal: watched as it goes, or played with typed moves."""

import textwrap
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import zip_longest

from rich.live import Live
from rich.text import Text

from ...common.errors import UsageError
from ...envs.rendering import colours
from ...envs.rendering.controls import actions_by_name, plain_name
from ...envs.rendering.drawing import Sketch
from ...envs.rendering.picture import Picture, Scene
from .console import make_console
from .session import PlaySession, name_players

_COMMANDS = ("hint", "undo", "moves", "new", "rules", "help", "quit")
_LISTED_MOVES = 12  # of more, the board's marks and `moves` tell
_GAP = 3  # between the board and what stands beside it


def as_text(sketch: Sketch, width: int) -> Text:
    """The captions and the board, with `[ ]` around the last move and `( )` around the aim."""
    title = Text.assemble((sketch.title, "bold"), "   ", sketch.note)
    board, aside = _board(sketch), sketch.aside
    left = max((len(line) + _GAP for line in board), default=0)
    if left + max(map(len, aside), default=0) > width:
        board, aside = [*board, *map(Text, aside)], []
    lines = [title, *map(Text, textwrap.wrap(sketch.last, width) or [""])]
    if left - _GAP > width:
        lines.append(Text(f"Cut off: this board needs {left - _GAP} columns.", "bold"))
    for row, text in zip_longest(board, aside):
        row = row or Text()
        lines.append(row + " " * (left - len(row)) + text if text else row)
    for line in lines:
        line.rstrip()
        line.truncate(width, overflow="crop")
    return Text("\n").join(lines)


def _board(sketch: Sketch) -> list[Text]:
    marks = dict.fromkeys(sketch.changed, "[]") | dict.fromkeys(sketch.aimed, "()")
    lines, size = [], max((len(each.text) for row in sketch.symbols for each in row), default=1)
    for row, symbols in enumerate(sketch.symbols):
        line = Text()
        for column, (text, colour) in enumerate(symbols):
            # Neighbours share the gap between them, so a run of marked cells has one pair.
            behind, here = marks.get((row, column - 1), "  "), marks.get((row, column), "  ")
            line.append(" " if behind == here else here[0].strip() or behind[1], "bold")
            # The terminal's own text colour suits a light background too.
            style = {colours.INK: "bold", colours.MUTED: "dim"}.get(colour, colour)
            line.append(text.center(size), style)
        line.append(marks.get((row, len(symbols) - 1), "  ")[1], "bold")
        lines.append(line.append(f" {row + 1}" if sketch.is_numbered else ""))
    if sketch.letters:
        lines.append(Text("".join(f" {letter.center(size)}" for letter in sketch.letters)))
    return lines


def watch(scenes: Iterable[Scene], picture: Picture, fps: float, footer: Sequence[str]) -> None:
    """On a terminal each scene replaces the last; elsewhere they follow one another at once."""
    console, below = make_console(), f"\n{'   '.join(footer)}".rstrip()
    texts = (as_text(picture.sketch(scene), console.width).append(below) for scene in scenes)
    if not console.is_terminal or console.is_dumb_terminal:
        for text in texts:
            console.print(text, end="\n\n")
        return
    with Live(console=console, auto_refresh=False) as live:
        due = time.monotonic()
        for text in texts:
            time.sleep(max(0, due - time.monotonic()))
            live.update(text, refresh=True)
            due = max(due, time.monotonic() - 1 / fps) + 1 / fps


class TypedPlay:
    """Shows the board whenever a person is to move, and reads a line."""

    def __init__(self, session: PlaySession) -> None:
        self._session, self._live, self._console = session, session.live, make_console()
        self._picture, self._controls = session.picture, session.controls
        self._actions = actions_by_name(self._live.game) | dict(self._controls.keys)

    def run(self) -> None:
        with suppress(ImportError):
            import_module("readline")  # gives `input` editing and a history
        self._say("   ".join(name_players(self._live.game, self._session.names)))
        self._rules()
        self._help()
        self._show()
        while (line := self._read()) not in ("quit", "q", "exit"):
            try:
                self._obey(line)
            except UsageError as error:
                self._say(f"{error}.")

    def _read(self) -> str:
        try:
            return plain_name(input("> ").removeprefix("\ufeff"))
        except EOFError:
            self._say("")
            return "quit"

    def _obey(self, line: str) -> None:
        session, state = self._session, self._live.state
        action = self._actions.get(line) if line else self._controls.drift(state)
        if action is not None:
            session.move(action)
            self._show(is_after_move=True)
        elif line in ("undo", "u"):
            session.undo()
            self._show()
        elif line in ("new", "n"):
            session.new_game()
            self._show()
        elif line in ("hint", "h"):
            self._show(aim := session.hint())
            self._say(f"Hint: {state.game.action_name(aim)}")
        elif line in ("moves", "m"):
            self._say(", ".join(map(state.game.action_name, state.legal_actions())) or "none")
        elif line == "rules":
            self._rules()
        elif line in ("help", "?"):
            self._help()
        elif line:
            raise UsageError(f"{line!r:.40} is no move: type `moves` to list them, or `help`")

    def _show(self, aim: int | None = None, is_after_move: bool = False) -> None:
        """Let the policy make its moves first, and name those that the board will not."""
        replies = [self._picture.last_move(self._live.scene)] * is_after_move
        while self._session.waits_for_policy:
            self._session.let_policy_move()
            replies.append(self._picture.last_move(self._live.scene))
        self._say("".join(f"{reply.removeprefix('last: ')}\n" for reply in replies[:-1]))
        scene = self._live.scene._replace(aim=aim, shows_choices=not self._live.over)
        self._console.print(as_text(self._picture.sketch(scene), self._console.width))
        for forecast in self._session.forecasts():
            self._say(f"{forecast}.")
        if self._live.over:
            self._say("The game is over: new, undo or quit.")
        elif len(legal := scene.state.legal_actions()) <= _LISTED_MOVES:
            self._say(f"Legal: {', '.join(map(self._live.game.action_name, legal))}")

    def _rules(self) -> None:
        self._say("".join(f"{rule}\n" for rule in self._controls.rules()))

    def _help(self) -> None:
        self._say(f"{self._controls.typing}.\nOr: {', '.join(_COMMANDS)}.")

    def _say(self, text: str) -> None:
        self._console.print(text)
