"""Policies for Jiaqi."""

POLICIES: dict[str, str] = {}
