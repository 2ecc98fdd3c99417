"""A well in the text of a position, and the names of actions and of clears."""

import numpy as np

from ....common.errors import UsageError
from ....common.options import Typed, whole_number
from ...core.positions import MAX_COUNT, Position
from ...core.rules import Record
from ..tetris.notation import (
    bag_letters,
    drop_name,
    letters_of,
    read_bag,
    read_columns,
    read_pieces,
    rows_of,
)
from ..tetris.pieces import NAMES, unpack_columns
from ..tetris.rules import stack_height
from .placements import NO_PLACEMENT, NUM_SLOTS
from .rules import FIRST_TUCK, HOLD_ALONE, NUM_ACTIONS, WellRules
from .srs import HEIGHT, VISIBLE_ROWS, WIDTH
from .well import MAX_INCOMING, NO_PIECE, empty_well, receive

_NONE = "none"
_COUNTS = ("combo", "dealt", "placed", "lines", "attack")
_FLAGS = ("back_to_back", "has_held")
_SPINS = ("", "mini T-spin", "T-spin")
_CLEARS = ("", "single", "double", "triple", "tetris")


def action_name(action: int) -> str:
    if action >= FIRST_TUCK:
        return f"tuck {action - HOLD_ALONE}"
    if action == HOLD_ALONE:
        return "hold"
    return f"{'hold ' if action >= NUM_SLOTS else ''}{drop_name(action % NUM_SLOTS)}"


def clear_name(spin: int, lines: int) -> str:
    """Such as `T-spin double`; empty for a plain placement."""
    return f"{_SPINS[spin]} {_CLEARS[lines]}".strip()


def stack_of(well: Record, height: int) -> np.ndarray:
    """The filled cells of the lowest rows, top row first."""
    return unpack_columns(well.columns[:WIDTH], height)


def coming_attacks(well: Record) -> list[int]:
    """The lines of each, the next to rise first."""
    starts = [line for line in range(well.incoming) if well.new_holes >> line & 1]
    return np.diff([*starts, well.incoming]).tolist()


def write_well(rules: WellRules, well: Record, position: Position, height: int) -> None:
    """Counts that are zero are left out."""
    fields, names = position.fields, (*_COUNTS, *_FLAGS)
    fields["piece"] = NAMES[well.queue[0]]
    if rules.has_hold:
        fields["hold"] = _NONE if well.hold == NO_PIECE else NAMES[well.hold]
    if rules.preview:
        fields["queue"] = letters_of(well.queue[1 : 1 + rules.preview])
    fields["bag"] = bag_letters(well.bag)
    if well.incoming:
        fields["garbage"] = " ".join(map(str, coming_attacks(well)))
    fields |= {name: str(min(int(well[name]), MAX_COUNT)) for name in names if well[name]}
    position.rows = rows_of(stack_of(well, height))


def require_room_for_tucks(state: Record) -> None:
    if state.placements[-1] != NO_PLACEMENT:
        raise UsageError(f"its pieces have more than {NUM_ACTIONS - FIRST_TUCK - 1} tucks")


def rows_to_show(wells: np.ndarray) -> int:
    return max(VISIBLE_ROWS, *(stack_height(well.columns) for well in wells))


def read_well(rules: WellRules, position: Position, well: Record) -> None:
    empty_well(well)
    height = min(max(len(position.rows), VISIBLE_ROWS), HEIGHT)
    well.columns[:WIDTH] = read_columns(position, height, WIDTH)
    well.queue[:1] = read_pieces("piece", position.text("piece"), 1)
    queue = position.text("queue", position.text("preview", ""))  # as `tetris` calls it
    well.queue[1 : 1 + rules.preview] = read_pieces("queue", queue, rules.preview)
    if (held := position.text("hold", _NONE)) not in (_NONE, "", "-"):
        if not rules.has_hold:
            raise UsageError("it holds a piece, but this game has hold=false")
        (well.hold,) = read_pieces("hold", held, 1)
    well.bag = read_bag(position.text("bag", ""))
    for lines in position.text("garbage", "").split():
        receive(well, whole_number("garbage", Typed(lines), 1, MAX_INCOMING - int(well.incoming)))
    for name in _COUNTS:
        well[name] = position.number(name, 0, default=0)
    for name in _FLAGS:
        well[name] = position.number(name, 0, 1, default=0)
