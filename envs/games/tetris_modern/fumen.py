"""Fumen, version 1.15: the text in which players share boards, as a list of pages.

After `v115@` come numbers in base 64, lowest digit first. A page has runs of changes to the field,
then its piece and its flags, and then any comment. A comment `#Q=[hold](piece)queue` is a *quiz*.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, repeat
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from ....common.errors import UsageError
from ...core.rules import Record
from ..tetris.notation import letters_of, rows_of
from ..tetris.pieces import CELLS, DISTINCT_TURNS, NAMES, TURNS
from ..tetris.rules import stack_height
from .notation import stack_of
from .srs import CENTRES, VISIBLE_ROWS, WIDTH
from .well import NO_PIECE

ROWS, MAX_COMMENT, MAX_PAGES = 23, 4095, 20_000
GREY = 8

_PREFIX = re.compile(r"[vmd](\d{3})@")
_DIGITS = ascii_uppercase + ascii_lowercase + digits + "+/"
_COLOURS = "_ILOZTJS"  # a cell's number is its place here, or GREY
_TURNS = (2, 1, 0, 3)  # by fumen's number for them, and the other way round
_CELLS, _LETTERS = (ROWS + 1) * WIDTH, 96  # one more row lies under the floor, ready to rise
_UNCHANGED = GREY * _CELLS + _CELLS - 1
_RISES, _MIRRORS, _IS_COLOURED, _HAS_COMMENT, _FLOATS = (1 << bit for bit in range(5))
# The cell by which a piece is placed, where that is not its centre: right and up of its place.
_ANCHORS = {"I": ((1, 0), (0, 2)), "O": ((0, 1),), "S": ((1, 1), (1, 1)), "Z": ((1, 1), (0, 1))}
_QUIZ = re.compile(rf"#Q=\[([{NAMES}]?)\]\(([{NAMES}]?)\)([{NAMES}]*)", re.IGNORECASE)


class Piece(NamedTuple):
    piece: int
    turns: int
    left: int
    row: int

    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Their rows and columns in a field."""
        rows, columns = CELLS[TURNS * self.piece + self.turns].nonzero()
        return ROWS - 1 - self.row - rows.max() + rows, self.left + columns

    def anchor(self) -> np.ndarray:
        own = _ANCHORS.get(NAMES[self.piece])
        centre = CENTRES[TURNS * self.piece + self.turns]
        return np.array(own[self.turns % DISTINCT_TURNS[self.piece]]) if own else centre


class Page(NamedTuple):
    field: np.ndarray  # [ROWS + 1, WIDTH], top row first
    piece: Piece | None = None
    comment: str = ""  # where it changes
    flags: int = 0

    @property
    def locks(self) -> bool:
        return not self.flags & _FLOATS

    def following_field(self) -> np.ndarray:
        """What the next page starts from."""
        field = self.field.copy()
        if not self.locks:
            return field
        if self.piece:
            field[self.piece.cells()] = _COLOURS.index(NAMES[self.piece.piece])
        kept = field[:ROWS][~field[:ROWS].all(axis=1)]
        field[:ROWS] = np.pad(kept, ((ROWS - len(kept), 0), (0, 0)))
        if self.flags & _RISES:
            field = np.pad(field[1:], ((0, 1), (0, 0)))
        if self.flags & _MIRRORS:
            field[:ROWS] = field[:ROWS, ::-1].copy()
        return field

    def quiz(self) -> tuple[str, str]:
        """The letter of the held piece, and those of the queue; both empty if there is no quiz."""
        found = _QUIZ.match("".join(self.comment.split()))
        return (found[1].upper(), (found[2] + found[3]).upper()) if found else ("", "")


def is_fumen(text: str) -> bool:
    return _PREFIX.search(unquote(text)) is not None


def decode(text: str) -> list[Page]:
    """A whole link will do."""
    if not (found := _PREFIX.search(text := unquote(text))):
        raise UsageError("a fumen begins with v115@")
    if found[1] != "115":
        raise UsageError(f"only version 115 of fumen is read, not {found[1]}: save it again")
    data = re.sub(r"[?\s]", "", re.split("[&#]", text[found.end() :], maxsplit=1)[0])
    if stray := re.search(f"[^{_DIGITS}]", data):
        raise UsageError(f"a fumen cannot hold {stray[0]!r}")
    pages = list(islice(_Reader(data).pages(), MAX_PAGES + 1))
    if not 0 < len(pages) <= MAX_PAGES:
        raise UsageError(f"a fumen must have from 1 to {MAX_PAGES:,} pages")
    return pages


class _Reader:
    def __init__(self, data: str) -> None:
        self._data, self._place = data, 0

    def pages(self) -> Iterator[Page]:
        field, unchanged = np.zeros((ROWS + 1, WIDTH), np.int64), 0
        while self._place < len(self._data):
            if unchanged:
                unchanged -= 1
            elif self._data.startswith(_written(_UNCHANGED, 2), self._place):
                unchanged = self._number(3) // len(_DIGITS) ** 2
            else:
                field = field + self._changes()
            if not 0 <= field.min() <= field.max() <= GREY:
                raise UsageError("the fumen is damaged: a cell has no colour")
            flags, piece = divmod(self._number(3), 32 * _CELLS)
            comment = self._comment() if flags & _HAS_COMMENT else ""
            yield (page := Page(field, _read_piece(piece), comment, flags))
            field = page.following_field()

    def _number(self, length: int) -> int:
        own, self._place = self._data[self._place : self._place + length], self._place + length
        if len(own) < length:
            raise UsageError("the fumen is cut short")
        return sum(_DIGITS.index(digit) * len(_DIGITS) ** place for place, digit in enumerate(own))

    def _changes(self) -> np.ndarray:
        changes = list[int]()
        while len(changes) < _CELLS:
            change, more = divmod(self._number(2), _CELLS)
            changes += repeat(change - GREY, 1 + more)
        if len(changes) > _CELLS:
            raise UsageError("the fumen is damaged: a field has too many cells")
        return np.reshape(changes, (-1, WIDTH))

    def _comment(self) -> str:
        length = self._number(2)
        words = [self._number(5) for _ in range(0, length, 4)]
        codes = (word // _LETTERS**place % _LETTERS for word in words for place in range(4))
        return unquote("".join(chr(ord(" ") + code) for code in codes)[:length])


def _read_piece(number: int) -> Piece | None:
    if (colour := number % 8) == 0:
        return None
    down, column = divmod(number // 32, WIDTH)
    piece = Piece(NAMES.index(_COLOURS[colour]), _TURNS[number // 8 % TURNS], 0, 0)
    left, row = ((column, ROWS - 1 - down) - piece.anchor()).tolist()
    rows, columns = (piece := piece._replace(left=left, row=row)).cells()
    if min(left, row, rows.min()) < 0 or columns.max() >= WIDTH:
        raise UsageError("a piece of the fumen lies outside its field")
    return piece


def encode(pages: Sequence[Page]) -> str:
    """The only comments that it writes are quizzes."""
    field, parts, count_at = np.zeros((ROWS + 1, WIDTH), np.int64), ["v115@"], 0
    for number, page in enumerate(pages):
        if (changes := page.field - field).any():
            runs = groupby((changes + GREY).ravel().tolist())
            parts += [_written(change * _CELLS + len([*run]) - 1, 2) for change, run in runs]
            count_at = 0
        elif count_at and parts[count_at] != _DIGITS[-1]:
            parts[count_at] = _written(_DIGITS.index(parts[count_at]) + 1, 1)
        else:
            parts, count_at = [*parts, _written(_UNCHANGED, 2), _written(0, 1)], len(parts) + 1
        flags = page.flags | _IS_COLOURED * (number == 0) | _HAS_COMMENT * bool(page.comment)
        parts.append(_written(32 * _CELLS * flags + _piece_number(page.piece), 3))
        parts += _comment_parts(page.comment) if page.comment else []
        field = page.following_field()
    return "".join(parts)


def _written(number: int, length: int) -> str:
    return "".join(_DIGITS[number // len(_DIGITS) ** place % 64] for place in range(length))


def _piece_number(piece: Piece | None) -> int:
    if piece is None:
        return 0
    column, row = (piece.anchor() + np.array([piece.left, piece.row])).tolist()
    place = (ROWS - 1 - row) * WIDTH + column
    return 32 * place + 8 * _TURNS[piece.turns] + _COLOURS.index(NAMES[piece.piece])


def _comment_parts(comment: str) -> list[str]:
    escaped = re.sub(r"\W", lambda found: f"%{ord(found[0]):02X}", comment)
    codes = [ord(letter) - ord(" ") for letter in escaped]
    fours = (enumerate(codes[first : first + 4]) for first in range(0, len(codes), 4))
    words = (sum(code * _LETTERS**place for place, code in four) for four in fours)
    return [_written(len(codes), 2), *(_written(word, 5) for word in words)]


def field_of(well: Record) -> np.ndarray:
    if stack_height(well.columns) > ROWS:
        raise UsageError(f"a fumen has {ROWS} rows, and this stack is higher")
    return np.pad(GREY * stack_of(well, ROWS), ((0, 1), (0, 0)))


def quiz_of(well: Record, later: str = "") -> str:
    """`later` are the letters of pieces that are not yet in view."""
    held = "" if well.hold == NO_PIECE else NAMES[well.hold]
    queue = letters_of(well.queue[well.queue != NO_PIECE]) + later
    return f"#Q=[{held}]({queue[0]}){queue[1:]}"


def page_of(well: Record) -> Page:
    return Page(field_of(well), comment=quiz_of(well))


def position_text(page: Page, preview: int, queue: str = "") -> str:
    """Where the page names too few pieces, the rest of their bag follows in a fixed order."""
    held, quiz = page.quiz()
    queue = queue or quiz or (NAMES[page.piece.piece] if page.piece else "")
    queue += "".join(name for name in NAMES if name not in queue) + NAMES
    stack = (page.field[:ROWS] > 0).astype(int)
    rows = rows_of(stack if stack[:-VISIBLE_ROWS].any() else stack[-VISIBLE_ROWS:])
    fields = {"piece": queue[0], "hold": held, "queue": queue[1 : 1 + preview]}
    return "\n".join([*(f"{name}: {value}" for name, value in fields.items()), *rows])
