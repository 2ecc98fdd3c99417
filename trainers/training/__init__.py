"""A training run: its config, its cycle, and its folder."""
