"""Policies against each other, and against a game's proven positions."""
