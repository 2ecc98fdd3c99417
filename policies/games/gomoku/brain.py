"""`pbrain-gridplay`: Gomoku's `expert` as a Gomocup engine, on standard input and output."""

import gc
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle

import numpy as np

from .... import __version__
from ....common.errors import UsageError
from ....envs.core.state import State
from ....envs.games.gomoku.game import Gomoku
from ....envs.games.gomoku.rules import MAX_CELLS
from ...programs import read_lines
from ...search.base import Analysis, Budget
from . import protocol
from .expert import Expert
from .protocol import OTHER, OWN
from .swap2 import even_opening

DEFAULT_TURN_MS = 1000
SAFE_FRACTION, SAFE_MS = 0.95, 10  # of a turn's time; the rest is for pipes and the scheduler
MOVES_TO_GO = 15  # a move takes at most this part of the match's remaining time
BASE_MEGABYTES, TABLE_MEGABYTES = 250, 64  # Python and Numba; the table, if there is room

_RULE_NAMES = {number: name for name, number in protocol.RULES.items()}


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
            "SWAP2BOARD": self._swap2,
            "TAKEBACK": self._take_back,
            "INFO": self._note,
            "ABOUT": lambda _: f'name="gridplay", version="{__version__}"',
        }
        unanswered = 0.0  # a move's time includes that of the INFO before it
        for line in self._lines:
            self._asked_at = time.perf_counter() - unanswered
            name, rest = _first_word(line)
            if name.upper() == "END":
                return
            try:
                command = commands.get(name.upper())
                answer = command(rest) if command else f"UNKNOWN command {name!a:.40}"
            except UsageError as error:
                answer = f"ERROR {error}"
            unanswered = 0.0 if answer else time.perf_counter() - self._asked_at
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
        rule = _RULE_NAMES.get(self._info["rule"], "freestyle")
        game = Gomoku.build({"width": width, "height": height, "rule": rule}, "gomoku")
        megabytes = max(self._table_megabytes(), 1)
        if (game, megabytes) != (self._prepared, self._expert.megabytes):
            self._expert.close()
            self._expert = Expert(megabytes=megabytes)
            self._expert.prepare(game)
        self._game = self._prepared = game

    def _table_megabytes(self) -> int:
        limit = self._info["max_memory"]
        return (
            min(limit // 2**20 - BASE_MEGABYTES, TABLE_MEGABYTES) if limit > 0 else TABLE_MEGABYTES
        )

    def _restart(self, _: str) -> str:
        self._require_possible_info()
        self._set_up(self.game.width, self.game.height)
        self._stones = {}
        return "OK"

    def _note(self, setting: str) -> None:
        """INFO has no answer, so what cannot be kept to is refused by the next command that has."""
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
        self._require_possible_info()
        self._stones[cell] = OTHER
        return self._move()

    def _listed(self) -> list[str] | None:
        """The lines before DONE: all are read first, so that a bad list gets just one answer."""
        listed = list[str]()
        for line in self._lines:
            if line.upper() == "DONE":
                return listed
            if len(listed) <= MAX_CELLS:  # one more than that is sure to be refused
                listed.append(line)
        return None

    def _board(self, _: str) -> str | None:
        if (listed := self._listed()) is None:
            return None
        stones: dict[int, int] = {}
        for place, _, owner in (line.rpartition(",") for line in listed):
            cell = protocol.read_cell(self.game, place)
            if cell in stones or owner.strip() not in (str(OWN), str(OTHER)):
                raise UsageError(f"{place} must be listed once, as {OWN} or {OTHER}")
            stones[cell] = int(owner)
        self._stones = stones
        return self._move()

    def _swap2(self, _: str) -> str | None:
        """Lay the first three stones; or take White, who is to move, unless Black is ahead."""
        if (listed := self._listed()) is None:
            return None
        game, cells = self.game, [protocol.read_cell(self.game, line) for line in listed]
        if len(cells) not in (0, 3, 5) or len(set(cells)) < len(cells):
            raise UsageError("SWAP2BOARD takes 0, 3 or 5 different stones")
        self._require_possible_info()
        if not cells:
            self._stones, cells = {}, even_opening(game, self._expert, self._budget())
            return " ".join(protocol.write_cell(game, cell) for cell in cells)
        self._stones = dict(zip(cells, cycle((OTHER, OWN))))
        if (found := self._search()).value >= 0:
            return self._play(found.action)
        self._stones = dict(zip(cells, cycle((OWN, OTHER))))
        return "SWAP"

    def _take_back(self, text: str) -> str:
        if self._stones.pop(protocol.read_cell(self.game, text), None) is None:
            raise UsageError(f"there is no stone on {text}")
        return "OK"

    def _move(self) -> str:
        self._require_possible_info()
        return self._play(self._search().action)

    def _play(self, cell: int) -> str:
        self._stones[cell] = OWN
        return protocol.write_cell(self.game, cell)

    def _search(self) -> Analysis:
        if (state := self._state()).terminal:
            raise UsageError("the game is over")
        return self._expert.search(state, np.empty(0), self._budget())

    def _state(self) -> State:
        """The counts tell our colour. Where they fit neither, the first stone is Black's."""
        own, other = ([c for c in self._stones if self._stones[c] == who] for who in (OWN, OTHER))
        behind = len(other) - len(own)
        player = behind if behind in (0, 1) else int(next(iter(self._stones.values())) == OTHER)
        black, white = (other, own) if player else (own, other)
        return self.game.with_stones(black, white, player)

    def _budget(self) -> Budget:
        limit, match = float(self._info["timeout_turn"]), self._info.get("timeout_match")
        left = self._info.get("time_left", match)
        if left is not None and match != 0:
            limit = min(limit, left / MOVES_TO_GO)
        seconds = max(limit * SAFE_FRACTION - SAFE_MS, limit / 2, 1) / 1000
        return Budget(None, seconds - (time.perf_counter() - self._asked_at))

    def _require_possible_info(self) -> None:
        if (rule := self._info["rule"]) not in _RULE_NAMES:
            known = ", ".join(f"{number} ({name})" for number, name in _RULE_NAMES.items())
            raise UsageError(f"rule {rule} is not supported; only {known}")
        if self._table_megabytes() < 1:
            raise UsageError(f"max_memory is too small: it takes {BASE_MEGABYTES + 1} MB")


def _first_word(line: str) -> tuple[str, str]:
    first, *rest = line.split(None, 1) or [""]
    return first, "".join(rest)


def main() -> int:
    if sys.argv[1:2] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    with suppress(KeyboardInterrupt, BrokenPipeError):
        for answer in Brain(read_lines(sys.stdin.buffer, protocol.MAX_LINE)).answers():
            sys.stdout.buffer.write((answer + protocol.LINE_END).encode("ascii", "replace"))
            sys.stdout.buffer.flush()
            gc.freeze()  # or a collection might walk all of Numba's objects during a move
    return 0


if __name__ == "__main__":
    sys.exit(main())
