"""`engine:PATH`: an outside program that speaks the Gomocup protocol, as a policy."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import numpy as np

from ....common.errors import UsageError
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ...policy import STATE, Policy, Turn
from ...search.base import Search
from .program import Program
from .protocol import OTHER, OWN, RULES, is_cell, read_cell, write_cell

DEFAULT_SECONDS = 0.1
START_SECONDS = 90.0  # enough to load a network, or to compile
GRACE_SECONDS = 2.0  # a move may take twice its time, and this much more
DEAF_SECONDS = 0.03  # Rapfi, for one, drops what it hears just after its own move

_TIME_LEFT = f"INFO time_left {2**31 - 1}"  # the match has no limit


class Engine(Policy):
    """One process serves every game: a position that does not continue its last is sent whole."""

    reads = STATE

    def __init__(self, path_text: str, seconds: float | None = None) -> None:
        self.path = _find(path_text)
        self.seconds = Search.declared()["seconds"].check(seconds) or DEFAULT_SECONDS
        self._program: Program | None = None
        self._game: Gomoku | None = None  # what the program was started for
        self._known: np.ndarray | None = None  # the board that it holds: 0, OWN or OTHER
        self._restarts, self._listens_at = True, 0.0

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_program": None, "_game": None, "_known": None, "_listens_at": 0.0}

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        """The protocol has no count of nodes, so only a time is passed on."""
        return self if seconds is None else Engine(str(self.path), seconds)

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

    def act(self, turn: Turn) -> np.ndarray:
        with self._watched():
            return np.array([self._move(state) for state in turn.inputs])

    def wait_until_listening(self) -> None:
        time.sleep(max(0.0, self._listens_at - time.monotonic()))

    def close(self) -> None:
        if self._program is not None:
            self._program.stop()
        self._program = self._game = self._known = None

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """After any fault the program is out of step, so the next game gets a new one."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, UsageError):
                raise UsageError(f"engine {self.path.name}: {error}") from None
            raise

    def _started(self, game: Gomoku) -> Program:
        if self._program is None or self._game != game:
            self.close()
            self._program, self._game = Program(self.path), game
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

    def _move(self, state: State) -> int:
        game = cast(Gomoku, state.game)
        self._started(game)
        cells = game.board(state.record).ravel()
        board = np.select([cells == 1 + state.player, cells != 0], [OWN, OTHER])
        if self._known is not None and (turn := _turn(game, self._known, board)):
            lines = [_TIME_LEFT, *turn]
        else:
            self._clear(game)
            lines = [*self._settings(game), _TIME_LEFT, *_opening(game, board)]
        answer = self._started(game).ask(lines, is_cell, 2 * self.seconds + GRACE_SECONDS)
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


def _find(text: str) -> Path:
    """A file by that path; failing that, a command of that name."""
    text = text.strip().strip("\"'")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (this one never raises)
    if not os.path.isfile(path):  # noqa: PTH113 (nor this)
        folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
        if (found := shutil.which(text, path=folders)) is None:
            raise UsageError(f"there is no engine at {text!r:.200}")
        path = Path(found)
    return path.absolute()
