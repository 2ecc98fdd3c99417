"""Policies for the wargame."""

POLICIES = {"expectimax": "expectimax:Expectimax", "expert": "heuristics:Expert"}
HEURISTICS = "heuristics:wargame_heuristics"
HINT_POLICY = "expert"
