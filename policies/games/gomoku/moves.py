"""Which moves the expert tries, and in what order. `tree` is a record of `nodes.TREE_DTYPE`."""

from typing import Any

import numpy as np

from ....envs.games.gomoku.renju import WHITE
from ....envs.games.gomoku.rules import unsigned
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import count_bits, lowest_bit, stack_array
from ....envs.jit.vectors import FEATURES, weigh_features
from .board import (
    ACROSS,
    DOWN,
    FALLING,
    NUM_SPOTS,
    RISING,
    STRIDE,
    WORDS,
    Board,
    catch_up_pools,
    code_of,
    level,
    line_of,
    may_play,
    shapes_on,
    threat_at,
)
from .shapes import MAKES_FIVE, MAKES_FOUR, MAKES_OPEN_FOUR, MAKES_THREE, THREE_OR_MORE, threat_of
from .weights import FEATURE_BITS, rows_of, write_focus, write_units

# The kinds of moves that a node may try:
NEAR = 0  # all near the stones
BLOCK = 1  # the one that stops five
DEFENCES = 2  # all that do not lose at once to an open four: they stop every one, or are fours
THREATS = 3  # fours and open threes
ALL_FOURS = 4
FOURS = 5  # those that prepare another, or that Black may be forbidden to stop
LINKED_FOURS = 6  # those of them in line with the mover's previous stone

NO_SPOT = -8 * STRIDE  # far from every spot
FOLLOW_CENTRE = NUM_SPOTS  # added to the difference of two spots, to index `follow`
FOLLOW_LENGTH = 2 * NUM_SPOTS - NO_SPOT
SPOT_BITS = 10  # a rated move is its spot, and above that its score
SPOT_MASK = (1 << SPOT_BITS) - 1

_FIRST = 1 << 20  # a score that none exceeds
_NO_DIRECTION = -1


@inline
def _list_empty(board: Board, spots: np.ndarray, moves: np.ndarray) -> int:
    """The empty ones among a set of spots."""
    count = 0
    for word in range(WORDS):
        bits = spots[word] & board.empty[word]
        while bits:
            moves[count] = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@jitable
def list_moves(tree: Any, kind: int, moves: np.ndarray) -> int:
    """Write the legal moves of one kind, and count them."""
    total, count = _list_kind(tree, kind, moves), 0
    if not tree.board.renju:
        return total
    for index in range(total):
        moves[count] = moves[index]
        count += may_play(tree.board, int(np.int64(moves[index])))
    return count


@inline
def _list_kind(tree: Any, kind: int, moves: np.ndarray) -> int:
    board, count, dangers = tree.board, 0, 0
    mover, previous = board.player, _earlier_spot(tree, 1)
    total = _list_empty(board, level(board).near if kind == NEAR else level(board).sharp, moves)
    if kind == NEAR:
        return total
    for index in range(total if kind == DEFENCES else 0):
        tree.scratch[dangers] = moves[index]
        dangers += threat_at(board, 1 - mover, moves[index]) >= MAKES_OPEN_FOUR
    for index in range(total):
        spot = moves[count] = int(np.int64(moves[index]))
        own, other = threat_at(board, mover, spot), threat_at(board, 1 - mover, spot)
        if kind == BLOCK:
            count += other >= MAKES_FIVE
        elif kind == THREATS:
            count += own >= MAKES_THREE
        elif kind == DEFENCES:
            count += own >= MAKES_FOUR or (other >= MAKES_FOUR and _stops_all(tree, spot, dangers))
        elif kind == ALL_FOURS:
            count += own >= MAKES_FOUR
        elif own >= MAKES_FOUR and _is_promising(board, spot):
            count += kind == FOURS or _direction(board, spot, previous) != _NO_DIRECTION
    return count


@inline
def _is_promising(board: Board, four: int) -> bool:
    code = code_of(board, board.player, four)
    return count_bits(code & THREE_OR_MORE) > 1 or (board.renju != 0 and board.player == WHITE)


@jitable
def rate_moves(tree: Any, moves: np.ndarray, count: int, hint: int) -> None:
    """Put each move's score above its spot, so that the greatest number is tried first."""
    if count < 2:
        return
    board, theirs, ours = tree.board, _earlier_spot(tree, 0), _earlier_spot(tree, 1)
    mover, node = board.player & 1, tree.path[tree.ply]
    focus, favourite = stack_array(FEATURES, np.int16), -_FIRST
    fill_units(tree)
    write_focus(board.weights, mover, tree.units, focus)
    for index in range(count):
        spot = int(np.int64(moves[index]))
        rows = rows_of(int(np.int64(board.codes[unsigned(spot)])))
        score = np.int64(weigh_features(focus, board.weights.table, rows) >> FEATURE_BITS)
        score += tree.follow[0, unsigned(spot - theirs + FOLLOW_CENTRE)]
        score += tree.follow[1, unsigned(spot - ours + FOLLOW_CENTRE)]
        score += tree.history[mover, unsigned(spot)] + (spot == node.killer) * node.killer_bonus
        moves[index] = (_FIRST if spot == hint else score) << SPOT_BITS | spot
        favourite = max(favourite, score)
    node.favourite = favourite


@inline
def fill_units(tree: Any) -> None:
    """Work out the network's view of the present node, unless that has been done."""
    board = tree.board
    if tree.units_at != tree.nodes:
        tree.units_at = tree.nodes
        catch_up_pools(board)
        write_units(board.weights, board.player, board.pools[board.stones], tree.units)


@inline
def _earlier_spot(tree: Any, back: int) -> int:
    """The latest stone, or one before it. What was played before the root is not known."""
    return tree.board.levels[tree.board.stones - back].spot if back < tree.ply else NO_SPOT


@inline
def _stops_all(tree: Any, spot: int, dangers: int) -> bool:
    while dangers and _stops(tree.board, spot, int(np.int64(tree.scratch[dangers - 1]))):
        dangers -= 1
    return dangers == 0


@inline
def _stops(board: Board, spot: int, danger: int) -> bool:
    """Whether the mover's stone on `spot` leaves the opponent no open four at `danger`."""
    direction, mover = _direction(board, spot, danger), board.player
    if spot == danger or direction == _NO_DIRECTION:
        return spot == danger
    line, bit = line_of(danger, direction)
    stone = 1 << line_of(spot, direction)[1]
    first, second = board.lines[line, 0] | stone * (1 - mover), board.lines[line, 1] | stone * mover
    shape = shapes_on(board, first, second, bit) >> 16 * (1 - mover) & 15
    code = code_of(board, 1 - mover, danger) & ~(15 << 4 * direction) | shape << 4 * direction
    return threat_of(board.ranks[1 - mover, code]) < MAKES_OPEN_FOUR


@inline
def _direction(board: Board, spot: int, other: int) -> int:
    """The line on which two spots share a window."""
    rows, columns = (spot >> 5) - (other >> 5), (spot & 31) - (other & 31)
    if max(abs(rows), abs(columns)) >= board.connect:
        return _NO_DIRECTION
    if rows == 0 or columns == 0:
        return ACROSS if rows == 0 else DOWN
    return FALLING if rows == columns else RISING if rows == -columns else _NO_DIRECTION
