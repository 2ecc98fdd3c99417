"""Tetris as it is played today: the Super Rotation System, hold, previews and spins."""
