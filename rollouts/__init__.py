"""Building envs from a task, the one loop in which policies play, and what it collects."""
