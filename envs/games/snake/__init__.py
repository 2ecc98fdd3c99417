"""Snake, one cell a step."""
