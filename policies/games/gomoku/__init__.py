"""Policies for Gomoku."""

from collections.abc import Mapping
from typing import Any

POLICIES = {"expert": "expert:Expert"}
HEURISTICS = "heuristics:gomoku_heuristics"
HINT_POLICY = "expert"


def pretrained_for(options: Mapping[str, Any]) -> str:
    """The strongest agent knows only stones, and five in a row. A scorer plays all the rest."""
    is_plain = options.get("connect", 5) == 5 and not options.get("skills")
    return "pretrained" if is_plain else "pretrained-any-rules"
