"""`pbrain-gridplay`: Gomoku's `expert` as a Gomocup engine, on standard input and output."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from .. import __version__
from ..common.errors import UsageError
from ..envs.core.state import State
from ..envs.games.gomoku.game import Gomoku
from ..envs.games.gomoku.rules import MAX_CELLS
from ..policies.games.gomoku import protocol
from ..policies.games.gomoku.expert import Expert
from ..policies.games.gomoku.protocol import OTHER, OWN
from ..policies.search.base import Budget

DEFAULT_TURN_MS = 1000
SAFE_FRACTION, SAFE_MS = 0.95, 10  # of a turn's time; the rest is for pipes and the scheduler
MOVES_TO_GO = 15  # a move takes at most this part of the match's remaining time
BASE_MEGABYTES, TABLE_MEGABYTES = 250, 64  # Python and Numba; the table, if there is room


class Brain:
    """The state of a session. Each command's method returns its answer."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = (line.strip() for line in lines if line.strip())
        self._info = {"timeout_turn": DEFAULT_TURN_MS, "rule": 0, "max_memory": 0}
        self._game: Gomoku | None = None
        self._prepared: Gomoku | None = None
        self._stones: dict[int, int] = {}  # OWN or OTHER, by cell
        self._expert = Expert(megabytes=TABLE_MEGABYTES)
        self._asked_at = 0.0

    def answers(self) -> Iterator[str]:
        commands: dict[str, Callable[[str], str | None]] = {
            "START": lambda size: self._start(f"{size},{size}"),
            "RECTSTART": self._start,
            "RESTART": self._restart,
            "BEGIN": lambda _: self._move(),
            "TURN": self._turn,
            "BOARD": self._board,
            "TAKEBACK": self._take_back,
            "INFO": self._note,
            "ABOUT": lambda _: f'name="gridplay", version="{__version__}"',
        }
        for line in self._lines:
            self._asked_at = time.perf_counter()
            name, rest = _first_word(line)
            if name.upper() == "END":
                return
            try:
                command = commands.get(name.upper())
                answer = command(rest) if command else f"UNKNOWN command {name!a:.40}"
            except UsageError as error:
                answer = f"ERROR {error}"
            if answer:
                yield answer

    @property
    def game(self) -> Gomoku:
        if self._game is None:
            raise UsageError("there is no board yet: send START")
        return self._game

    def _start(self, sides: str) -> str:
        self._game = None
        if not (match := re.fullmatch(r"([0-9]{1,9})\s*,\s*([0-9]{1,9})", sides)):
            raise UsageError("START takes a size, and RECTSTART width,height")
        self._set_up(int(match[1]), int(match[2]))
        return self._restart("")

    def _set_up(self, width: int, height: int) -> None:
        """Compile and allocate now, for the rule and the memory limit that are known so far."""
        rule = "exact" if self._info["rule"] == protocol.RULES["exact"] else "freestyle"
        game = Gomoku.build({"width": width, "height": height, "rule": rule}, "gomoku")
        limit = self._info["max_memory"]
        room = max(limit // 2**20 - BASE_MEGABYTES, 1) if limit else TABLE_MEGABYTES
        megabytes = min(room, TABLE_MEGABYTES)
        if (game, megabytes) != (self._prepared, self._expert.megabytes):
            self._expert = Expert(megabytes=megabytes)
            self._expert.prepare(game)
        self._game = self._prepared = game

    def _restart(self, _: str) -> str:
        self._require_known_rule()
        self._set_up(self.game.width, self.game.height)
        self._stones = {}
        return "OK"

    def _note(self, setting: str) -> None:
        """INFO has no answer, so an unsupported rule is refused by the next command that has."""
        key, value = _first_word(setting.lower())
        with suppress(ValueError):
            number = int(value)
            if key in ("timeout_turn", "timeout_match", "time_left", "rule", "max_memory"):
                self._info[key] = max(-1, min(number, 2**62))
            if self._game and key in ("rule", "max_memory"):
                self._set_up(self._game.width, self._game.height)

    def _turn(self, text: str) -> str:
        cell = protocol.read_cell(self.game, text)
        if cell in self._stones:
            raise UsageError(f"{text} is taken")
        self._require_known_rule()
        self._stones[cell] = OTHER
        return self._move()

    def _board(self, _: str) -> str | None:
        listed = list[tuple[str, str, str]]()
        for line in self._lines:  # read to the end first, so that a bad list gets just one answer
            if line.upper() == "DONE":
                break
            if len(listed) <= MAX_CELLS:  # one more than that is sure to be refused
                listed.append(line.rpartition(","))
        else:
            return None
        stones: dict[int, int] = {}
        for place, _, owner in listed:
            cell = protocol.read_cell(self.game, place)
            if cell in stones or owner.strip() not in (str(OWN), str(OTHER)):
                raise UsageError(f"{place} must be listed once, as {OWN} or {OTHER}")
            stones[cell] = int(owner)
        self._stones = stones
        return self._move()

    def _take_back(self, text: str) -> str:
        if self._stones.pop(protocol.read_cell(self.game, text), None) is None:
            raise UsageError(f"there is no stone on {text}")
        return "OK"

    def _move(self) -> str:
        self._require_known_rule()
        state = self._state()
        if state.terminal:
            raise UsageError("the game is over")
        budget = Budget(None, self._seconds() - (time.perf_counter() - self._asked_at))
        cell = self._expert.search(state, np.empty(0), budget).action
        self._stones[cell] = OWN
        return protocol.write_cell(self.game, cell)

    def _state(self) -> State:
        """The rules treat both colours alike, so we are always X."""
        cells = [".XO"[self._stones.get(cell, 0)] for cell in range(self.game.area)]
        rows = np.reshape(cells, (self.game.height, self.game.width))
        return self.game.from_text("\n".join(map("".join, rows)))

    def _seconds(self) -> float:
        limit, match = float(self._info["timeout_turn"]), self._info.get("timeout_match")
        left = self._info.get("time_left", match)
        if left is not None and match != 0:
            limit = min(limit, left / MOVES_TO_GO)
        return max(limit * SAFE_FRACTION - SAFE_MS, limit / 2, 1) / 1000

    def _require_known_rule(self) -> None:
        if (rule := self._info["rule"]) not in protocol.RULES.values():
            raise UsageError(f"rule {rule} is not supported; only 0 (freestyle) and 1 (exact)")


def _first_word(line: str) -> tuple[str, str]:
    first, *rest = line.split(None, 1) or [""]
    return first, "".join(rest)


def main() -> int:
    if sys.argv[1:2] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    with suppress(KeyboardInterrupt, BrokenPipeError):
        for answer in Brain(protocol.read_lines(sys.stdin.buffer)).answers():
            sys.stdout.buffer.write((answer + protocol.LINE_END).encode("ascii", "replace"))
            sys.stdout.buffer.flush()
    return 0


if __name__ == "__main__":
    sys.exit(main())
