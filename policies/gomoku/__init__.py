"""Policies for Gomoku."""

POLICIES: dict[str, str] = {}
HEURISTICS = "heuristics:gomoku_heuristics"
