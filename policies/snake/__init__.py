"""Policies for Snake."""

POLICIES: dict[str, str] = {}
