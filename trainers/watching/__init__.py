"""Single games, move by move: replays, pictures, and a person at the table."""
