"""The Smart Game Format, `.sgf`: `(;FF[4]GM[4]SZ[15]PB[Black's name];B[hh];W[ig])`.

`;` begins a node, and brackets hold variations, of which the first is the main line. A point is
its column's letter and then its row's, from the top left.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from string import ascii_lowercase

from ....common.errors import UsageError
from ....common.reading import decoded, decoded_as, read_bytes
from .records import RULE_NAMES, GameRecord, GomokuFormat, Point, rule_named

Node = dict[str, list[str]]

_log = logging.getLogger(__name__)

_START = re.compile(r"\(\s*;")
_TOKEN = re.compile(r"\s*+(?:\[((?:[^\\\]]++|\\.)*+)\]|([A-Za-z]++)|([;()]))", re.DOTALL)
_CHARSET = re.compile(r"CA\s*+\[\s*+([\w.:-]{1,40})\s*+\]")
_NO_TEXT = re.compile("[\ud800-\udfff]")
_GO_SIZES, _GO_RULES = (
    ("9", "13", "19"),
    re.compile("japan|chin|korea|aga|^goe$|^nz$", re.IGNORECASE),
)
_COLOURS = "BW"
_MOST_POINTS = 100_000  # that the main line may set up or play; and its nodes


class Sgf(GomokuFormat):
    def parse(self, path: str | Path, limit: int) -> GameRecord:
        """The main line of the file's first game."""
        text = _decoded(read_bytes(path, limit))
        nodes, end = _main_line(text)
        if _START.search(text, end):
            _log.warning("%s holds several games: this is the first", path)
        record = _described({name: _text(node[name][0]) for node in nodes[::-1] for name in node})
        points = 0
        for node in nodes:
            points += _set_up(record, node) + _move(record, node)
            if points > _MOST_POINTS:
                raise UsageError(f"it places more than {_MOST_POINTS:,} stones")
        return record

    def to_text(self, record: GameRecord) -> str:
        size = f"{record.width}" + f":{record.height}" * (record.height != record.width)
        root = f"FF[4]GM[4]CA[UTF-8]SZ[{size}]RU[{RULE_NAMES[str(record.rule)]}]"
        for colour, name in zip(_COLOURS, record.players, strict=False):
            root += "P{}[{}]".format(colour, re.sub(r"[\\\]]", r"\\\g<0>", name))
        if record.score:
            root += f"RE[{_COLOURS[record.score < 0]}+]"
        elif record.is_drawn:
            root += "RE[0]"
        for owner, colour in enumerate(_COLOURS):
            if points := [_letters(point) for point, who in record.stones.items() if who == owner]:
                root += f"A{colour}[{']['.join(points)}]"
        if record.stones or record.player:
            root += f"PL[{_COLOURS[record.player]}]"
        turns = enumerate(record.moves, record.player)
        moves = "".join(f";{_COLOURS[turn % 2]}[{_letters(point)}]" for turn, point in turns)
        return f"(;{root}\n{moves})\n"


def _decoded(data: bytes) -> str:
    """In the encoding that the first game declares, which only reading it in that can tell."""
    usual, as_utf8 = decoded(data), decoded_as(data, "utf-8")
    label = _label_in(data, usual)
    if not label:
        # In Shift_JIS, Big5 and GBK, a letter's second byte may be a backslash, and swallow a move.
        if re.search(rf"{_NO_TEXT.pattern}\\", as_utf8):
            raise UsageError("it is not UTF-8, and has no CA to name its encoding, such as CA[GBK]")
        return usual
    text = decoded_as(data, label)
    is_utf8 = not _NO_TEXT.search(as_utf8)
    swallows_brackets = is_utf8 and text.count("]") != as_utf8.count("]")
    if swallows_brackets or _NO_TEXT.search(text, 0, _main_line(text)[1]):
        raise UsageError(f"it declares CA[{label}], but is not written in that encoding")
    return text


def _label_in(data: bytes, usual: str) -> str:
    """The first `CA` in the file may stand in a comment, or in a later game."""
    if not (found := _CHARSET.search(usual)):
        return ""
    try:
        return _declared(decoded_as(data, found[1]))
    except UsageError:
        return _declared(usual)


def _declared(text: str) -> str:
    return next((node["CA"][0].strip() for node in _main_line(text)[0] if "CA" in node), "")


def _main_line(text: str) -> tuple[list[Node], int]:
    """The nodes before the first variation ends, and where the whole game does."""
    if not (start := _START.search(text)):
        raise UsageError("it has no '(;', with which a game begins")
    nodes, name, depth, is_main, place = list[Node](), "", 0, True, start.start()
    while token := _TOKEN.match(text, place):
        (value, word, mark), place = token.groups(), token.end()
        depth += (mark == "(") - (mark == ")")
        is_main &= mark != ")"
        if depth == 0:
            return nodes, place
        if word:  # old files spell names out, as AddBlack
            name = "".join(filter(str.isupper, word)) or word.upper()
        elif is_main and mark == ";":
            nodes.append(defaultdict(list))
            if len(nodes) > _MOST_POINTS:
                raise UsageError(f"its main line has more than {_MOST_POINTS:,} nodes")
        elif is_main and value is not None:
            nodes[-1][name].append(value)
    if rest := text[place:].lstrip():
        line = text.count("\n", 0, len(text) - len(rest)) + 1
        raise UsageError(f"line {line} cannot be read from {rest[:20]!r} on")
    raise UsageError("it is cut short: a ')' is missing")


def _text(value: str) -> str:
    return re.sub(r"\\\n|\\(.)", r"\1", value).strip()


def _described(facts: dict[str, str]) -> GameRecord:
    # Gomoku is game 4, but its players also use Go's editors, and one renju program writes 5.
    kind, result = facts.get("GM", "4"), facts.get("RE", "").upper()
    if kind not in ("1", "4", "5") or (kind == "1" and re.search("[1-9]", facts.get("KM", ""))):
        raise UsageError(f"it is no game of Gomoku, which is GM[4], but GM[{kind:.20}]")
    sides = facts.get("SZ", "19" if kind == "1" else "15")
    if not (size := re.fullmatch(r"(\d{1,9})(?:\s*:\s*(\d{1,9}))?", sides)):
        raise UsageError(f"SZ[{sides:.20}] is no size")
    record = GameRecord(int(size[1]), int(size[2] or size[1]), rule_named(facts.get("RU", "")))
    is_go_size = sides in _GO_SIZES if kind == "1" else sides == "19" and "GM" not in facts
    record.may_be_go = is_go_size or (facts.get("GM", "1") == "1" and _has_go_marks(facts))
    record.score = {"B+": 1, "W+": -1}.get(result[:2], 0)
    record.is_drawn = result in ("0", "DRAW")
    names = [facts.get(f"P{colour}", "") for colour in _COLOURS]
    record.players = names if any(names) else ()
    return record


def _has_go_marks(facts: dict[str, str]) -> bool:
    """Komi, a handicap, a margin of points, or one of Go's rule sets."""
    numbers = "".join(facts.get(name, "") for name in ("KM", "HA", "RE"))
    return bool(re.search("[1-9]", numbers) or _GO_RULES.search(facts.get("RU", "")))


def _set_up(record: GameRecord, node: Node) -> int:
    """Carry out a node's set-up, and count the points."""
    count = 0
    for name, owner in (("AE", None), ("AB", 0), ("AW", 1)):
        for point in _points(node.get(name, [])):
            _begin_here(record)
            record.stones.pop(point, None)
            record.stones |= {} if owner is None else {point: owner}
            if (count := count + 1) > _MOST_POINTS:
                return count
    if count:
        owners = list(record.stones.values())
        record.player = int(owners.count(0) > owners.count(1))
    if "PL" in node and not record.moves:
        record.player = int(node["PL"][0].strip().upper() in ("W", "2"))
    return count


def _move(record: GameRecord, node: Node) -> int:
    """Play a node's move, and count it. A pass shows only in the other side's moving twice."""
    passes = ("", "tt") if max(record.width, record.height) <= 19 else ("",)
    moves = [
        (player, _point(value))
        for player, colour in enumerate(_COLOURS)
        for value in node.get(colour, [])
        if value.strip() not in passes
    ]
    for player, point in moves:
        if player != (record.player + len(record.moves)) % 2:
            _begin_here(record)
            record.player = player
        record.moves.append(point)
    return len(moves)


def _begin_here(record: GameRecord) -> None:
    """A replay's moves alternate, so those before a break in that become part of its start."""
    for point in record.moves:
        if point in record.stones:
            raise UsageError(f"it plays twice on [{_letters(point)}]")
        record.stones[point], record.player = record.player, 1 - record.player
    record.moves = []


def _points(values: list[str]) -> Iterator[Point]:
    """`aa:cc` is a rectangle."""
    for value in filter(str.strip, values):
        first, _, last = value.partition(":")
        (top, left), (bottom, right) = _point(first), _point(last or first)
        yield from product(range(top, bottom + 1), range(left, right + 1))


def _point(value: str) -> Point:
    if not re.fullmatch("[a-z]{2}", letters := value.strip().lower()):
        raise UsageError(f"{value!r:.20} is no point: that takes two letters, such as hh")
    return ascii_lowercase.index(letters[1]), ascii_lowercase.index(letters[0])


def _letters(point: Point) -> str:
    return ascii_lowercase[point[1]] + ascii_lowercase[point[0]]
