"""Policies against each other, in a round robin."""
