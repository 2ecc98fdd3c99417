"""Policies for Snake."""

POLICIES = {
    "bfs": "bfs:Bfs",
    "hamilton": "perfect:Hamilton",
    "perfect": "perfect:Perfect",
}
HINT_POLICY = "bfs"
