"""`agent:PATH.py`: a file with a class that has `make_move(board)`, as courses hand them in."""

import codecs
import inspect
import operator
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from ..common.errors import UsageError
from ..common.files import user_path
from ..common.imports import BrokenCode, importing
from ..common.reading import read_bytes
from ..common.seeds import global_generators
from ..envs.core.game import Game
from ..envs.core.state import State
from .neighbours import Neighbours
from .policy import STATE, Policy, Turn, running_games

EMPTY, CLOSED, NO_POINT = 0, 3, -1  # on a board, beside the players' 1 and 2

Cell = tuple[int, int]


@dataclass
class _Seat:
    """One instance of the class, which plays one side of one game."""

    agent: Any
    wants_legal: bool
    has_used_skill: bool = False
    stone: int | None = None  # the action that follows its block


class AgentFile(Policy):
    """The file's text is kept, so a worker on another machine can run it."""

    reads = STATE

    def __init__(self, path: str) -> None:
        self.path = user_path(path.strip()).absolute()
        if not self.path.is_file():
            raise UsageError(f"cannot read {path}: there is no such file")
        with importing(self.path.name):
            self._source = read_bytes(self.path)  # Python's own reader heeds a `coding` line
        if self._source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise BrokenCode(
                f"{self.path.name} is UTF-16, which Python cannot run: save it as UTF-8"
            )
        self._class: type | None = self._import()
        self._seats: dict[tuple[int, int], _Seat] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_class": None, "_seats": {}, "_neighbours": None}

    def prepare(self, game: Game | None) -> None:
        shape = game and game.observation_spaces["board"].shape
        if game is None or game.players != 2 or len(shape or ()) != 3 or not game.action_cell(0):
            raise UsageError("an agent file plays only two-player games whose actions are cells")
        self._class, self._cells = self._class or self._import(), _Cells(game)

    def reset(self, games: np.ndarray) -> None:
        for place in games.tolist():
            for player in range(2):
                self._seats.pop((place, player), None)

    def act(self, turn: Turn) -> np.ndarray:
        actions = []
        for row, state in enumerate(running_games(turn)[0]):
            with global_generators(int(turn.seeds[row])), self._neighbours.importable():
                seat = self._seat(int(turn.games[row]), state.player)
                actions.append(self._decide(seat, state, turn.masks[row] != 0))
        return np.array(actions)

    def _import(self) -> type:
        module = ModuleType(f"agent_file_{id(self):x}")
        module.__file__, sys.modules[module.__name__] = str(self.path), module
        self._neighbours = Neighbours(self.path.parent)
        with importing(self.path.name), global_generators(0), self._neighbours.importable():
            exec(compile(self._source, self.path, "exec"), vars(module))
        if (found := _agent_class(module)) is None:
            raise BrokenCode(f"{self.path.name} has no class with a make_move(board) method")
        return found

    def _seat(self, place: int, player: int) -> _Seat:
        assert self._class is not None
        if (place, player) not in self._seats:
            agent = _instance(self._class, player + 1)
            wants_legal = "legal" in inspect.signature(agent.make_move).parameters
            self._seats[place, player] = _Seat(agent, wants_legal)
        return self._seats[place, player]

    def _decide(self, seat: _Seat, state: State, mask: np.ndarray) -> int:
        stone, seat.stone = seat.stone, None
        if stone is not None:
            return stone
        cells, make_move = self._cells, seat.agent.make_move
        extra = {"legal": cells.legal(mask)} if seat.wants_legal else {}
        cell, skill = _read_answer(make_move(cells.board(state, mask), **extra))
        if (stone := cells.action(cell, 0)) is None or not mask[stone]:
            raise UsageError(f"played the illegal move {cell}")
        if skill is None:
            return stone
        if not cells.has_skills or seat.has_used_skill:
            cause = "its skill is used" if cells.has_skills else "this game has no skills"
            raise UsageError(f"made the illegal block {skill}: {cause}")
        seat.has_used_skill = True
        if not cells.allows_skill(mask):  # an opening used it, or the board is nearly full
            return stone
        if skill == cell or (block := cells.action(skill, 1)) is None or not mask[block]:
            raise UsageError(f"made the illegal block {skill}, with the move {cell}")
        seat.stone = stone
        return block


class _Cells:
    """Between a game's actions and rows and columns. A cell's second action is its skill."""

    def __init__(self, game: Game) -> None:
        self._places = game.action_places()
        self._actions = {tuple(place): action for action, place in enumerate(self._places.tolist())}
        self._is_skill = self._places[:, 2] > 0
        self.has_skills = bool(self._is_skill.any())
        self._is_one_row = len(set(self._places[:, 0].tolist())) == 1  # a move is a column

    def action(self, cell: Cell, variant: int) -> int | None:
        row = int(self._places[0, 0]) if self._is_one_row else cell[0]
        return self._actions.get((row, cell[1], variant))

    def legal(self, mask: np.ndarray) -> list[Cell]:
        return [(row, column) for row, column, _ in self._places[mask & ~self._is_skill].tolist()]

    def allows_skill(self, mask: np.ndarray) -> bool:
        return bool(mask[self._is_skill].any())

    def board(self, state: State, mask: np.ndarray) -> np.ndarray:
        planes = state.observe("board", 0)[:2] > 0
        stones = np.where(planes.any(axis=0), 1 + planes.argmax(axis=0), EMPTY)
        if self._is_one_row:
            return stones
        points, allowed = tuple(self._places[:, :2].T), tuple(self._places[mask, :2].T)
        is_placing = not stones[allowed].any()
        ground = np.full(stones.shape, NO_POINT)
        ground[points] = CLOSED if is_placing else EMPTY
        ground[allowed] = EMPTY
        return np.where(stones > 0, stones, ground)


def _agent_class(module: ModuleType) -> type | None:
    """The last that is no other's base; the file's own come before those that it imports."""
    found = [each for each in vars(module).values() if inspect.isclass(each) and _can_play(each)]
    found = [each for each in found if each.__module__ == module.__name__] or found
    bases = {base for each in found for base in each.__mro__[1:]}
    return next((each for each in reversed(found) if each not in bases), None)


def _can_play(kind: type) -> bool:
    """A student's own board may have a `make_move(row, column)` too."""
    if inspect.isabstract(kind) or not callable(make_move := getattr(kind, "make_move", None)):
        return False
    needed = [
        name
        for name, each in inspect.signature(make_move).parameters.items()
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    return len(set(needed) - {"legal"}) <= 2 and "move" not in needed


def _instance(kind: type, player: int) -> Any:
    parameters = inspect.signature(kind).parameters
    if "player" in parameters:
        return kind(player=player)
    takes_one = any(each.kind <= each.VAR_POSITIONAL for each in parameters.values())
    return kind(player) if takes_one else kind()


def _read_answer(answer: Any) -> tuple[Cell, Cell | None]:
    """The move and the skill."""
    try:
        first, second = answer
        if not np.iterable(first):
            return _cell(first, second), None
        return _cell(*first), None if second is None else _cell(*second)
    except (TypeError, ValueError):
        forms = "(row, col) or ((row, col), skill), in whole numbers"
        raise UsageError(f"make_move must return {forms}, not {answer!r:.80}") from None


def _cell(row: Any, column: Any) -> Cell:
    return operator.index(row), operator.index(column)
