"""Single games, move by move: their files and their pictures."""
