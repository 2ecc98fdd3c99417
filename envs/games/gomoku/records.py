"""What Gomoku players' own files say of a game, and the game of ours that this amounts to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....common.errors import UsageError
from ...core.record_files import RecordedGame, RecordFormat
from ...core.spec import GameSpec
from .game import Gomoku
from .renju import BLACK

Point = tuple[int, int]  # a row and a column, from 0

RULE_NAMES = {"freestyle": "Freestyle", "exact": "Standard", "renju": "Renju"}  # as Gomocup's
_RESULTS = {1: "a win for Black", 0: "a draw", -1: "a win for White"}
_MAY_BE_GO = "it may be a game of Go; if it is Gomoku, write GM[4] in it, or give --env rule=..."
_RULE_WORDS = {
    "renju": r"renju|^4$|rif\b|yamaguchi|soosyrv|taraguchi",
    "exact": r"standard|exact|^1$",
    "freestyle": r"free|^0$",
}


@dataclass
class GameRecord:
    width: int
    height: int
    rule: str | None = None  # most files do not say
    stones: dict[Point, int] = field(default_factory=dict)  # whose they are, before the moves
    player: int = BLACK  # who makes the first of the moves
    moves: list[Point] = field(default_factory=list)
    score: int = 0  # Black's result, if the file gives one
    players: Sequence[str] = ()
    is_drawn: bool = False  # the file says so
    may_be_go: bool = False  # Gomoku's players use Go's editors too


class GomokuFormat(RecordFormat):
    """A subclass turns a file into a `GameRecord`, and one into text."""

    options = ("rule",)

    def parse(self, path: str | Path, limit: int) -> GameRecord:
        raise NotImplementedError

    def to_text(self, record: GameRecord) -> str:
        raise NotImplementedError

    def check(self, game: GameSpec) -> None:
        _recordable(game)

    def read(self, path: str | Path, limit: int, **options: Any) -> RecordedGame:
        return _play_record(self.parse(path, limit), options.get("rule"))

    def write(self, recorded: RecordedGame) -> str:
        start, actions, end, score, players, _ = recorded
        game = _recordable(start.game)
        record = GameRecord(game.width, game.height, game.rule, score=score, players=players)
        cells = enumerate(game.board(start.record).ravel().tolist())
        record.stones = {game.action_cell(cell): stone - 1 for cell, stone in cells if stone}
        record.player, record.moves = start.player, list(map(game.action_cell, actions))
        record.is_drawn = score == 0 and end is not None
        return self.to_text(record)


def _recordable(game: GameSpec) -> Gomoku:
    if not isinstance(game, Gomoku) or game.connect != 5 or game.skills:
        raise UsageError("psq and sgf hold only gomoku with connect=5 and no skills")
    return game


def rule_named(text: str) -> str | None:
    """The rule that a tournament's or a rule set's name tells of."""
    if re.search(r"caro|^[89]$", text := text.strip().lower()):
        raise UsageError("it is a game of caro, which gridplay does not play")
    return next((rule for rule, words in _RULE_WORDS.items() if re.search(words, text)), None)


def _play_record(record: GameRecord, rule: str | None) -> RecordedGame:
    """Under `rule`, else the file's, else freestyle; but exact if play goes on past an overline."""
    rule = rule or record.rule
    is_in_doubt = record.may_be_go and rule is None
    try:
        played = _play(record, rule or "freestyle")
        if rule is None and len(played.actions) < len(record.moves):
            played = _play(record, "exact")
    except UsageError:
        if is_in_doubt:  # in Go, a point is free again after a capture
            raise UsageError(_MAY_BE_GO) from None
        raise
    is_whole = len(played.actions) == len(record.moves)
    if is_in_doubt and not (played.end and is_whole):
        raise UsageError(_MAY_BE_GO)
    if played.end and not is_whole:
        raise UsageError(f"the game is over after {len(played.actions)} of its moves")
    is_stated, is_decided = record.score or record.is_drawn, played.end or not is_whole
    if is_stated and is_decided and played.score != record.score:
        raise UsageError(
            f"it records {_RESULTS[record.score]}, but its moves give {_RESULTS[played.score]}"
        )
    return played


def _play(record: GameRecord, rule: str) -> RecordedGame:
    game = Gomoku.build({"width": record.width, "height": record.height, "rule": rule}, "gomoku")
    owned = ([_cell(game, p) for p in record.stones if record.stones[p] == who] for who in (0, 1))
    start = state = game.with_stones(next(owned), next(owned), record.player)
    actions = list[int]()
    for number, point in enumerate(record.moves, 1):
        if state.terminal:
            break
        if (cell := _cell(game, point)) not in state.legal_actions():
            is_taken = game.board(state.record)[point]
            if not is_taken and number == len(record.moves):  # over the board, that loses
                return RecordedGame(start, actions, None, -1, record.players)
            fault = "taken" if is_taken else "forbidden"
            raise UsageError(f"move {number}, {game.action_name(cell)}, is {fault}")
        state = state.result(cell)
        actions.append(cell)
    end = game.end_names.get(int(state.record["end"]))
    score = state.utility() if end else record.score
    return RecordedGame(start, actions, end, score, record.players)


def _cell(game: Gomoku, point: Point) -> int:
    row, column = point
    if not (0 <= row < game.height and 0 <= column < game.width):
        size = f"{game.width}x{game.height}"
        raise UsageError(f"column {column + 1}, row {row + 1} is off the {size} board")
    return row * game.width + column
