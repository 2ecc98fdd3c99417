"""`engine:PATH`: an outside program that speaks the Gomocup protocol, as a policy."""

import os
import shutil
import sys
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

_NO_MATCH_LIMIT = 2**31 - 1


class Engine(Policy):
    """One process serves every game: a position that does not continue its last is sent whole."""

    reads = STATE

    def __init__(self, path_text: str, seconds: float | None = None) -> None:
        self.path = _find(path_text)
        self.seconds = Search.declared()["seconds"].check(seconds) or DEFAULT_SECONDS
        self._program: Program | None = None
        self._game: Gomoku | None = None  # what the program was started for
        self._known: np.ndarray | None = None  # the board that it holds: 0, OWN or OTHER

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_program": None, "_game": None, "_known": None}

    def with_budget(self, nodes: int | None, seconds: float | None) -> Policy:
        """The protocol has no count of nodes, so only a time is passed on."""
        return self if seconds is None else Engine(str(self.path), seconds)

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, Gomoku) or game.connect != 5 or game.skills:
            raise UsageError("a Gomocup engine plays only gomoku with connect=5 and no skills")
        with self._watched():
            self._started(game)

    def act(self, turn: Turn) -> np.ndarray:
        with self._watched():
            return np.array([self._move(state) for state in turn.inputs])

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
            self._program.ask([start], lambda line: line.upper() == "OK", START_SECONDS)
        return self._program

    def _move(self, state: State) -> int:
        game = cast(Gomoku, state.game)
        program, cells = self._started(game), game.board(state.record).ravel()
        board = np.select([cells == 1 + state.player, cells != 0], [OWN, OTHER])
        lines = [*self._settings(game), *self._position(game, board)]
        answer = program.ask(lines, is_cell, 2 * self.seconds + GRACE_SECONDS)
        if board[cell := read_cell(game, answer)]:
            raise UsageError(f"it played {answer}, which is taken")
        board[cell], self._known = OWN, board
        return cell

    def _settings(self, game: Gomoku) -> list[str]:
        settings = {
            "timeout_turn": max(1, round(1000 * self.seconds)),
            "timeout_match": 0,
            "rule": RULES[game.rule],
        }
        settings = (settings if self._known is None else {}) | {"time_left": _NO_MATCH_LIMIT}
        return [f"INFO {key} {value}" for key, value in settings.items()]

    def _position(self, game: Gomoku, board: np.ndarray) -> list[str]:
        known = np.zeros_like(board) if self._known is None else self._known
        changed = np.flatnonzero(board != known).tolist()
        if not changed and self._known is None:
            return ["BEGIN"]
        if len(changed) == 1 and (known[changed[0]], board[changed[0]]) == (0, OTHER):
            return [f"TURN {write_cell(game, changed[0])}"]
        # Engines replay the list as a game, so it alternates, and ends with the opponent's stone.
        stones = [
            (2 * turn + (owner == OWN), f"{write_cell(game, cell)},{owner}")
            for owner in (OWN, OTHER)
            for turn, cell in enumerate(np.flatnonzero(board == owner).tolist())
        ]
        return ["BOARD", *(line for _, line in sorted(stones, reverse=True)), "DONE"]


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
