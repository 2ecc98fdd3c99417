"""Trees that outlive a move: what was found under the move that is played is kept."""

import numpy as np

from ...envs.jit.compiled import jitable, kernel
from ...envs.jit.primitives import copy_record
from .nodes import NONE, Trees

ROOM = 3  # in a tree, as a multiple of one move's simulations


@kernel
def keep_subtrees(trees: Trees, actions: np.ndarray, most: int, places: np.ndarray) -> None:
    """Make each action's child the root. A tree is emptied if it would keep more than `most` nodes,
    or if chance has a say in that action.

    `places` is working memory, an entry a node.
    """
    for tree, action in enumerate(actions):
        nodes, child = trees.nodes[tree], trees.nodes[tree, 0].child
        while child != NONE and nodes[child].action != action:
            child = nodes[child].sibling
        is_open = child != NONE and not (nodes[child].settled or nodes[child].is_chance)
        _keep(trees, tree, child if is_open else NONE, most, places)


def keep_position(trees: Trees, state: np.ndarray) -> None:
    """Of one tree: make this record's node the root, if it lies within two moves of the old one.

    A proof is kept too, so that a win which was once found is never lost.
    """
    nodes = trees.nodes[0, : trees.roots[0]["used"]]
    parents = nodes["parent"]
    near = np.flatnonzero((parents > NONE) & (parents[parents] <= 0) & (nodes["child"] != NONE))
    found = near[trees.states[0, near] == state]
    root = found[nodes["visits"][found].argmax()] if len(found) else NONE
    most = trees.nodes.shape[1] - 2  # which leaves room for a search to begin
    _keep_first(trees, int(root), most, np.empty(len(nodes), np.int32))


@kernel
def _keep_first(trees: Trees, root: int, most: int, places: np.ndarray) -> None:
    _keep(trees, 0, root, most, places)
    trees.nodes[0, 0].settled = False


@jitable
def _keep(trees: Trees, tree: int, root: int, most: int, places: np.ndarray) -> None:
    nodes, count = trees.nodes[tree], 0
    for index in range(trees.roots[tree].used):  # a parent always comes before its children
        is_kept = index == root or (index > 0 and places[nodes[index].parent] != NONE)
        places[index], count = count if is_kept else NONE, count + is_kept
    if count <= most:
        _move_nodes(trees, tree, places)
    trees.roots[tree].used = count if count <= most else 0


@jitable
def _move_nodes(trees: Trees, tree: int, places: np.ndarray) -> None:
    for index in range(trees.roots[tree].used):
        place = places[index]
        if place != NONE:
            copy_record(trees.nodes[tree, place], trees.nodes[tree, index])
            copy_record(trees.states[tree, place], trees.states[tree, index])
            for action in range(trees.priors.shape[2]):
                trees.priors[tree, place, action] = trees.priors[tree, index, action]
            for action in range(trees.estimates.shape[2]):
                trees.estimates[tree, place, action] = trees.estimates[tree, index, action]
            node = trees.nodes[tree, place]
            node.parent = places[node.parent]
            node.child = NONE if node.child == NONE else places[node.child]
            node.sibling = NONE if node.sibling == NONE else places[node.sibling]
