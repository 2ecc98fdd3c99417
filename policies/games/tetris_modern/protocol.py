"""What both ends of the Tetris Bot Protocol (tetris-bot-protocol/tbp-spec) share.

A message is a line of JSON with a `type`. A move names a piece by its centre, counted from the
bottom left, and whether it uses the hold follows from the piece. The protocol knows no garbage.
"""

import json
from typing import Any

from ....common.errors import UsageError
from ....envs.core.rules import Record
from ....envs.games.tetris.notation import bag_letters, letters_of, rows_of
from ....envs.games.tetris.pieces import NAMES, TURNS
from ....envs.games.tetris_modern.moves import piece_placed
from ....envs.games.tetris_modern.notation import stack_of
from ....envs.games.tetris_modern.placements import unpacked
from ....envs.games.tetris_modern.srs import CENTRES, HEIGHT, WIDTH
from ....envs.games.tetris_modern.well import NO_PIECE

Message = dict[str, Any]

MAX_LINE = 2**18
SEVEN_BAG = "seven_bag"
SPINS = ("none", "mini", "full")
_ORIENTATIONS = ("north", "east", "south", "west")


def line_of(kind: str, **attributes: Any) -> str:
    return json.dumps({"type": kind, **attributes})


def message_in(line: str) -> Message | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) and isinstance(message.get("type"), str) else None


def start_line(well: Record) -> str:
    return line_of(
        "start",
        hold=None if well.hold == NO_PIECE else NAMES[well.hold],
        queue=list(letters_of(well.queue[well.queue != NO_PIECE])),
        combo=int(well.combo),
        back_to_back=bool(well.back_to_back),
        board=[["G" if cell else None for cell in row] for row in stack_of(well, HEIGHT)[::-1]],
        randomizer={"type": SEVEN_BAG, "bag_state": list(bag_letters(well.bag))},
    )


def rows_in(board: Any) -> list[str]:
    """A `start`'s board as the rows of a position."""
    is_list = isinstance(board, list) and len(board) == HEIGHT
    if not is_list or not all(isinstance(row, list) and len(row) == WIDTH for row in board):
        raise UsageError(f"a board is {HEIGHT} lists of {WIDTH} cells")
    return rows_of([[int(cell is not None) for cell in row] for row in reversed(board)])


def piece_named(name: Any) -> int:
    if name not in list(NAMES):
        raise UsageError(f"{name!r:.40} is no piece")
    return NAMES.index(name)


def move_of(state: Record, action: int) -> Message:
    piece = piece_placed(state, action)
    turns, left, row, spin = unpacked(int(state.placements[action]))
    right, up = CENTRES[TURNS * piece + turns].tolist()
    place = {"orientation": _ORIENTATIONS[turns], "x": left + right, "y": row + up}
    return {"location": {"type": NAMES[piece], **place}, "spin": SPINS[spin]}


def read_move(move: Any) -> tuple[int, int, int, int]:
    """The piece, its turns, its left column and its row."""
    try:
        place = move["location"]
        piece, turns = piece_named(place["type"]), _ORIENTATIONS.index(place["orientation"])
        right, up = CENTRES[TURNS * piece + turns].tolist()
        return (
            piece,
            turns,
            range(WIDTH).index(place["x"]) - right,
            range(HEIGHT).index(place["y"]) - up,
        )
    except (LookupError, TypeError, ValueError):
        raise UsageError(f"{json.dumps(move):.200} is no move") from None
