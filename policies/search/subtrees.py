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
        nodes, count = trees.nodes[tree], 0
        for index in range(trees.roots[tree].used):  # a parent always comes before its children
            node = nodes[index]
            if node.parent == 0:
                is_kept = node.action == action and not (node.settled or node.is_chance)
            else:
                is_kept = index > 0 and places[node.parent] != NONE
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
