"""One player's well: the stack, the pieces to come, and the garbage that waits to rise."""

import numpy as np

from ...core.rng import Rng, random_below
from ...core.rules import RUNNING, Record
from ...jit.compiled import inline, jitable
from ...jit.primitives import count_bits, record_dtype
from ..tetris.pieces import NUM_PIECES, TURNS
from ..tetris.rules import (
    FULL_BAG,
    MAX_PREVIEW,
    MAX_WIDTH,
    bag_without,
    clear_rows,
    draw_from,
    full_rows,
    stack_height,
    stamp,
)
from .placements import HELD, unpacked
from .srs import HEIGHT, NO_SPIN, VISIBLE_ROWS, WIDTH, can_spawn

NO_PIECE = NUM_PIECES
BLOCK_OUT, LOCK_OUT, PUSHED_OUT = 1, 2, 3
ENDS = {BLOCK_OUT: "block_out", LOCK_OUT: "lock_out", PUSHED_OUT: "pushed_out"}

ATTACKS = np.array([[0, 0, 1, 2, 4], [0, 0, 1, 2, 4], [0, 2, 4, 6, 4]])  # [spin, lines]
COMBO_BONUS = np.array([0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 4, 5])  # by the clears in a row
BACK_TO_BACK_BONUS, PERFECT_CLEAR_BONUS = 1, 10
MAX_RISE = 8  # lines of garbage after one piece
MAX_INCOMING = HEIGHT  # any more are dropped
QUEUE_LENGTH = MAX_PREVIEW + 2

WELL = record_dtype(
    {
        "columns": (np.int64, MAX_WIDTH),  # as in `tetris`; those past the tenth stay empty
        "incoming": np.int64,  # lines of garbage
        "new_holes": np.int64,  # a bit for each of those that begins an attack, the first lowest
        "combo": np.int64,  # pieces in a row that have cleared lines
        "bag": np.int64,  # a bit for each piece that it has yet to deal
        "dealt": np.int64,
        "placed": np.int64,
        "lines": np.int64,
        "attack": np.int64,  # all that it has made, whether that was sent or cancelled garbage
        "queue": (np.int8, QUEUE_LENGTH),  # the piece to place, the previews, and then NO_PIECE
        "hold": np.int8,
        "has_held": np.int8,  # since the last piece locked
        "back_to_back": np.int8,  # the last clear was of four lines, or by a spin
        "cleared": np.int8,  # by the last move
    }
)


@jitable
def empty_well(well: Record) -> None:
    """With no piece dealt yet."""
    well.columns[:] = 0
    well.queue[:] = NO_PIECE
    well.incoming = well.new_holes = well.combo = well.dealt = 0
    well.placed = well.lines = well.attack = 0
    well.has_held = well.back_to_back = well.cleared = 0
    well.bag, well.hold = FULL_BAG, NO_PIECE


@inline
def deal(well: Record, preview: int, sequence: np.ndarray, rng: Rng) -> None:
    """Fill the queue up: from the `sequence` while it lasts, and then from the bag."""
    for place in range(1 + preview):
        if well.queue[place] == NO_PIECE:
            is_set = well.dealt < len(sequence)
            piece = int(sequence[well.dealt]) if is_set else draw_from(well.bag, rng)
            well.queue[place], well.bag = piece, bag_without(well.bag, piece)
            well.dealt += 1


@inline
def other_piece(well: Record) -> int:
    """The one that holding would bring into play; NO_PIECE if it is not in view."""
    return int(well.queue[1] if well.hold == NO_PIECE else well.hold)


@inline
def hold(well: Record) -> None:
    held, well.hold = well.hold, well.queue[0]
    well.has_held, well.cleared = 1, 0
    if held == NO_PIECE:
        _advance(well)
    else:
        well.queue[0] = held


@inline
def _advance(well: Record) -> None:
    for place in range(QUEUE_LENGTH - 1):
        well.queue[place] = well.queue[place + 1]


@jitable
def lock(well: Record, placement: int) -> int:
    """Place the piece, clear rows, and cancel garbage. Returns the attack. Chance has no say."""
    if placement & HELD:
        hold(well)
    turns, left, row, spin = unpacked(placement)
    stamp(well.columns, TURNS * int(well.queue[0]) + turns, left, row)
    _advance(well)
    full = full_rows(well.columns, WIDTH)
    lines = count_bits(full)
    well.has_held, well.cleared = 0, lines
    well.placed += 1
    if lines == 0:
        well.combo = 0
        return 0
    clear_rows(well.columns, WIDTH, full)
    is_difficult = lines == 4 or spin != NO_SPIN
    well.combo += 1
    attack = ATTACKS[spin, lines] + COMBO_BONUS[min(well.combo, len(COMBO_BONUS) - 1)]
    attack += BACK_TO_BACK_BONUS if is_difficult and well.back_to_back else 0
    attack += PERFECT_CLEAR_BONUS if stack_height(well.columns) == 0 else 0
    well.back_to_back = is_difficult
    well.lines += lines
    well.attack += attack
    _drop_incoming(well, min(attack, well.incoming))
    return attack


@inline
def locks_out(placement: int) -> bool:
    """Whether the piece lies wholly above the visible rows."""
    return unpacked(placement)[2] >= VISIBLE_ROWS


@inline
def receive(well: Record, lines: int) -> None:
    if lines > 0 and well.incoming < MAX_INCOMING:
        well.new_holes |= 1 << well.incoming
        well.incoming = min(well.incoming + lines, MAX_INCOMING)


@inline
def _drop_incoming(well: Record, lines: int) -> None:
    well.incoming -= lines
    well.new_holes = well.new_holes >> lines | int(well.incoming > 0)


@inline
def lines_to_rise(well: Record) -> int:
    """After a piece has locked. A clear holds the garbage back."""
    return 0 if well.cleared else min(well.incoming, MAX_RISE)


@inline
def raise_line(well: Record, hole: int) -> None:
    for column in range(WIDTH):
        well.columns[column] = well.columns[column] << 1 | int(column != hole)
    well.incoming -= 1
    well.new_holes >>= 1


@jitable
def settle(well: Record, placement: int, preview: int, sequence: np.ndarray, rng: Rng) -> int:
    """What follows `lock`: garbage rises, and a piece is dealt. Returns the end, if it is one.

    A hole is drawn only as its line rises, so that no position foretells it.
    """
    hole = 0
    for _ in range(lines_to_rise(well)):
        if well.new_holes & 1:
            hole = random_below(rng, WIDTH)
        raise_line(well, hole)
    _drop_incoming(well, 0)
    deal(well, preview, sequence, rng)
    end = LOCK_OUT if locks_out(placement) else end_of(well)
    for column in range(WIDTH):
        well.columns[column] &= (1 << HEIGHT) - 1
    return end


@inline
def end_of(well: Record) -> int:
    """As far as the well itself shows it."""
    if stack_height(well.columns) > HEIGHT:
        return PUSHED_OUT
    is_blocked = well.queue[0] != NO_PIECE and not can_spawn(well.columns, int(well.queue[0]))
    return BLOCK_OUT if is_blocked else RUNNING
