"""One node of the expert's tree: whether it needs searching at all, and with which moves.

A node belongs to the main search, or, if it names an `attacker`, to a threat search. There the
attacker plays only fours and, while depth remains, open threes; the defender tries every move that
does not lose at once, and escapes by not being threatened. So a win found there is a proof. The
main search hands over to a threat search of depth 0 at its horizon, which tries only the likely
fours. Under `fours_only` the attacker tries every four, and nothing else.

Values are for the player to move:

    WIN - n             a proven win, with n stones on the board at its end
    WIN - DOUBT - n     the same, but some quiet move of the loser's, far away, was not tried
    +-FAILED            a threat search came to nothing
    within MAX_WORTH    an estimate
"""

from typing import Any

import numpy as np

from ....envs.games.gomoku.renju import BLACK
from ....envs.games.gomoku.rules import MAX_CELLS
from ....envs.jit.compiled import inline, jitable
from ....envs.jit.primitives import record_dtype
from .board import BOARD_DTYPE, NUM_SPOTS, Board, level
from .moves import (
    ALL_FOURS,
    BLOCK,
    DEFENCES,
    FOLLOW_LENGTH,
    FOURS,
    LINKED_FOURS,
    NEAR,
    NO_SPOT,
    THREATS,
    fill_units,
)
from .shapes import MAKES_FIVE, MAKES_FOUR, MAKES_FOUR_THREE, MAKES_OPEN_FOUR, MAKES_TWO_THREES
from .table import entry_for, holds, settles, within_bound
from .weights import UNITS, worth_of

Tree = Any  # a record of TREE_DTYPE
Node = Any  # a record of NODE_DTYPE

INFINITY, WIN, DOUBT, FAILED, MAX_WORTH = 31_000, 30_000, 1_000, 25_000, 20_000
PROVEN, DECIDED = WIN - DOUBT, WIN - 2 * DOUBT
UNSETTLED = INFINITY + 1
NOBODY = -1

PLY = 4  # depth is counted in quarters of a ply
MAX_PLY = 128
LONGEST_FOURS = 12 * PLY  # how far below depth 0 a run of fours may go
DEFENCE_COST = PLY // 2  # a quiet move costs a ply, and stopping five nothing

# A node estimated this far above its window is not searched; this far below, only fours are.
AHEAD, AHEAD_A_PLY = 100, 200
BEHIND, BEHIND_A_PLY = 400, 450
STRANGER_DEPTH = 6 * PLY  # from here on, a node that the table does not know loses a ply


def _numbers(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, np.int64)


NODE_DTYPE = record_dtype(
    {
        **_numbers("depth", "attacker", "alpha", "beta", "floor"),  # the floor is alpha on entry
        **_numbers("key", "hint"),  # in the table (0 to stay out of it), and its favourite move
        **_numbers("kind", "count", "tried", "cost"),  # of the moves; each costs so much depth
        "favourite": np.int64,  # the greatest score among them
        **_numbers("spot", "reduction", "scouting", "again"),  # how the move in hand is searched
        **_numbers("best", "best_spot", "length"),  # the result so far, and its line's length
        **_numbers("killer", "killer_bonus"),  # left for the next node at this ply
        "line": (np.int16, MAX_PLY),
        "moves": (np.int32, MAX_CELLS),
    }
)
TREE_DTYPE = record_dtype(
    {
        "board": BOARD_DTYPE,  # first, so that the weights lie as the record does
        **_numbers("ply", "nodes", "cutoffs", "age", "fours_only"),
        "question": np.int64,  # which kind of search this is: each has its own entries in the table
        "units_at": np.int64,  # the count of nodes at which `units` were filled
        "units": (np.float32, UNITS),
        "has_skill": (np.int64, 2),
        "follow": (np.int16, (2, FOLLOW_LENGTH)),
        "history": (np.int16, (2, NUM_SPOTS)),
        "values": (np.int64, NUM_SPOTS),  # of the root's moves; UNSETTLED until searched
        "scratch": (np.int32, MAX_CELLS),
        "path": (NODE_DTYPE, MAX_PLY),
    }
)


@jitable
def open_node(tree: Tree, table: np.ndarray, node: Node) -> int:
    """The node's value if that is plain already; else `UNSETTLED`, with the `kind` of moves set."""
    board = tree.board
    node.length = node.tried = node.again = node.cost = 0
    node.best, node.best_spot, node.hint = -INFINITY, NO_SPOT, NO_SPOT
    value = _forced_result(tree, board)
    if value != UNSETTLED:
        return value
    if tree.ply == MAX_PLY - 1:
        return 0
    node.key = 0
    if level(board).threats[1 - board.player] >= MAKES_FIVE:
        node.kind, node.best = BLOCK, board.stones + 2 - WIN  # if the block is forbidden
        return UNSETTLED
    node.floor = node.alpha
    if node.depth > 0:
        node.key = level(board).key ^ tree.question ^ board.player << 62
    entry = entry_for(table, node.key)
    is_known = node.depth > 0 and holds(entry, node.key, tree.age)
    if is_known:
        node.hint = entry.spot
        deep_enough = entry.depth >= node.depth or abs(entry.value) >= DECIDED
        if deep_enough and _is_scout(node) and settles(entry, node.alpha, node.beta):
            return entry.value
    if node.attacker != NOBODY:
        return _open_threats(tree, node)
    fill_units(tree)
    estimate = max(-MAX_WORTH, min(worth_of(board.weights, tree.units), MAX_WORTH))
    if is_known and abs(entry.value) < MAX_WORTH:  # even a shallow search knows better
        estimate = within_bound(entry, estimate)
    return _open_main(tree, node, estimate)


@inline
def _is_scout(node: Node) -> bool:
    return node.beta == node.alpha + 1


@inline
def _forced_result(tree: Tree, board: Board) -> int:
    """The wins and losses that the totals alone prove."""
    own, other = level(board).threats[board.player], level(board).threats[1 - board.player]
    win = WIN - board.stones
    if own >= MAKES_FIVE:
        return win - 1
    if other >= MAKES_FIVE:
        return 2 - win if other >= 2 * MAKES_FIVE else UNSETTLED
    if own >= (MAKES_FOUR if tree.has_skill[board.player] else MAKES_OPEN_FOUR):
        return win - 3
    has_fork = own >= MAKES_FOUR_THREE or own % MAKES_FOUR >= MAKES_TWO_THREES
    if has_fork and other < MAKES_FOUR and not (board.renju and board.player == BLACK):
        return win - 5  # there is no four to answer it with, and its threes are real
    return 0 if board.stones == board.area else UNSETTLED


@inline
def _open_main(tree: Tree, node: Node, estimate: int) -> int:
    board = tree.board
    now, mover = level(board), board.player
    threatened = now.threats[1 - mover] >= MAKES_OPEN_FOUR
    if _is_scout(node) and abs(node.beta) < MAX_WORTH and node.depth > 0:
        if estimate >= node.beta + AHEAD + AHEAD_A_PLY * node.depth // PLY:
            return (estimate + node.beta) // 2  # only so much of the lead is trusted
        if estimate <= node.alpha - BEHIND - BEHIND_A_PLY * node.depth // PLY:
            node.depth = node.key = 0
        elif node.hint == NO_SPOT and node.depth >= STRANGER_DEPTH:
            node.depth -= PLY
    if node.depth <= 0:
        if estimate >= node.beta or now.threats[mover] < MAKES_FOUR:
            return estimate
        node.attacker, node.alpha, node.beta, node.depth = mover, PROVEN - 1, PROVEN, 0
        node.kind, node.best, node.cost = FOURS, estimate, PLY
    elif threatened:
        node.kind, node.best, node.cost = DEFENCES, board.stones + 4 - WIN, DEFENCE_COST
    else:
        node.kind, node.cost = NEAR, PLY
        node.best = board.stones - WIN  # if every move is forbidden
    return UNSETTLED


@inline
def _open_threats(tree: Tree, node: Node) -> int:
    board = tree.board
    if board.player != node.attacker:
        if tree.fours_only or level(board).threats[node.attacker] < MAKES_OPEN_FOUR:
            return FAILED
        node.kind, node.best = DEFENCES, board.stones + 4 - WIN
        return UNSETTLED
    floor = 0 if tree.fours_only else -LONGEST_FOURS
    if node.depth <= floor or WIN - board.stones - 3 <= node.alpha:
        return -FAILED
    node.best, node.cost = -FAILED, PLY
    threatened = level(board).threats[1 - board.player] >= MAKES_OPEN_FOUR
    if tree.fours_only:
        node.kind = ALL_FOURS
    else:
        node.kind = LINKED_FOURS if node.depth <= 0 else DEFENCES if threatened else THREATS
    return UNSETTLED
