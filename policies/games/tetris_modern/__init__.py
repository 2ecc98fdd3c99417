"""Policies for modern Tetris. Each also plays a battle."""

POLICIES = {"expert": "expert:Expert"}
HINT_POLICY = "expert"
PRETRAINED_SEARCH = "expert"  # which plays by the shipped network
