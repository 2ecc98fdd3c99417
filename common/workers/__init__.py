"""Sharing jobs among processes, here or on a Ray cluster."""
