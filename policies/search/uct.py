"""Monte Carlo tree search, compiled: select, expand, simulate, back up (UCT).

The tree is one array of nodes, with the root at 0. A node's children lie side by side, so that
choosing among them reads memory in order. When their block is full they move to one twice the size.
Under a chance node lie its outcomes; where the rules list those, it is worth their weighted mean.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rng import Rng, random_below, random_choice
from ...envs.core.rules import RUNNING, Record
from ...envs.jit.compiled import inline, jitable, kernel
from ...envs.jit.primitives import copy_record, record_dtype
from .chance import CERTAIN, SAMPLED, Chance, Payoff, final_value
from .evaluations import Evaluation, Scratch, for_player
from .heuristics import MoveOrdering, mark_candidates

MAX_NODES = 2**22  # 235 MB; a full tree stops growing, and simulations go on from its leaves
MAX_PATH = 1000
_UNCOUNTED, CHANCE = -1, -2  # in place of a node's count of candidates
_NOWHERE = -1

_NODE = record_dtype(
    {
        "average": np.float64,  # of the results through here, for the player who moved here
        "outcome": np.int64,  # which leads here from a chance node
        "doubt": np.float64,  # 1 / sqrt(visits), kept since selection reads it far more often
        "probability": np.float32,  # of that outcome
        **dict.fromkeys(("visits", "action", "mover"), np.int32),
        **dict.fromkeys(("first_child", "children", "candidates"), np.int32),
    }
)
_PROGRESS = record_dtype(
    dict.fromkeys(("used", "simulations", "depth"), np.int64)
    | dict.fromkeys(("phase", "low", "high"), np.float64)  # see `Chance`; the averages' extremes
)


class Tree(NamedTuple):
    nodes: np.ndarray
    path: np.ndarray  # the nodes that one simulation passes
    rewards: np.ndarray  # of the step to each of them
    states: np.ndarray  # the root's position, and the one being walked
    progress: np.ndarray  # one record

    @classmethod
    def of(cls, game: Game) -> "Tree":
        # Pages are not backed by memory until they are written.
        nodes, path = np.empty(MAX_NODES, _NODE), np.zeros(MAX_PATH, np.int64)
        return cls(nodes, path, np.zeros(MAX_PATH), np.zeros(2, game.dtype), np.zeros(1, _PROGRESS))

    def set_root(self, root: Record, phase: float) -> None:
        self.states[0] = root
        self.nodes[0] = (0.0, CERTAIN, 0.0, 0.0, 0, 0, root["player"], 0, 0, _UNCOUNTED)
        self.progress[0] = (1, 0, 0, phase, 0.0, 0.0)

    def children(self, node: Record) -> np.ndarray:
        return self.nodes[node.first_child : node.first_child + node.children]


class Selection(NamedTuple):
    exploration: float
    uniform: bool  # select children at random instead of by their upper confidence bound
    every_move: bool  # ignore the ordering's choice of candidates


@kernel
def simulate(
    rules: Any,
    chance: Chance,
    ordering: MoveOrdering,
    evaluation: Evaluation,
    payoff: Payoff,
    selection: Selection,
    tree: Tree,
    scratch: Scratch,
    rngs: np.ndarray,
    count: int,
) -> None:
    root, state, progress, rng = tree.states[0], tree.states[1], tree.progress[0], rngs[0]
    for _ in range(count):
        copy_record(state, root)
        depth = moves = 0
        is_new = False
        while state.end == RUNNING and depth + 2 < MAX_PATH and not is_new:
            node = tree.nodes[tree.path[depth]]
            is_new = node.children != node.candidates
            if is_new and not _make_room(tree, node):
                break
            if is_new:
                node.candidates = mark_candidates(
                    ordering, rules, root, state, scratch.mask, selection.every_move
                )
                index = _expand(tree, node, state.player, scratch.mask, rng)
            else:
                index = _select(tree, node, selection, _half_range(progress, payoff), rng)
            child, depth, moves = tree.nodes[index], depth + 1, moves + 1
            reward, outcome, probability = chance.play(
                rules, state, int(child.action), rng, int(child.visits), progress.phase
            )
            tree.path[depth] = index
            if outcome != CERTAIN:
                index = _outcome_of(tree, child, outcome, probability)
                is_new = index == _NOWHERE or tree.nodes[index].visits == 0
                if index != _NOWHERE:
                    depth += 1
                    tree.path[depth] = index
            tree.rewards[depth] = payoff.rewards * reward
        if state.end == RUNNING:
            value = evaluation.value(rules, root, state, rng, scratch)
        else:
            value = final_value(payoff, state)
        _back_up(tree, depth, value, state.player, payoff.discount)
        progress.simulations += 1
        progress.depth = max(progress.depth, moves)


@inline
def _half_range(progress: Record, payoff: Payoff) -> float:
    """Of the values: a result lies in -1..1, and rewards are judged by those in the tree.

    Their range includes 0, or two first tries that happen to be alike would end all exploring.
    """
    half = (progress.high - progress.low) / 2
    return 1.0 if payoff.result or half == 0 else half


@inline
def _select(tree: Tree, node: Record, selection: Selection, scale: float, rng: Rng) -> int:
    """The child with the greatest mean + exploration * sqrt(ln(parent's visits) / visits)."""
    if selection.uniform:
        return node.first_child + random_below(rng, node.children)
    reach = scale * selection.exploration * math.sqrt(math.log(node.visits))
    best, best_bound = node.first_child, -np.inf
    for index in range(node.first_child, node.first_child + node.children):
        child = tree.nodes[index]
        bound = child.average + reach * child.doubt
        if bound > best_bound:
            best, best_bound = index, bound
    return best


@jitable
def _expand(tree: Tree, node: Record, mover: int, untried: np.ndarray, rng: Rng) -> int:
    """Add a child for a random one of the candidates in `untried` that has none yet."""
    for index in range(node.first_child, node.first_child + node.children):
        untried[tree.nodes[index].action] = 0
    return _add_child(tree, node, random_choice(rng, untried), mover)


@jitable
def _outcome_of(tree: Tree, node: Record, outcome: int, probability: float) -> int:
    """A chance node's child, which is made if it is new and there is room."""
    node.candidates = CHANCE
    for index in range(node.first_child, node.first_child + node.children):
        if tree.nodes[index].outcome == outcome:
            return index
    if not _make_room(tree, node):
        return _NOWHERE
    index = _add_child(tree, node, node.action, node.mover)
    tree.nodes[index].outcome, tree.nodes[index].probability = outcome, probability
    return index


@inline
def _add_child(tree: Tree, node: Record, action: int, mover: int) -> int:
    child = tree.nodes[node.first_child + node.children]
    child.action, child.mover, child.candidates, child.outcome = action, mover, _UNCOUNTED, CERTAIN
    child.average = child.visits = child.first_child = child.children = 0
    node.children += 1
    return node.first_child + node.children - 1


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
def _back_up(tree: Tree, depth: int, value: float, player: int, discount: float) -> None:
    progress = tree.progress[0]
    for step in range(depth, -1, -1):
        node = tree.nodes[tree.path[step]]
        value, player = for_player(value, player, node.mover), node.mover
        node.visits += 1
        if node.candidates == CHANCE and step < depth:
            value = _reweighed(tree, node, value)
        elif step:
            value = tree.rewards[step] + discount * value
        node.average += (value - node.average) / node.visits
        node.doubt = 1 / math.sqrt(node.visits)
        progress.low, progress.high = (
            min(progress.low, node.average),
            max(progress.high, node.average),
        )


@jitable
def _reweighed(tree: Tree, node: Record, value: float) -> float:
    """What to count in place of `value`, so that a chance node's average is its expectation."""
    if tree.nodes[node.first_child].probability == SAMPLED:
        return value
    total = mass = 0.0
    for index in range(node.first_child, node.first_child + node.children):
        probability = float(tree.nodes[index].probability)
        total, mass = total + probability * tree.nodes[index].average, mass + probability
    return node.average + node.visits * (total / mass - node.average)
