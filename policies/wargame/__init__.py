"""Policies for Wargame."""

POLICIES: dict[str, str] = {}
