"""Recording a search's tree. The kernels know nothing of it, so it costs nothing when it is off.

They can pause after any node. A recorder lets them take one step at a time, and reads their
working memory in between.
"""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ...envs.core.game import Game
from ...envs.core.rules import RUNNING
from ...envs.core.state import State, States
from .chance import CERTAIN, SAMPLED
from .evaluations import as_reported, for_player, unproven
from .negamax import PROVEN, Walk
from .nodes import Trees
from .trees import Node
from .uct import CHANCE, Tree


def reported(value: float) -> float:
    """A value of minimax, from -1 to 1."""
    return math.copysign(1, value) if abs(value) >= PROVEN else unproven(value)


class WalkRecorder:
    """One pass of minimax or alpha-beta. Of a large tree it keeps the shallowest nodes."""

    def __init__(self, walk: Walk, prunes: bool, size: int) -> None:
        self._walk, self._prunes, self._room = walk, prunes, size - 1
        self._progress, self._first = walk.progress[0], int(walk.progress[0]["nodes"])
        self._parents = defaultdict[int, list[Node]](list)  # at each ply, one for each kept node
        self._open: list[tuple[Node, float, float]] = []  # with the window, as its player sees it
        self._root = self._enter(Node(None, 0), -math.inf, math.inf)

    def advance(self, run: Callable[[int], bool], node_limit: int) -> bool:
        """Stands in for `run(node_limit)`, which is the kernel."""
        progress = self._progress
        while (nodes := int(progress["nodes"])) < node_limit:
            ply = len(self._open) - 1
            if self._make_room(ply + 1):
                is_finished = self._step(run, ply)
                if progress["nodes"] == nodes:  # a leaf's draws are not yet all made
                    self._room += 1
                    return False
            else:
                self._open[-1][0].is_truncated, progress["floor"] = True, ply
                has_returned, progress["floor"] = run(node_limit), 0
                if not has_returned:
                    return False
                is_finished = run(int(progress["nodes"]))
            while len(self._open) > (0 if is_finished else progress["ply"] + 1):
                self._leave()
            if is_finished:
                return True
        return False

    def finish(self) -> Node:
        """Nodes that a budget left open have no value, but for the root, which has its best."""
        for node, *_ in self._open:
            node.notes["unfinished"] = True
        if self._open and self._walk.frames[0]["tried"]:
            self._root.value = reported(self._walk.frames[0]["best"])
        return self._root

    def _make_room(self, ply: int) -> bool:
        if self._room == 0:
            deepest = max((each for each, kept in self._parents.items() if kept), default=0)
            if deepest <= ply:
                return False
            parent = self._parents[deepest].pop()
            parent.children.pop()
            parent.is_truncated, self._room = True, 1
        self._room -= 1
        return True

    def _step(self, run: Callable[[int], bool], ply: int) -> bool:
        walk, parent, nodes = self._walk, self._open[-1][0], int(self._progress["nodes"])
        frame = walk.frames[ply]
        action = int(walk.moves[ply, frame["tried"]])
        alpha, beta = max(frame["alpha"], frame["best"]), frame["beta"]
        is_finished = run(nodes + 1)
        if self._progress["nodes"] > nodes:
            self._parents[ply + 1].append(parent)
            is_same_side = walk.states[ply + 1]["player"] == walk.states[ply]["player"]
            window = (alpha, beta) if is_same_side else (-beta, -alpha)
            child = self._enter(parent.add(Node(action, nodes + 1 - self._first)), *window)
            if self._progress["ply"] <= ply:
                child.notes["leaf"] = (
                    "estimate" if walk.states[ply + 1]["end"] == RUNNING else "end"
                )
        return is_finished

    def _enter(self, node: Node, alpha: float, beta: float) -> Node:
        self._open.append((node, alpha, beta))
        if self._prunes:
            ends = sorted(self._sign() * end for end in (alpha, beta))
            node.notes["alpha"], node.notes["beta"] = (
                None if math.isinf(end) else reported(end) for end in ends
            )
        return node

    def _leave(self) -> None:
        sign, ply = self._sign(), len(self._open) - 1
        (node, alpha, beta), frame = self._open.pop(), self._walk.frames[ply]
        node.value = reported(sign * frame["best"])
        if self._prunes and "leaf" not in node.notes:
            skipped = self._walk.moves[ply, frame["tried"] : frame["moves"]].tolist()
            node.notes |= {"cut": bool(skipped), "skipped": skipped}
            if not alpha < frame["best"] < beta:
                node.notes["bound"] = (
                    "at least" if (frame["best"] >= beta) == (sign > 0) else "at most"
                )

    def _sign(self) -> float:
        """From the player of the last open node to the root's."""
        players = self._walk.states["player"]
        return for_player(1.0, players[len(self._open) - 1], players[0])


class UctRecorder:
    """Of a large tree it keeps the earliest nodes. Their visits and values are the final ones."""

    def __init__(self, game: Game, tree: Tree, size: int) -> None:
        self._game, self._tree, self._room, self._root = game, tree, size - 1, Node(None, 0)

    def advance(self, simulate: Callable[[int], None], count: int) -> None:
        """Stands in for `simulate(count)`, which is the kernel."""
        while count and self._room > 0:
            simulate(1)
            self._add_newest()
            count -= 1
        simulate(count)

    def finish(self) -> Node:
        tree = self._tree
        waiting = [(self._root, tree.nodes[0])]
        for node, own in waiting:
            node.value, node.notes["visits"] = self._mean(own), int(own["visits"])
            node.is_truncated = len(node.children) < own["children"]
            waiting += zip(node.children, tree.children(own), strict=False)  # in the same order
        return self._root

    def _add_newest(self) -> None:
        tree, node, own, depth = self._tree, self._root, self._tree.nodes[0], 0
        while own["children"]:
            depth += 1
            place, own = tree.path[depth] - own["first_child"], tree.nodes[tree.path[depth]]
            if place == len(node.children):
                simulation, first = int(tree.progress[0]["simulations"]), self._mean(own)
                new = Node(int(own["action"]), simulation, notes={"first_value": first})
                position = States(self._game, tree.states[1:].copy())[0]
                _adopt(node, new, own, own["candidates"] == CHANCE, position)
                self._room -= 1
            node = node.children[place]

    def _mean(self, own: np.record) -> float:
        mean = for_player(own["average"], own["mover"], self._tree.states[0]["player"])
        return as_reported(mean, self._game.players)


def guided_tree(game: Game, trees: Trees) -> Node:
    """The first of the trees, which hold all that is needed."""
    made, mover, states = list[Node](), trees.nodes[0, 0]["player"], States(game, trees.states[0])
    for order, own in enumerate(trees.nodes[0, : trees.roots[0]["used"]]):
        mean, first = (
            own["reward"] + own["discount"] * for_player(value, own["player"], mover)
            for value in (own["total"] / own["visits"], own["guess"])
        )
        notes = {} if own["is_chance"] else {"first_value": as_reported(first, game.players)}
        node = Node(None, order, as_reported(mean, game.players), notes)
        node.notes["visits"] = int(own["visits"])
        if order:
            node.action = int(own["action"])
            node.notes |= networks_notes(trees, own) if own["outcome"] == CERTAIN else {}
            _adopt(made[own["parent"]], node, own, own["is_chance"], states[order])
        made.append(node)
    return made[0]


def networks_notes(trees: Trees, node: np.record) -> dict[str, float | str]:
    """What the network alone thought of the move that leads to a node of the first tree."""
    place = 0, node["parent"], node["action"]
    if trees.estimates.shape[2]:
        return {"estimate": float(trees.estimates[place])}
    return {"prior": float(trees.priors[place])}


def _adopt(parent: Node, node: Node, own: np.record, is_chance: bool, position: State) -> None:
    """A chance node shows the position before its move, and an outcome the `position` it left."""
    if is_chance:
        node.notes["chance"], node.step = True, lambda before: before
    elif own["outcome"] != CERTAIN:
        is_listed = own["probability"] != SAMPLED
        number = own["outcome"] if is_listed else len(parent.children)
        node.name = position.game.outcome_name(int(number)) if is_listed else f"sample {number + 1}"
        node.notes["outcome"], node.step = True, lambda _: position
        node.notes |= {"probability": float(own["probability"])} if is_listed else {}
    parent.add(node)
