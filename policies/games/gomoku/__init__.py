"""Policies for Gomoku."""

POLICIES = {"expert": "expert:Expert"}
HEURISTICS = "heuristics:gomoku_heuristics"
HINT_POLICY = "expert"
