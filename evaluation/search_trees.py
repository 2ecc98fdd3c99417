"""A recorded search tree as JSON, and as text."""

from collections.abc import Iterator
from typing import Any

from ..envs.core.state import State
from ..policies.search.trees import Node

Json = dict[str, Any]

_NAMED_SKIPS = 6


def positions(root: Node, start: State) -> Iterator[tuple[int, Node, State]]:
    """Each node with its depth and its position, parents first."""
    path = [start]
    for depth, node in root.walk():
        path[depth + 1 :] = [node.state_from(path[depth])]
        yield depth, node, path[-1]


def tree_json(root: Node, start: State) -> Json:
    """A node's `id` is its place among the `positions`."""
    name, path = start.game.action_name, list[Json]()
    for number, (depth, node, state) in enumerate(positions(root, start)):
        del path[depth:]
        own = {
            "id": number,
            "action": node.action,
            "name": node.name or ("root" if node.action is None else name(node.action)),
            "value": node.value,
            "order": node.order,
            **(
                {}
                if (node.step and "outcome" not in node.notes) or state.terminal
                else {"player": state.player}
            ),
            **node.notes,
            **({"skipped": list(map(name, node.notes["skipped"]))} if "cut" in node.notes else {}),
            "truncated": bool(node.is_truncated),
            "children": [],
        }
        if path:
            path[-1]["children"].append(own)
        path.append(own)
    return path[0]


def tree_extent(decision: Json) -> str:
    """What the tree leaves out, if anything."""
    kept, searched, root = decision["tree_nodes"], decision["nodes"], decision["tree"]
    if decision["tree_truncated"]:
        notes = [
            f"It is truncated to {kept:,} nodes, of {searched:,} searched; --tree-size keeps more."
        ]
    else:
        notes = [f"All of its {kept:,} nodes are shown."]
    if earlier := root.get("other_passes"):
        notes.append(
            f"It is one pass of the search; passes to other depths took {earlier:,} nodes."
        )
    if "unfinished" in root:
        notes.append("The budget ran out during this pass, so some moves were not reached in it.")
    return " ".join(notes)


def tree_lines(node: Json, indent: str = "") -> Iterator[str]:
    yield f"{indent}{describe_node(node)}"
    for child in node["children"]:
        yield from tree_lines(child, indent + "| ")
    if node["truncated"]:
        yield f"{indent}| ... more, not shown"
    if node.get("cut") and not node["skipped"]:
        yield f"{indent}| cut: it cannot be the best"
    if skipped := node.get("skipped"):
        names = " ".join(skipped[:_NAMED_SKIPS]) + " ..." * (len(skipped) > _NAMED_SKIPS)
        yield f"{indent}| cut: {len(skipped)} not searched ({names})"


def describe_node(node: Json) -> str:
    sign = {"at most": "<=", "at least": ">="}.get(node.get("bound", ""), "")
    parts = [node["name"], "?" if node["value"] is None else sign + signed(node["value"])]
    if "alpha" in node:
        alpha = "-inf" if node["alpha"] is None else f"{node['alpha']:+z.3f}"
        beta = "+inf" if node["beta"] is None else f"{node['beta']:+z.3f}"
        parts.append(f"[{alpha}, {beta}]")
    parts += ["chance"] * ("chance" in node)
    parts += [f"visits {node['visits']:,}"] if "visits" in node else []
    amounts = ("prior", "estimate", "probability", "T", "rho")
    parts += [f"{key} {node[key]:z.3g}" for key in amounts if key in node]
    parts += ["game over"] * (node.get("leaf") == "end") + ["unfinished"] * ("unfinished" in node)
    return "  ".join(parts)


def signed(value: float) -> str:
    """To three decimals, unless that would show nothing of it, as with a small risk."""
    return f"{value:+.2e}" if 1e-30 < abs(value) < 0.001 else f"{value:+z.3f}"
