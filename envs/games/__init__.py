"""A package for each built-in game."""
