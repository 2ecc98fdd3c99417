"""Search, written once for every two-player game."""

POLICIES: dict[str, str] = {}
