"""Many runs: a grid of settings by seeds, and their curves side by side."""
