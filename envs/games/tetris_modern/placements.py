"""Every placement that keys can reach, found for all the rows of a column at once.

A *node* is an orientation and a leftmost column, and has a set of rows: a bit for each. The search
lets each node's rows fall, and passes them on to its neighbours by shifts and kicks, until nothing
is new. A placement is packed into 15 bits:

    bit 14        12..13   6..11   0..5
    from the hold   spin     row     its *slot*, which is 4 * left + turns as in `tetris`
"""

import numpy as np

from ...jit.compiled import inline, jitable
from ...jit.primitives import bit_length, clear, lowest_bit, stack_array
from ..tetris.pieces import CELLS, DISTINCT_TURNS, HEIGHTS, NUM_PIECES, TURNS, WIDTHS
from ..tetris.rules import stack_height
from .srs import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FULL_SPIN,
    HEIGHT,
    KICKS,
    MINI_SPIN,
    NUM_KICKS,
    SPAWN_LEFTS,
    SPAWN_ROW,
    T_PIECE,
    WIDTH,
    can_spawn,
    t_corners,
)

NUM_SLOTS = TURNS * WIDTH
MAX_PLACEMENTS = NUM_SLOTS * HEIGHT // 2  # a piece cannot rest in two neighbouring rows
HELD, NO_PLACEMENT = 1 << 14, -1

_MARGIN = 3  # the furthest that a kick moves sideways
_STRIDE = WIDTH + _MARGIN
_NODES = _MARGIN + TURNS * _STRIDE
_LOW_STACK = SPAWN_ROW - 2  # over which a new piece can turn and shift freely
# [shape, cell]: how far right and up of the shape's place it lies.
_CELLS = np.array([np.argwhere(cells[::-1].T) for cells in CELLS])


def _kick_targets() -> np.ndarray:
    nodes = np.arange(_NODES)[:, None]
    turns = ((nodes - _MARGIN) // _STRIDE).clip(0)
    turned = nodes + _STRIDE * ((turns + np.arange(TURNS)) % TURNS - turns)
    sideways = KICKS[..., 0].reshape(NUM_PIECES, TURNS, TURNS, NUM_KICKS)[:, turns[:, 0]]
    return np.ascontiguousarray((turned[..., None] + sideways).clip(0, _NODES - 1))


# [piece, node, quarter turns, kick]: the node that it leads to. Every kick has a reverse.
_TARGETS = _kick_targets()
_TARGET_SETS = np.bitwise_or.reduce(1 << _TARGETS, axis=3)


@inline
def packed(turns: int, left: int, row: int, spin: int) -> int:
    return spin << 12 | row << 6 | TURNS * left + turns


@inline
def unpacked(placement: int) -> tuple[int, int, int, int]:
    """Its turns, left column, row and spin."""
    return placement & 3, placement >> 2 & 15, placement >> 6 & 63, placement >> 12 & 3


@inline
def slot_of(placement: int) -> int:
    return placement & 63


@jitable
def list_placements(columns: np.ndarray, piece: int, out: np.ndarray) -> int:
    """Write them into `out`, each slot's from the top down, and return how many there are.

    Turns that give the same cells are listed once. A T gets the best spin that can end there.
    """
    if not can_spawn(columns, piece):
        return 0
    free, reached = stack_array(_NODES, np.int64), stack_array(_NODES, np.int64)
    turned_to, kicked_to = stack_array(_NODES, np.int64), stack_array(_NODES, np.int64)
    clear(free)
    clear(reached)
    wanted, pending = _begin(columns, piece, free, reached)
    may_spin = piece == T_PIECE and pending != 0
    if may_spin:
        clear(turned_to)
        clear(kicked_to)
    while pending:
        source, pending = lowest_bit(pending), pending & pending - 1
        pending |= _spread(piece, source, wanted, free, reached, turned_to, kicked_to)

    count, distinct = np.uint64(0), DISTINCT_TURNS[piece]
    for turns in range(distinct):
        for left in range(WIDTH + 1 - WIDTHS[TURNS * piece + turns]):
            node, fulls, spins = _node(turns, left), 0, 0
            rows = reached[node] | (reached[_node(turns + 2, left)] if distinct == 2 else 0)
            rows &= ~(free[node] << 1)
            if may_spin:
                three, front = t_corners(columns, turns, left)
                spins, fulls = three & turned_to[node], front | kicked_to[node]
            while rows:
                row = bit_length(rows) - 1
                spin = (spins >> row & 1) * (FULL_SPIN if fulls >> row & 1 else MINI_SPIN)
                out[count] = packed(turns, left, row, spin)
                rows, count = rows ^ 1 << row, count + np.uint64(1)
    return np.int64(count)  # type: ignore[return-value]


@inline
def _node(turns: int, left: int) -> np.uint64:
    return np.uint64(_MARGIN + _STRIDE * turns + left)


@inline
def _begin(
    columns: np.ndarray, piece: int, free: np.ndarray, reached: np.ndarray
) -> tuple[int, int]:
    """Find the rows in which each node fits, and those that are reached without a kick.

    Returns two sets of nodes: those where more may be found, and those to search from.
    """
    nodes, wanted, distinct = 0, 0, DISTINCT_TURNS[piece]
    for turns in range(distinct):
        shape, first = TURNS * piece + turns, _MARGIN + _STRIDE * turns
        covered = _drop(columns, shape, free[first:], reached[first:]) << first
        wanted |= _slide(covered, free, reached)
        nodes |= (2 << WIDTH - WIDTHS[shape]) - 1 << first
        for left in range(WIDTH + 1 - WIDTHS[shape] if piece == T_PIECE else 0):
            own = free[_node(turns, left)]
            may_spin = t_corners(columns, turns, left)[0] & own & ~(own << 1) != 0
            wanted |= int(may_spin) << first + left
    is_low = stack_height(columns) <= _LOW_STACK
    if is_low and not wanted:
        return 0, 0
    if distinct == 2:
        nodes, wanted = nodes | nodes << 2 * _STRIDE, wanted | wanted << 2 * _STRIDE
        for node in range(_MARGIN, _MARGIN + 2 * _STRIDE):
            free[node + 2 * _STRIDE], reached[node + 2 * _STRIDE] = free[node], reached[node]
    if is_low:
        return wanted, nodes & _neighbours(piece, wanted)
    clear(reached)
    reached[_node(0, SPAWN_LEFTS[piece])] = 1 << SPAWN_ROW
    return nodes, 1 << int(_node(0, SPAWN_LEFTS[piece]))


@inline
def _neighbours(piece: int, nodes: int) -> int:
    """The nodes from which one key can lead to these."""
    found = nodes << 1 | nodes >> 1
    while nodes:
        by_turn, nodes = _TARGET_SETS[piece, lowest_bit(nodes)], nodes & nodes - 1
        found |= by_turn[CLOCKWISE] | by_turn[ANTICLOCKWISE]
    return found


@inline
def _drop(columns: np.ndarray, shape: int, free: np.ndarray, reached: np.ndarray) -> int:
    """From above, in each column. Returns the columns that also have room lower down."""
    inside, covered = (1 << HEIGHT + 1 - HEIGHTS[shape]) - 1, 0
    for left in range(WIDTH + 1 - WIDTHS[shape]):
        blocked = 0
        for cell in range(4):
            blocked |= columns[np.uint64(left + _CELLS[shape, cell, 0])] >> _CELLS[shape, cell, 1]
        free[left], reached[left] = inside & ~blocked, inside & -(1 << bit_length(blocked))
        covered |= int(blocked & blocked + 1 != 0) << left
    return covered


@inline
def _slide(covered: int, free: np.ndarray, reached: np.ndarray) -> int:
    """Shift these nodes' neighbours in, from both sides. Returns those left unfilled."""
    missed, rest = 0, covered
    while rest:
        node, rest = lowest_bit(rest), rest & rest - 1
        _slide_into(node, free, reached)
    while covered:
        node = bit_length(covered) - 1
        missed |= int(_slide_into(node, free, reached) != 0) << node
        covered ^= 1 << node
    return missed


@inline
def _slide_into(node: int, free: np.ndarray, reached: np.ndarray) -> int:
    """Returns its free rows that are still not reached."""
    own, beside = free[np.uint64(node)], reached[np.uint64(node - 1)] | reached[np.uint64(node + 1)]
    rows = reached[np.uint64(node)] = _fallen(reached[np.uint64(node)] | beside & own, own)
    return own & ~rows


@inline
def _spread(
    piece: int,
    node: int,
    wanted: int,
    free: np.ndarray,
    reached: np.ndarray,
    turned_to: np.ndarray,
    kicked_to: np.ndarray,
) -> int:
    """Press every key in each of a node's rows. Returns the nodes that gain a row."""
    own, turns, gained = np.uint64(node), (node - _MARGIN) // _STRIDE, 0
    rows = reached[own] = _fallen(reached[own], free[own])
    for other in (node - 1, node + 1):
        gained |= _add(reached, other, rows & free[np.uint64(other)])
    for turn in (CLOCKWISE, ANTICLOCKWISE):
        if not _TARGET_SETS[piece, own, turn] & wanted:
            continue
        kicks, stuck = KICKS[TURNS * piece + turns, turn], rows
        for kick in range(NUM_KICKS):
            other = _TARGETS[piece, own, turn, kick]
            rise = _MARGIN + kicks[kick, 1]  # so that no shift is negative
            moved = stuck << rise >> _MARGIN & free[np.uint64(other)]
            stuck ^= moved << _MARGIN >> rise
            gained |= _add(reached, other, moved)
            if piece == T_PIECE:
                turned_to[np.uint64(other)] |= moved
                kicked_to[np.uint64(other)] |= moved if kick == NUM_KICKS - 1 else 0
    return gained


@inline
def _add(reached: np.ndarray, node: int, rows: int) -> int:
    """Returns the node's bit, if any of the rows is new."""
    before = reached[np.uint64(node)]
    reached[np.uint64(node)] = before | rows
    return int(rows & ~before != 0) << node


@inline
def _fallen(rows: int, free: int) -> int:
    """With all the free rows that they can fall through, by steps that double."""
    for step in (1, 2, 4, 8, 16, 32):
        rows |= free & rows >> step
        free &= free >> step
    return rows
