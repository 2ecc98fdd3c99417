"""Tetris, one placement a step."""
