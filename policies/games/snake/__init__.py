"""Policies for Snake."""

from collections.abc import Mapping
from typing import Any

POLICIES = {
    "bfs": "bfs:Bfs",
    "hamilton": "perfect:Hamilton",
    "perfect": "perfect:Perfect",
}
HINT_POLICY = "bfs"


def pretrained_for(options: Mapping[str, Any]) -> str:
    """No cycle passes through every cell of a board with two odd sides: it takes another agent."""
    sides = [options.get(side, options.get("size", 10)) for side in ("width", "height")]
    return "pretrained-odd" if all(side in range(5, 100, 2) for side in sides) else "pretrained"
