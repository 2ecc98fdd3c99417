"""The expert's board: every empty cell's shapes and their totals, kept up to date move by move.

Cells here are *spots*, `row * 32 + column`, and a set of spots is 13 numbers of two rows each.
A line is one number for each player, in which the cells beyond the edge are set for both:

    bit     63 ... PAD + 5   PAD + 4 ... PAD   PAD - 1 ... 0
    X       1  ...    1        0 1 1 0 0          1    ... 1
    O       1  ...    1        0 0 0 0 1          1    ... 1       the row  O . X X .
"""

from functools import cache, partial
from typing import Any

import numpy as np

from ....envs.games.gomoku.game import Gomoku
from ....envs.games.gomoku.renju import BLACK, WHITE, is_forbidden
from ....envs.games.gomoku.rules import MAX_CELLS, MAX_SIDE, NUM_LINES, lines_through, unsigned
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import copy_record, lowest_bit, record_dtype, stack_array
from ....envs.jit.vectors import FEATURES, features, swap_features
from .shapes import (
    NUM_CODES,
    THREE_OR_MORE,
    black_shape,
    code_tables,
    line_shape,
    threat_of,
)
from .weights import WEIGHTS_DTYPE, Weights, rows_of

Board = Any  # a record of BOARD_DTYPE

STRIDE = 32
NUM_SPOTS = MAX_SIDE * STRIDE
WORDS = NUM_SPOTS // 64
ACROSS, DOWN, FALLING, RISING = range(4)
MAX_MEMO_REACH = 5  # the shapes of longer windows are too many to remember

_PAD = MAX_SIDE
_MAX_CHANGES = 4 * MAX_SIDE  # of one move
_STEPS = np.array([1, STRIDE, STRIDE + 1, 1 - STRIDE])  # from one bit of a line to the next
_SHARP = THREE_OR_MORE << 16 | THREE_OR_MORE

# What `take_back` restores by stepping down a stack.
_LEVEL_DTYPE = record_dtype(
    {
        "key": np.int64,  # Zobrist's hash
        "spot": np.int64,  # the latest stone
        "owner": np.int64,
        "changes": np.int64,  # how much of the log is in use
        "threats": (np.int64, 2),  # each player's, summed over the empty cells
        "near": (np.int64, WORDS),  # the spots near a stone or the centre
        "sharp": (np.int64, WORDS),  # at least those where either player makes a three or more
    }
)
_CHANGE_DTYPE = record_dtype(dict.fromkeys(("spot", "old", "new"), np.uint32))  # of its codes
BOARD_DTYPE = record_dtype(
    {
        "weights": WEIGHTS_DTYPE,
        **dict.fromkeys(("height", "width", "area"), np.int64),
        **dict.fromkeys(("connect", "exact", "renju", "reach"), np.int64),
        "player": np.int64,
        "stones": np.int64,
        "empty": (np.int64, WORDS),
        "lines": (np.int64, (NUM_LINES, 2)),
        "codes": (np.uint32, NUM_SPOTS),  # player 0's in the low half; stale under a stone
        "levels": (_LEVEL_DTYPE, MAX_CELLS + 1),  # by the number of stones
        "log": (_CHANGE_DTYPE, MAX_CELLS * _MAX_CHANGES),
        "pools": (np.int32, (MAX_CELLS + 1, FEATURES)),  # each level's sum of the features
        "pooled": np.int64,  # the last level whose pool has been worked out
        "keys": (np.int64, (NUM_SPOTS, 2)),
        "around": (np.int64, (NUM_SPOTS, WORDS)),  # the spots that a stone makes `near`
        "ranks": (np.uint8, (2, NUM_CODES)),  # of each player's threats
        "suspect": (np.uint8, NUM_CODES),  # the codes that renju may deny to Black
        "memo": (np.uint8, 1 << 2 * (2 * MAX_MEMO_REACH + 1)),  # 1 + both players' shapes
    }
)


def set_up(board: Board, game: Gomoku, weights: Weights) -> None:
    """Make a zeroed record the game's empty board."""
    exact, renju = game.rule != "freestyle", game.rule == "renju"
    board["height"], board["width"], board["renju"] = game.height, game.width, renju
    tables = code_tables()
    board["ranks"] = tables.restricted_ranks if renju else tables.ranks, tables.ranks
    board["suspect"] = tables.suspect & renju
    board["area"], board["connect"], board["exact"] = game.area, game.connect, exact
    board["reach"], board["weights"] = game.connect - 1 + exact, weights
    board["keys"] = np.random.default_rng(0).integers(2**63, size=(NUM_SPOTS, 2))
    rows, columns = np.divmod(np.arange(NUM_SPOTS, dtype=np.int16), STRIDE)
    board["empty"] = _as_set(inside := (rows < game.height) & (columns < game.width))
    board["around"] = _around()

    lines, codes = [-1] * NUM_LINES, np.zeros(NUM_SPOTS, np.int64)
    crossings = [(s, d, *line_of(s, d)) for s in np.flatnonzero(inside).tolist() for d in range(4)]
    for *_, line, bit in crossings:
        lines[line] ^= 1 << bit
    bare_shape, window = cache(partial(line_shape, 0)), (2 << 2 * int(board["reach"])) - 1
    for spot, direction, line, bit in crossings:
        edges = lines[line] >> (bit - int(board["reach"]))
        codes[spot] |= bare_shape(edges & window, game.connect, exact) << 4 * direction
    board["lines"], board["codes"] = np.array(lines)[:, None], codes << 16 | codes
    start = board["levels"][0]
    start["threats"] = threat_of(board["ranks"][:, codes[inside]]).sum(axis=1)
    board["pools"][0] = features(weights["table"], rows_of(board["codes"][inside])).sum(axis=0)
    start["near"] = board["around"][game.height // 2 * STRIDE + game.width // 2]
    start["sharp"] = _as_set(codes & _SHARP != 0)


@cache
def _around() -> np.ndarray:
    places = np.divmod(np.arange(NUM_SPOTS, dtype=np.int16), STRIDE)
    rows, columns = (abs(each[:, None] - each) for each in places)
    in_line = (rows == columns) | (rows == 0) | (columns == 0)
    return _as_set(np.maximum(rows, columns) <= 2 + in_line)


def _as_set(members: np.ndarray) -> np.ndarray:
    return np.packbits(members, axis=-1, bitorder="little").view("<i8")


@inline
def level(board: Board) -> Any:
    return board.levels[unsigned(board.stones)]


@inline
def key_after(board: Board, spot: int) -> int:
    return level(board).key ^ board.keys[unsigned(spot), board.player & 1]


@inline
def code_of(board: Board, player: int, spot: int) -> int:
    return board.codes[unsigned(spot)] >> 16 * player & 0xFFFF


@inline
def threat_at(board: Board, player: int, spot: int) -> int:
    return threat_of(board.ranks[player & 1, code_of(board, player, spot)])


@inline
def may_play(board: Board, spot: int) -> bool:
    """Whether the rule lets the mover take an empty spot."""
    is_suspect = board.player == BLACK and board.suspect[code_of(board, BLACK, spot)]
    return not (is_suspect and _is_forbidden(board, spot))


@jitable
def _is_forbidden(board: Board, spot: int) -> bool:
    black, white = stack_array(NUM_LINES, np.int32), stack_array(NUM_LINES, np.int32)
    for line in range(NUM_LINES):
        first, second = board.lines[line, BLACK], board.lines[line, WHITE]
        black[line], white[line] = (first & ~second) >> _PAD, (second & ~first) >> _PAD
    return is_forbidden(black, white, board.height, board.width, spot >> 5, spot & 31)


@inline
def line_of(spot: int, direction: int) -> tuple[int, int]:
    """The line through a spot, and the spot's bit in it."""
    row, column = spot >> 5, spot & 31
    return lines_through(row, column)[direction], _PAD + (row if direction == DOWN else column)


@inline
def shapes_on(board: Board, first: int, second: int, bit: int) -> int:
    """Both players' shapes at an empty bit of a line, placed as for direction 0 of `codes`."""
    span = 2 * board.reach + 1
    first, second = first >> (bit - board.reach), second >> (bit - board.reach)
    first, second = first & ((1 << span) - 1), second & ((1 << span) - 1)
    if board.reach > MAX_MEMO_REACH:
        both = _work_out_shapes(board, first, second)
    else:
        index = (first << span | second) & (len(board.memo) - 1)
        if board.memo[index] == 0:
            board.memo[index] = 1 + _work_out_shapes(board, first, second)
        both = int(board.memo[index]) - 1
    return (both | both << 12) & 0xF000F


@jitable
def _work_out_shapes(board: Board, first: int, second: int) -> int:
    connect, exact = board.connect, board.exact != 0
    black, white = first & ~second, second & ~first
    if board.renju:  # White's longer runs win, so its window is a cell narrower at each end
        return black_shape(black, second) | line_shape(white >> 1, first >> 1, 5, False) << 4
    return line_shape(black, second, connect, exact) | line_shape(white, first, connect, exact) << 4


@inline
def _log(board: Board, changes: int, spot: int, old: int, new: int) -> int:
    """Note a cell's new codes if they differ, without a branch. Returns the log's length."""
    change = board.log[unsigned(changes)]
    change.spot, change.old, change.new = spot, old, new
    return changes + (old != new)


@inline
def _flip_stone(board: Board, player: int, spot: int) -> None:
    board.empty[unsigned(spot >> 6)] ^= 1 << (spot & 63)
    for direction in range(4):
        line, bit = line_of(spot, direction)
        board.lines[line, player & 1] ^= 1 << bit


@jitable
def place(board: Board, spot: int) -> None:
    """Play a stone for the player to move."""
    spot, before = unsigned(spot), level(board)
    board.stones += 1
    now = level(board)
    copy_record(now, before)
    now.spot, now.owner = spot, board.player
    now.key ^= board.keys[spot, board.player]
    for word in range(WORDS):
        now.near[word] |= board.around[spot, word]
    # The stone's own cell leaves the totals: codes of 0 count for nothing.
    changes = _log(board, before.changes, spot, int(np.int64(board.codes[spot])), 0)
    _flip_stone(board, board.player, spot)
    board.player ^= 1
    for direction in range(4):
        changes = _refresh_line(board, changes, spot, direction)
    now.changes = changes
    _recount_threats(board, now, before.changes)


@inline
def _recount_threats(board: Board, now: Any, start: int) -> None:
    """Few changes concern a three or more, so those are listed first, without a branch."""
    sharp, count = stack_array(_MAX_CHANGES, np.int32), 0
    for index in range(start, now.changes):
        change = board.log[unsigned(index)]
        sharp[unsigned(count)] = index
        count += (change.old | change.new) & _SHARP != 0
    for index in range(count):
        change = board.log[unsigned(sharp[index])]
        spot = int(np.int64(change.spot))
        old, new = int(np.int64(change.old)), int(np.int64(change.new))
        now.sharp[unsigned(spot >> 6)] |= (new & _SHARP != 0) << (spot & 63)
        for player in range(2):
            ranks, shift = board.ranks[player], 16 * player
            now.threats[player] += threat_of(ranks[new >> shift & 0xFFFF])
            now.threats[player] -= threat_of(ranks[old >> shift & 0xFFFF])


@inline
def _refresh_line(board: Board, changes: int, spot: int, direction: int) -> int:
    line, centre = line_of(spot, direction)
    first, second = board.lines[line, 0], board.lines[line, 1]
    empties = ~(first | second) & ((2 << 2 * board.reach) - 1) << (centre - board.reach)
    while empties:
        bit = lowest_bit(empties)
        empties &= empties - 1
        other = unsigned(spot + (bit - centre) * _STEPS[direction])
        old = int(np.int64(board.codes[other]))
        new = old & ~(0xF000F << 4 * direction)
        new |= shapes_on(board, first, second, bit) << 4 * direction
        board.codes[other] = new
        changes = _log(board, changes, other, old, new)
    return changes


@jitable
def take_back(board: Board) -> None:
    undone = level(board)
    board.stones -= 1
    board.player = undone.owner
    _flip_stone(board, board.player, undone.spot)
    board.pooled = min(board.pooled, board.stones)
    for index in range(level(board).changes, undone.changes):
        change = board.log[unsigned(index)]
        board.codes[change.spot] = change.old


@jitable
def catch_up_pools(board: Board) -> None:
    """Left until the network is asked, which in a threat search it seldom is."""
    pool = stack_array(FEATURES, np.int32)
    for lane in range(FEATURES):
        pool[lane] = board.pools[unsigned(board.pooled), lane]
    for stones in range(board.pooled, board.stones):
        for index in range(board.levels[stones].changes, board.levels[stones + 1].changes):
            change = board.log[unsigned(index)]
            old, new = int(np.int64(change.old)), int(np.int64(change.new))
            swap_features(pool, board.weights.table, rows_of(old), rows_of(new))
        for lane in range(FEATURES):
            board.pools[unsigned(stones + 1), lane] = pool[lane]
    board.pooled = board.stones


def spot_of(cell: Any, width: int) -> Any:
    return cell // width * STRIDE + cell % width


def cell_of(spot: Any, width: int) -> Any:
    return spot // STRIDE * width + spot % STRIDE
