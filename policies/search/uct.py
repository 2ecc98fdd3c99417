"""Monte Carlo tree search, compiled: select, expand, simulate, back up (UCT).

The tree is one array of nodes, with the root at 0. A node's children lie side by side, so that
choosing among them reads memory in order. When their block is full they move to one twice the size.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import Rng, random_below, random_choice
from ...envs.core.rules import RUNNING, Record, utility
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import copy_record, record_dtype
from .evaluations import Evaluation, Scratch, for_player
from .heuristics import MoveOrdering, mark_candidates

MAX_NODES = 2**22  # 170 MB; a full tree stops growing, and simulations go on from its leaves
MAX_PATH = 1000
_UNCOUNTED = -1

_NODE = record_dtype(
    {
        "average": np.float64,  # of the results through here, for the player who moved here
        "doubt": np.float64,  # 1 / sqrt(visits), kept since selection reads it far more often
        **dict.fromkeys(("visits", "action", "mover"), np.int32),
        **dict.fromkeys(("first_child", "children", "candidates"), np.int32),
    }
)
_PROGRESS = record_dtype(dict.fromkeys(("used", "simulations", "depth"), np.int64))


class Tree(NamedTuple):
    nodes: np.ndarray
    path: np.ndarray  # the nodes that one simulation passes
    states: np.ndarray  # the root's position, and the one being walked
    progress: np.ndarray  # one record

    @classmethod
    def of(cls, game: Game) -> "Tree":
        # Pages are not backed by memory until they are written.
        nodes, path = np.empty(MAX_NODES, _NODE), np.zeros(MAX_PATH, np.int64)
        return cls(nodes, path, np.zeros(2, game.dtype), np.zeros(1, _PROGRESS))

    def set_root(self, root: Record) -> None:
        self.states[0] = root
        self.nodes[0] = (0.0, 0.0, 0, 0, 0, 0, 0, _UNCOUNTED)
        self.progress[0] = (1, 0, 0)

    def children(self, node: Record) -> np.ndarray:
        return self.nodes[node.first_child : node.first_child + node.children]


class Selection(NamedTuple):
    exploration: float
    uniform: bool  # select children at random instead of by their upper confidence bound
    every_move: bool  # ignore the ordering's choice of candidates


@kernel
def simulate(
    rules: Any,
    ordering: MoveOrdering,
    evaluation: Evaluation,
    selection: Selection,
    tree: Tree,
    scratch: Scratch,
    rngs: np.ndarray,
    count: int,
) -> None:
    root, state, progress, rng = tree.states[0], tree.states[1], tree.progress[0], rngs[0]
    for _ in range(count):
        copy_record(state, root)
        depth = 0
        while state.end == RUNNING and depth + 1 < MAX_PATH:
            node = tree.nodes[tree.path[depth]]
            is_new = node.children != node.candidates
            if is_new and not _make_room(tree, node):
                break
            if is_new:
                node.candidates = mark_candidates(
                    ordering, rules, root, state, scratch.mask, selection.every_move
                )
                child = _expand(tree, node, state.player, scratch.mask, rng)
            else:
                child = _select(tree, node, selection, rng)
            depth += 1
            tree.path[depth] = child
            rules.play(state, int(tree.nodes[child].action), rng)
            if is_new:
                break
        if state.end == RUNNING:
            value = evaluation.value(rules, root, state, rng, scratch)
        else:
            value = utility(state, state.player)
        _back_up(tree, depth, value, state.player)
        progress.simulations += 1
        progress.depth = max(progress.depth, depth)


@inline
def _select(tree: Tree, node: Record, selection: Selection, rng: Rng) -> int:
    """The child with the greatest mean + exploration * sqrt(ln(parent's visits) / visits)."""
    if selection.uniform:
        return node.first_child + random_below(rng, node.children)
    reach = selection.exploration * math.sqrt(math.log(node.visits))
    best, best_bound = 0, -np.inf
    for index in range(node.first_child, node.first_child + node.children):
        child = tree.nodes[index]
        bound = child.average + reach * child.doubt
        if bound > best_bound:
            best, best_bound = index, bound
    return best


@jitable
def _expand(tree: Tree, node: Record, mover: int, untried: np.ndarray, rng: Rng) -> int:
    """Add a child for a random one of the candidates in `untried` that has none yet."""
    end = node.first_child + node.children
    for index in range(node.first_child, end):
        untried[tree.nodes[index].action] = 0
    child = tree.nodes[end]
    child.action, child.mover, child.candidates = random_choice(rng, untried), mover, _UNCOUNTED
    child.average = child.visits = child.first_child = child.children = 0
    node.children += 1
    return end


@jitable
def _make_room(tree: Tree, node: Record) -> bool:
    """Make sure that a node's block has a free place. It is full at 0, 1, 2, 4... children."""
    count, progress = int(node.children), tree.progress[0]
    if count & (count - 1):
        return True
    size = max(1, 2 * count)
    if progress.used + size > len(tree.nodes):
        return False
    for place in range(count):
        copy_record(tree.nodes[progress.used + place], tree.nodes[node.first_child + place])
    node.first_child = progress.used
    progress.used += size
    return True


@inline
def _back_up(tree: Tree, depth: int, value: float, player: int) -> None:
    for step in range(depth + 1):
        node = tree.nodes[tree.path[step]]
        node.visits += 1
        node.average += (for_player(value, player, node.mover) - node.average) / node.visits
        node.doubt = 1 / math.sqrt(node.visits)
