"""Making a run: its config, what is written to its folder, resuming and warm starts."""
