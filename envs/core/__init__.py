"""The game contract, positions, and batches of games in progress."""
