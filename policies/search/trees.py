"""The tree that a search went through, as plain nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...envs.core.state import State

MAX_DEPTH = 200  # of a tree that is shown: JSON's readers recurse


@dataclass(eq=False)
class Node:
    """Values are for the player to move at the root, at every depth."""

    action: int | None  # that leads here
    order: int  # in which the search came to the nodes; the root is 0
    value: float | None = None  # None if the search stopped before it had one
    notes: dict[str, Any] = field(default_factory=dict)  # such as the window, or the visits
    children: list["Node"] = field(default_factory=list)
    is_truncated: bool = False  # more of its children were searched than are kept
    # For a step that is no single action: its name, and its position from its parent's.
    name: str | None = None
    step: Callable[[State], State] | None = None

    def add(self, child: "Node") -> "Node":
        self.children.append(child)
        return child

    def walk(self) -> Iterator[tuple[int, "Node"]]:
        """Each node with its depth, parents first. A line may be too long to recurse along."""
        waiting = [(0, self)]
        while waiting:
            yield (found := waiting.pop())
            waiting += [(found[0] + 1, child) for child in reversed(found[1].children)]

    def state_from(self, parents: State) -> State:
        if self.step is not None:
            return self.step(parents)
        return parents if self.action is None else parents.result(self.action)


def truncate(root: Node, size: int) -> Node:
    """Keep that many nodes: the shallowest, and of those the earliest."""
    ranked = sorted(root.walk(), key=lambda found: (found[0], found[1].order))
    kept = {node for depth, node in ranked[:size] if depth <= MAX_DEPTH}
    for node in kept:
        children = [child for child in node.children if child in kept]
        node.is_truncated |= len(children) < len(node.children)
        node.children = children
    return root
