"""The expert's principal variation search, as a loop over a stack that can stop at any node.

A node's first move is searched in full. Each later one is *scouted*: searched with an empty window
and, the later it comes and the lower its score, less deeply. Only one that then beats the best is
searched again.
"""

import numpy as np

from ....envs.games.gomoku.rules import MAX_CELLS
from ....envs.jit.compiled import inline, jitable, kernel
from ....envs.jit.primitives import prefetch
from .board import key_after, place, take_back, threat_at
from .moves import BLOCK, NEAR, NO_SPOT, SPOT_BITS, SPOT_MASK, list_moves, rate_moves
from .nodes import DECIDED, DOUBT, INFINITY, NOBODY, PLY, PROVEN, UNSETTLED, Node, Tree, open_node
from .shapes import MAKES_THREE
from .table import AT_LEAST, AT_MOST, entry_for, holds
from .weights import LOGIT

# A node tries this many moves, and so many more for each ply of depth.
MOVES_AT_HORIZON, MOVES_A_PLY = 3, 2
# Depth lost by the n-th move at d plies, times log(n) log(d).
QUIET_REDUCTION, FORCING_REDUCTION = 0.55 * PLY, 0.3 * PLY
# And by one whose score lags the favourite's by more than usual, for each logit; or the reverse.
LAG_REDUCTION, USUAL_LAG = 0.5 * PLY, 1.5
# The score that earlier cutoffs add: the latest at the same ply, and a running mean for each spot.
KILLER, WINNING_KILLER, HISTORY = 700, 6 * LOGIT, 1400

_LOGS = np.log(np.arange(MAX_CELLS + 1).clip(1))


@kernel
def set_root(trees: np.ndarray, stones: np.ndarray, player: int) -> int:
    """Set up a position from rows of (spot, owner). Counts its moves, left rated in `scratch`."""
    tree = trees[0]
    tree.ply = tree.nodes = tree.cutoffs = 0
    tree.units_at = -1
    while tree.board.stones:
        take_back(tree.board)
    for index in range(len(stones)):
        tree.board.player = stones[index, 1]
        place(tree.board, stones[index, 0])
    tree.board.player = player
    # Numba would compile these a second time for a literal argument.
    count = list_moves(tree, int(np.int64(NEAR)), tree.scratch)
    rate_moves(tree, tree.scratch, count, int(np.int64(NO_SPOT)))
    return count


@kernel
def begin(trees: np.ndarray, spots: np.ndarray, depth: int, attacker: int, alpha: int) -> None:
    """Drop any search in progress, and start one that tries these moves, in this order."""
    tree = trees[0]
    for _ in range(tree.ply):
        take_back(tree.board)
    root = tree.path[0]
    tree.ply = root.tried = root.again = root.length = root.key = 0
    root.depth, root.attacker, root.cost, root.count = depth, attacker, PLY, len(spots)
    root.best, root.best_spot, root.kind = -INFINITY, NO_SPOT, NEAR
    root.alpha, root.beta = alpha, INFINITY if attacker == NOBODY else alpha + 1
    # That no quicker win was found must not later pass for there being none.
    tree.question = 0 if attacker == NOBODY else alpha << 2 | tree.fours_only << 1 | attacker
    for index, spot in enumerate(spots):
        root.moves[index] = -index << SPOT_BITS | spot
        tree.values[spot] = UNSETTLED


@kernel
def advance(trees: np.ndarray, table: np.ndarray, limit: int) -> bool:
    """Search on until the count of nodes reaches `limit`. Says whether the search is complete."""
    tree = trees[0]
    while tree.nodes < limit:
        node = tree.path[tree.ply]
        if node.again or _choose_move(tree, node):
            prefetch(entry_for(table, key_after(tree.board, node.spot)))
            place(tree.board, node.spot)
            child = _descend(tree, node)
            value = open_node(tree, table, child)
            if value == UNSETTLED:
                child.count = list_moves(tree, child.kind, child.moves)
                rate_moves(tree, child.moves, child.count, child.hint)
                continue
        else:
            value = _close(tree, table, node)
            if tree.ply == 0:
                return True
        take_back(tree.board)
        tree.ply -= 1
        _back_up(tree, tree.path[tree.ply], -value)
    return False


@jitable
def _choose_move(tree: Tree, node: Node) -> bool:
    """Take the most promising move that is left, unless the node has seen enough."""
    if node.alpha >= node.beta or node.tried == node.count:
        return False
    # Nothing is skipped while every move so far loses, so that a loss is never assumed.
    may_skip = node.attacker == NOBODY and node.best > -DECIDED and tree.ply > 0
    if may_skip and node.tried >= MOVES_AT_HORIZON + MOVES_A_PLY * node.depth // PLY:
        return False
    move = _bring_forward(node.moves[node.tried : node.count])
    node.tried += 1
    node.spot, node.scouting, node.reduction = move & SPOT_MASK, node.tried > 1, 0
    if node.scouting and node.attacker == NOBODY and node.depth > PLY:
        node.reduction = _reduction(tree, node, move >> SPOT_BITS)
    return True


@inline
def _reduction(tree: Tree, node: Node, score: int) -> int:
    quiet = node.kind == NEAR and threat_at(tree.board, tree.board.player, node.spot) < MAKES_THREE
    lateness = _LOGS[node.tried] * (_LOGS[node.depth] - _LOGS[PLY])
    reduction = lateness * (QUIET_REDUCTION if quiet else FORCING_REDUCTION)
    if tree.ply > 0:  # the root's moves have an order, but no score
        reduction += LAG_REDUCTION * ((node.favourite - score) / LOGIT - USUAL_LAG)
    return max(0, int(reduction))


@inline
def _bring_forward(moves: np.ndarray) -> int:
    """Swap the greatest to the front. Most nodes try too few moves to repay a whole sort."""
    first = greatest = moves[0]
    for index in range(len(moves)):
        greatest = max(greatest, moves[index])
    for index in range(len(moves)):
        moves[index] = first if moves[index] == greatest else moves[index]
    moves[0] = greatest
    return greatest


@inline
def _descend(tree: Tree, node: Node) -> Node:
    tree.nodes += 1
    tree.ply += 1
    child = tree.path[tree.ply]
    child.depth, child.attacker = node.depth - node.cost - node.reduction, node.attacker
    child.alpha, child.beta = -node.alpha - 1 if node.scouting else -node.beta, -node.alpha
    node.again = False
    return child


@inline
def _back_up(tree: Tree, node: Node, value: int) -> None:
    if value > node.alpha and (node.reduction or (node.scouting and value < node.beta)):
        node.again, node.scouting, node.reduction = True, node.reduction > 0, 0
        return
    if tree.ply == 0:
        tree.values[node.spot] = value
    if value > node.best:
        child = tree.path[tree.ply + 1]
        node.best, node.best_spot, node.length = value, node.spot, child.length + 1
        node.line[0] = node.spot
        for index in range(child.length):
            node.line[index + 1] = child.line[index]
    node.alpha = max(node.alpha, value)
    if value >= node.beta:
        tree.cutoffs += 1
        _remember_cutoff(tree, node)


@inline
def _remember_cutoff(tree: Tree, node: Node) -> None:
    """A move that refutes one line is tried sooner in the next, and those before it later."""
    if node.kind != BLOCK:
        node.killer = node.spot
        node.killer_bonus = WINNING_KILLER if node.best >= DECIDED else KILLER
    if node.kind == NEAR:
        history, percent = tree.history[tree.board.player], min(node.depth + 3, 25)
        for index in range(node.tried):
            spot = node.moves[index] & SPOT_MASK
            target = HISTORY if spot == node.spot else -HISTORY
            history[spot] += (target - int(history[spot])) * percent // 100


@inline
def _close(tree: Tree, table: np.ndarray, node: Node) -> int:
    """The value of a node that has been searched, which the table is told too."""
    value, empties = node.best, tree.board.area - tree.board.stones
    if value <= -PROVEN and node.kind == NEAR and node.tried < empties and tree.ply > 0:
        value += DOUBT
    entry = entry_for(table, node.key)
    is_known = holds(entry, node.key, tree.age)
    knows_better = is_known and entry.depth > node.depth + PLY and abs(value) < DECIDED
    if node.key != 0 and not knows_better:
        if value > node.floor or not is_known:
            entry.spot = node.best_spot
        entry.key, entry.age, entry.value, entry.depth = node.key, tree.age, value, node.depth
        entry.bound = AT_LEAST * (value > node.floor) | AT_MOST * (value < node.beta)
    return value
