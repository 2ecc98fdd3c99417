"""`engine:COMMAND`: an outside program that speaks the Gomocup protocol, as a policy."""

import time
from collections.abc import Callable
from typing import cast

import numpy as np

from ....common.errors import UsageError
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ...programs import GRACE_SECONDS, START_SECONDS, Program, ProgramPolicy
from .protocol import LINE_END, MAX_LINE, OTHER, OWN, RULES, is_cell, read_cell, write_cell

DEAF_SECONDS = 0.03  # Rapfi, for one, drops what it hears just after its own move

_TIME_LEFT = f"INFO time_left {2**31 - 1}"  # the match has no limit
_CHATTER, _REFUSALS, _SUGGEST = ("MESSAGE", "DEBUG"), ("ERROR", "UNKNOWN"), "SUGGEST"


class GomocupProgram(Program):
    line_end, farewell, longest_line = LINE_END, "END", MAX_LINE

    def ask(self, lines: list[str], is_answer: Callable[[str], bool], seconds: float) -> str:
        """Send lines, and wait for the answer among whatever else the engine prints."""
        self.tell(lines)
        heard = self.lines(seconds)
        while not is_answer(line := next(heard)):
            if line.upper().startswith(_REFUSALS):
                raise UsageError(f"it answered {line!r:.200}")
            if line.upper().startswith(_SUGGEST):  # as in Gomocup, it gets its wish
                self.tell([f"PLAY {line[len(_SUGGEST) :].strip()}"])
            elif line and not line.upper().startswith(_CHATTER):
                self.stray = line
        return line


class Engine(ProgramPolicy):
    """A position that does not continue the program's last is sent whole."""

    _restarts = True

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Gomoku) or game.connect != 5 or game.skills:
            raise UsageError("a Gomocup engine plays only gomoku with connect=5 and no skills")
        with self._watched():
            self._started(game)

    def reset(self, games: np.ndarray) -> None:
        """Clearing the board now keeps that off the clock of the first move."""
        if self._game is not None:
            with self._watched():
                self._clear(self._game)

    def wait_until_listening(self) -> None:
        time.sleep(max(0.0, self._listens_at - time.monotonic()))

    def _forget(self) -> None:
        super()._forget()
        self._game: Gomoku | None = None  # what the program was started for
        self._known: np.ndarray | None = None  # the board that it holds: 0, OWN or OTHER
        self._listens_at = 0.0

    def _started(self, game: Gomoku) -> GomocupProgram:
        if self._program is None or self._game != game:
            self.close()
            self._program, self._game = GomocupProgram(self.command), game
            square = game.width == game.height
            start = f"START {game.width}" if square else f"RECTSTART {game.width},{game.height}"
            self._program.ask([start], _is_ok, START_SECONDS)
        self.wait_until_listening()
        return self._program

    def _clear(self, game: Gomoku) -> None:
        """Empty the engine's board: BOARD only adds stones, in those built on Piskvork's code."""
        if self._known is None:
            return
        if self._restarts:
            try:
                self._started(game).ask(["RESTART"], _is_ok, GRACE_SECONDS)
                self._known = None
                return
            except UsageError:
                self._restarts = False  # the command is optional
        self.close()
        self._started(game)

    def move(self, state: State) -> int:
        game = cast(Gomoku, state.game)
        self._started(game)
        cells = game.board(state.record).ravel()
        board = np.select([cells == 1 + state.player, cells != 0], [OWN, OTHER])
        if self._known is not None and (turn := _turn(game, self._known, board)):
            lines = [_TIME_LEFT, *turn]
        else:
            self._clear(game)
            lines = [*self._settings(game), _TIME_LEFT, *_opening(game, board)]
        answer = self._started(game).ask(lines, is_cell, self.patience)
        self._listens_at = time.monotonic() + DEAF_SECONDS
        if (cell := read_cell(game, answer)) not in state.legal_actions():
            fault = "taken" if board[cell] else "forbidden"
            raise UsageError(f"it played {answer}, which is {fault}")
        board[cell], self._known = OWN, board
        return cell

    def _settings(self, game: Gomoku) -> list[str]:
        milliseconds, rule = max(1, round(1000 * self.seconds)), RULES[game.rule]
        return [f"INFO timeout_turn {milliseconds}", "INFO timeout_match 0", f"INFO rule {rule}"]


def _is_ok(line: str) -> bool:
    return line.upper() == "OK"


def _turn(game: Gomoku, known: np.ndarray, board: np.ndarray) -> list[str]:
    """The command that leads from one board to the other, if a stone of the opponent's does."""
    changed = np.flatnonzero(board != known).tolist()
    is_turn = len(changed) == 1 and (known[changed[0]], board[changed[0]]) == (0, OTHER)
    return [f"TURN {write_cell(game, changed[0])}"] if is_turn else []


def _opening(game: Gomoku, board: np.ndarray) -> list[str]:
    """The commands that lead from an empty board to this one."""
    if not board.any():
        return ["BEGIN"]
    # Engines replay the list as a game, so it alternates, and ends with the opponent's stone.
    stones = [
        (2 * turn + (owner == OWN), f"{write_cell(game, cell)},{owner}")
        for owner in (OWN, OTHER)
        for turn, cell in enumerate(np.flatnonzero(board == owner).tolist())
    ]
    listed = ["BOARD", *(line for _, line in sorted(stones, reverse=True)), "DONE"]
    return _turn(game, np.zeros_like(board), board) or listed
